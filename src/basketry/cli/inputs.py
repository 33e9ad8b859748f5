"""Reading of a command's input files, and their protection from being overwritten."""

from collections.abc import Sequence
from pathlib import Path

import basketry as bk
from basketry.cli.messages import get_log
from basketry.cli.options import InputOptions, RuntimeOptions
from basketry.errors import ErrorCode, OptionError
from basketry.runtime import paths
lazy from basketry.api.execution.job import run_job
lazy from basketry.core.sequence_data import SequenceData
lazy from basketry.reading.options import ReadOptions
lazy from basketry.reading.sequences import read_sequences


def read_files(
    files: Sequence[str],
    input_options: InputOptions,
    runtime_options: RuntimeOptions,
    output_path: Path | None = None,
    *,
    print_summary: bool = True,
    controls_for_size: bool = False,
    model: bk.Recommender | None = None,
) -> bk.Baskets:
    """Read baskets from `files`, after checking that `output_path` is none of the inputs.

    With `model`, the files are read in the same way as its training baskets. `controls_for_size`
    says that the command's test makes the warning about very large baskets irrelevant.
    """
    sources = _to_sources(files, input_options, output_path)
    read_baskets = bk.read_baskets if model is None else model.read_baskets
    baskets = read_baskets(sources, **input_options.to_kwargs(), **runtime_options.to_kwargs())
    protect_files(baskets.summary.files, output_path)  # reading expanded directories and globs
    if print_summary:
        get_log().add_summary(baskets.summary, controls_for_size=controls_for_size)
    return baskets


def read_sequence_files(
    files: Sequence[str],
    input_options: InputOptions,
    runtime_options: RuntimeOptions,
    output_path: Path | None,
) -> SequenceData:
    """Like `read_files`, for order lines, event logs, and files with one sequence a line."""
    sources, options = (
        _to_sources(files, input_options, output_path),
        ReadOptions(**input_options.to_kwargs()),
    )
    with run_job(runtime_options.threads, runtime_options.to_kwargs()["progress"]):
        sequences = read_sequences(sources, options)
    protect_files(sequences.summary.files, output_path)
    if sequences.summary.layout != "sequences":
        get_log().add_summary(sequences.summary, controls_for_size=False)
    return sequences


def _to_sources(
    files: Sequence[str], input_options: InputOptions, output_path: Path | None
) -> list[str | Path]:
    """Return `files` as sources, after checking that there is one and that none is `output_path`."""
    if not files:
        raise OptionError(
            "No input file was given. Name one, or - for standard input.",
            code=ErrorCode.MISSING_OPTION,
        )
    protect_files([*files, *input_options.list_files()], output_path)
    return [path if path == "-" else Path(path) for path in files]


def protect_files(files: Sequence[str | Path], output_path: Path | None) -> None:
    """Raise if `output_path` is one of `files`. None stands for standard output, if redirected."""
    sources = (paths.STANDARD_INPUT if path == "-" else Path(path) for path in files)
    paths.reject_input_as_output(sources, output_path or paths.STANDARD_OUTPUT)
