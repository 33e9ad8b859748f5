"""The `basketry` command. It parses options and calls the library."""

import io
import sys

from cyclopts import CycloptsError

from basketry.cli.commands import app
from basketry.cli.messages import open_log, print_error
from basketry.cli.options import VerbosityOptions
from basketry.errors import BasketryError, translate_errors

EXIT_INVALID_INPUT = 2
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE, as a shell reports it


def main() -> int:
    """Run the command in `sys.argv`, and return its exit status: 0 only if all output was written."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with translate_errors():
            _run_command(sys.argv[1:])
    except (BasketryError, CycloptsError) as error:
        print_error(error.message if isinstance(error, BasketryError) else str(error))
        return EXIT_INVALID_INPUT
    except BrokenPipeError:  # the reader, such as `head`, closed the pipe early
        return EXIT_BROKEN_PIPE
    return 0


def _run_command(arguments: list[str]) -> None:
    """Parse `arguments`, and run their command with a message log of the requested verbosity."""
    command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    groups = (value for value in bound.arguments.values() if isinstance(value, VerbosityOptions))
    with open_log(next(groups, VerbosityOptions())):
        command(*bound.args, **bound.kwargs)
