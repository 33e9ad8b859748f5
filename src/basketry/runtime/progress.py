"""A progress bar on standard error. Any layer may report, and the bar appears after a delay."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

DISPLAY_DELAY_SECONDS = 0.7


class _ProgressDisplay:
    """A thread-safe progress bar, which starts at the first update after `DISPLAY_DELAY_SECONDS`."""

    def __init__(self) -> None:
        self.display_time = time.monotonic() + DISPLAY_DELAY_SECONDS
        self.bar: Progress | None = None
        self.lock = threading.Lock()
        self.is_closed = False

    def update(self, stage: str, fraction: float | None) -> None:
        with self.lock:
            if self.is_closed or time.monotonic() < self.display_time:
                return
            self.bar = self.bar or _start_bar(stage)
            self.bar.update(self.bar.task_ids[0], description=stage, completed=fraction or 0)

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
            if self.bar and not self.bar.disable:
                self.bar.stop()


def _start_bar(stage: str) -> Progress:
    console = Console(stderr=True)
    bar = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    bar.add_task(stage, total=1.001)  # never complete, because another stage may follow
    bar.start()
    return bar


_display: ContextVar[_ProgressDisplay | None] = ContextVar("progress", default=None)


@contextmanager
def show_progress(is_enabled: bool | None) -> Iterator[None]:
    """Show the progress reported within the block. None enables it in a terminal or a notebook."""
    if is_enabled is None:
        is_enabled = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if _display.get() or not is_enabled:
        yield
        return
    display = _ProgressDisplay()
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        display.close()


def report_progress(stage: str, fraction: float | None = None) -> None:
    """Update the progress bar, if any, with the description `stage` and its completed `fraction`."""
    if display := _display.get():
        display.update(stage, fraction)


def print_notice(line: str) -> None:
    """Print `line` on standard error immediately, if progress is enabled."""
    if _display.get():
        print_stderr(line)


def print_stderr(line: str) -> None:
    """Print `line` on standard error, ignoring a stream that is closed or full."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(line, file=sys.stderr, flush=True)
