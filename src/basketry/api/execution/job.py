"""The `threads` and `progress` options of every long-running call."""

from collections.abc import Iterator
from contextlib import contextmanager

from basketry.core.thresholds import validate_integer
from basketry.errors import translate_errors
from basketry.runtime import parallel, progress


@contextmanager
def run_job(threads: int | None, shows_progress: bool | None) -> Iterator[None]:
    """Run a block with a thread limit, a progress setting and error translation.

    None selects the default of either option.
    """
    thread_limit = None if threads is None else validate_integer("threads", threads)
    with (
        parallel.limit_threads(thread_limit),
        progress.show_progress(shows_progress),
        translate_errors(),
    ):
        yield
