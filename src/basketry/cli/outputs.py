"""Output of results to a file, a terminal or a pipe."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import polars as pl
lazy from rich.console import Console, RenderableType

import basketry as bk
from basketry.cli.flags import render_flags
from basketry.cli.messages import get_log
from basketry.cli.options import OutputOptions
from basketry.core.settings import Note
from basketry.core.summary import format_count
from basketry.errors import OutputError, describe_exception
from basketry.output import files, formatting, text_files
from basketry.output.document import ROW_NOUNS, Document
from basketry.output.methods import describe_error_rate
from basketry.output.sections import Paragraph
from basketry.results.result import Result
from basketry.rules.conditions import Condition, argsort_by_column
lazy from basketry.output.pages import render_terminal
lazy from basketry.output.terminal import get_display_width, render_preview
lazy from basketry.results.page import PageResult


def validate_output_path(options: OutputOptions) -> Path | None:
    """Return the path of `--output`. An unsupported format raises here, before any work is done."""
    if options.output is not None:
        files.validate_output_path(options.output)
    return options.output


def write_result(result: Result, options: OutputOptions, baskets: bk.Baskets) -> None:
    """Write `result` to `--output` or standard output, and its notes to standard error."""
    context = result._context
    notes = [Note(note.kind, text) for note, text in zip(context.notes, result.notes, strict=True)]
    if baskets.groups is not None and context.settings.groups is None:
        text = "All groups were mined together. `basketry compare` finds how they differ."
        notes.append(Note("warning", text))
    has_own_error_rate = result._subject == "discoveries"
    if context.settings.alpha is not None and not has_own_error_rate and len(result):
        notes.append(Note("outcome", describe_error_rate(result._subject, context.settings)))
    get_log().add_notes(notes)
    if options.examples:
        result = result.with_examples(baskets, options.examples)
    result = result._with_codes(options.codes)
    if options.output is not None:
        result.write(options.output, plain=options.plain, intervals=options.intervals)
    with result._context.apply_thread_limit():
        print_document(result._build_document(), options)


def write_suggestions(suggestions: pl.DataFrame, options: OutputOptions) -> None:
    """Filter and sort a recommender's `suggestions`, and write them to `--output` or standard output."""
    if options.where is not None:
        suggestions = suggestions.filter(Condition(options.where).evaluate(lambda _: suggestions))
    if options.sort_by is not None:
        suggestions = suggestions[argsort_by_column(suggestions, options.sort_by)]
    document = Document.from_frame("suggestions", suggestions)
    if options.output is not None:
        files.write_document(
            _format_document(document, options),
            options.output,
            (),
            {"subject": "suggestions"},
        )
    print_document(document, options)


def print_document(document: Document, options: OutputOptions) -> None:
    """Print the first rows to a terminal, or all rows as CSV to a pipe.

    With `--output`, which the caller has written, only report the row count.
    """
    if options.output is None and sys.stdout and sys.stdout.isatty():
        hint = "For every column, widen the terminal or add -o FILE.csv."
        _print_renderable(render_preview(document, max(options.rows, 0), hint))
        return
    if options.output is None:
        with _open_stdout() as stream:
            stream.buffer.writelines(text_files.iter_csv_bytes(_format_document(document, options)))
    destination = "" if options.output is None else f", written to {options.output}"
    get_log().set_row_count_text(
        f"{format_count(document.count_rows(), ROW_NOUNS[document.subject])}{destination}."
    )


def _format_document(document: Document, options: OutputOptions) -> Document:
    """Apply `--plain` and `--intervals` for the format of `--output`, or else for CSV."""
    suffix = ".csv" if options.output is None else files.validate_output_path(options.output)
    return files.apply_format_options(
        document, suffix, plain=options.plain, intervals=options.intervals
    )


def print_page(page: PageResult) -> None:
    """Print `page` to standard output, with the options in its paragraphs rendered as flags."""
    sections = [
        Paragraph(render_flags(section.text)) if isinstance(section, Paragraph) else section
        for section in page._build_sections()
    ]
    _print_renderable(render_terminal(sections))


def _print_renderable(renderable: RenderableType) -> None:
    with _open_stdout() as stream:
        console = Console(width=get_display_width(), highlight=False)
        with console.capture() as capture:
            console.print(renderable, crop=False)
        stream.write(capture.get())


def print_answer(message: str) -> None:
    """Print a library message to standard output, with flags and escaped control characters."""
    print_text(formatting.escape_control_characters(render_flags(message)))


def print_text(text: str) -> None:
    """Print `text` to standard output verbatim."""
    with _open_stdout() as stream:
        print(text, file=stream)


@contextmanager
def _open_stdout() -> Iterator[TextIO]:
    """Yield standard output and flush it. A write error other than a broken pipe raises `OutputError`."""
    if sys.stdout is None:
        raise OutputError("Standard output is closed. Name a file with --output.")
    get_log().flush_preamble()
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # a broken pipe on Windows
            raise BrokenPipeError from None
        raise OutputError(
            f"Cannot write to standard output: {describe_exception(error)}."
        ) from None
