"""The order and the verbosity of a command's messages on standard error.

By default at most four lines precede the rows: what was read, the roles, what was left out, and one
warning. The outcome and the elapsed time follow them.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from basketry.cli.flags import render_flags
from basketry.cli.options import VerbosityOptions
lazy from basketry.core.settings import Note
lazy from basketry.core.summary import OutlierWarning, Summary, format_count
lazy from basketry.output.formatting import escape_control_characters
lazy from basketry.runtime.progress import print_stderr


@dataclass
class MessageLog:
    """Collects the messages of one command, and prints those that `verbosity` selects."""

    verbosity: VerbosityOptions
    _start_time: float = field(default_factory=time.perf_counter)
    _has_read_input: bool = False
    _omissions: list[str] = field(default_factory=list)
    """The pending sentences of the line on what was left out."""
    _warnings: list[str] = field(default_factory=list)
    _outcomes: list[str] = field(default_factory=list)
    _row_count_text: str = ""

    def add_summary(self, summary: Summary, *, controls_for_size: bool) -> None:
        """Report a read. The first one's heading is printed at once, because the job may be long."""
        if self.verbosity.verbose:
            self._print_lines(summary._format_lines())
        else:
            heading = summary._format_heading()
            if self._has_read_input:
                self._omissions.append(heading[0])
            else:
                self._print_lines(heading)
            self._omissions += summary._format_dropped()
            self._warnings += [
                warning
                for warning in summary.warnings
                if not (controls_for_size and isinstance(warning, OutlierWarning))
            ]
        self._has_read_input = True

    def add_notes(self, notes: Iterable[Note]) -> None:
        """Route each of a result's `notes` by its kind."""
        for kind, text in notes:
            if kind in ("outcome", "nothing_frequent"):
                self._outcomes.append(text)
            elif self.verbosity.verbose:
                self._print_lines([text])
            elif kind == "chosen":
                self._omissions.append(text)
            elif kind == "warning":
                self._warnings.append(text)

    def set_row_count_text(self, text: str) -> None:
        """Set the sentence on the written rows, which starts the last line."""
        self._row_count_text = text

    def print_message(self, message: str) -> None:
        """Print `message` at once, after any pending lines."""
        self.flush_preamble()
        self._print_lines([message])

    def flush_preamble(self) -> None:
        """Print the pending line on what was left out, and the first warning with a count of the rest."""
        lines = [" ".join(map(render_flags, self._omissions))] if self._omissions else []
        if self._warnings:
            first, *others = dict.fromkeys(map(render_flags, self._warnings))
            more = (
                f" --verbose shows {format_count(len(others), 'more warning')}." if others else ""
            )
            lines.append(f"Warning: {first}{more}")
        self._omissions, self._warnings = [], []
        self._print_lines(lines)

    def print_closing(self) -> None:
        """Print the outcomes and, if the command read or wrote rows, the elapsed time."""
        self.flush_preamble()
        self._print_lines(self._outcomes)
        if self._has_read_input or self._row_count_text:
            seconds = time.perf_counter() - self._start_time
            self._print_lines([f"{self._row_count_text} Took {seconds:,.1f} s.".lstrip()])

    def _print_lines(self, lines: Iterable[str]) -> None:
        if not self.verbosity.quiet:
            for line in lines:
                print_stderr(escape_control_characters(render_flags(line)))


_active_log: ContextVar[MessageLog] = ContextVar("message_log")


@contextmanager
def open_log(verbosity: VerbosityOptions) -> Iterator[None]:
    """Make a new log active within the block. After an error, only its preamble is printed."""
    log = MessageLog(verbosity)
    token = _active_log.set(log)
    try:
        yield
        log.print_closing()
    finally:
        log.flush_preamble()
        _active_log.reset(token)


def get_log() -> MessageLog:
    """Return the log of the running command, or a new log if none is running."""
    return _active_log.get(None) or MessageLog(VerbosityOptions())


def print_message(message: str) -> None:
    """Print `message` as one line, unless --quiet. Control characters are escaped, line breaks included."""
    get_log().print_message(message)


def print_error(message: str) -> None:
    """Print `message`, keeping its line breaks. Other control characters are escaped."""
    for line in render_flags(message).split("\n"):
        print_stderr(escape_control_characters(line))
