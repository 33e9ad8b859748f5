"""Frequent sequences against rusket and Spark, and their memory and refusal time."""

import time

import numpy as np
import polars as pl

from benchmarks.datasets import DATA_DIRECTORY, SCRATCH_DIRECTORY
from benchmarks.measuring import MarkdownTable, measure_best_time, measure_in_subprocess
from benchmarks.spark import start_local_session
lazy import basketry as bk

_PUBLIC_MIN_COUNTS = {"SIGN": 73, "LEVIATHAN": 117, "BIBLE": 364}
_SHAPES = {
    "long": (500, 300, 400, 0.7, 430),
    "dense": (5000, 24, 12, 0.3, 400),
    "sparse": (100_000, 12, 20_000, 1.0, 100),
}
"""The sequence count, mean length, item count, Zipf exponent and `min_count` of each shape."""


def write_synthetic_file(name, sequence_count, mean_length, item_count, exponent):
    """Write sequences of independent Zipf-distributed items, with Poisson lengths."""
    rng = np.random.default_rng(0)
    lengths = rng.poisson(mean_length - 1, sequence_count) + 1
    weights = np.arange(1, item_count + 1) ** -exponent
    items = rng.choice(item_count, lengths.sum(), p=weights / weights.sum()) + 1
    frame = pl.DataFrame({"row": np.repeat(np.arange(sequence_count), lengths), "item": items})
    lines = frame.group_by("row", maintain_order=True).agg(
        pl.col("item").cast(pl.String).str.join(" ")
    )
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    path = SCRATCH_DIRECTORY / f"sequences-{name}.txt"
    lines.select("item").write_csv(path, include_header=False)
    return path


def iter_cases():
    """Yield the name, path and `min_count` of each available file."""
    for name, min_count in _PUBLIC_MIN_COUNTS.items() if DATA_DIRECTORY else ():
        yield name, DATA_DIRECTORY / f"sequences/{name}.txt.gz", min_count
    for name, (*shape, min_count) in _SHAPES.items():
        yield f"synthetic {name}", write_synthetic_file(name, *shape), min_count


def read_item_lists(path):
    """Return the column of each line's integers, by the fastest route that a peer's user has."""
    lines = pl.read_csv(path, has_header=False, infer_schema=False).to_series()
    return lines.str.strip_chars().str.split(" ").cast(pl.List(pl.UInt32))


def mine_with_rusket(path, min_count):
    import rusket

    lists = read_item_lists(path)
    offsets = np.append(0, lists.list.len().cum_sum()).astype(np.uintp)
    items = lists.explode(empty_as_null=False).to_numpy(writable=True)
    return rusket.PrefixSpan((offsets, items), min_count).mine()["support"]


def mine_with_basketry(path, min_count):
    return bk.mine_sequences(path, min_count=min_count).to_polars()["count"]


def measure_miner(mine, *arguments, min_runs):
    """Return the best wall time, the best CPU time, and the number and sum of the counts."""
    cpu_times = []

    def run_miner():
        start = time.process_time()
        counts = mine(*arguments)
        cpu_times.append(time.process_time() - start)
        return len(counts), int(counts.sum())

    seconds, digest = measure_best_time(run_miner, 0, min_runs)
    return seconds, min(cpu_times), digest


def benchmark_sequences():
    """Frequent sequences from file to frame, against rusket, in one warm process."""
    import rusket  # noqa: F401 (so that its import is not timed)

    table = MarkdownTable(
        "Sequences",
        "Case",
        "min_count",
        "Patterns",
        "basketry",
        "rusket",
        "Ratio",
        "CPU time ratio",
    )
    for name, path, min_count in iter_cases():
        seconds, cpu_seconds, digest = measure_miner(
            mine_with_basketry, path, min_count, min_runs=3
        )
        peer_seconds, peer_cpu_seconds, peer_digest = measure_miner(
            mine_with_rusket, path, min_count, min_runs=1
        )
        assert digest == peer_digest, (name, digest, peer_digest)
        table.print_row(
            name,
            min_count,
            f"{digest[0]:,}",
            f"{seconds:.3f} s",
            f"{peer_seconds:.2f} s",
            table.record_speedup(peer_seconds, seconds),
            f"{peer_cpu_seconds / cpu_seconds:.1f}x",
        )
    table.print_speedup_summary()


def mine_with_spark(session, sequences, min_count, max_size=1000):
    """Return the rows of Spark's PrefixSpan for a series of lists of events, as a frame."""
    from pyspark.ml.fpm import PrefixSpan

    frame = session.createDataFrame(sequences.to_frame("sequence").to_arrow()).repartition(2)
    miner = PrefixSpan(minSupport=(min_count - 0.5) / len(sequences), maxPatternLength=max_size)
    return pl.DataFrame(miner.findFrequentSequentialPatterns(frame).toArrow())


def benchmark_sequences_on_spark():
    """Frequent sequences from file to frame, against Spark's PrefixSpan on local[2]."""
    session = start_local_session("local[2]")
    session.sparkContext.setLogLevel("OFF")
    mine_with_spark(session, pl.Series([[[1]], [[1]]]), 1)

    def mine_file(path, min_count):
        events = pl.concat_list(pl.element().cast(pl.Int32))
        return mine_with_spark(session, read_item_lists(path).list.eval(events), min_count)["freq"]

    table = MarkdownTable("Sequences on Spark", "Case", "Patterns", "basketry", "Spark", "Ratio")
    for name, path, min_count in iter_cases():
        seconds, _, digest = measure_miner(mine_with_basketry, path, min_count, min_runs=3)
        peer_seconds, _, peer_digest = measure_miner(mine_file, path, min_count, min_runs=1)
        assert digest == peer_digest, (name, digest, peer_digest)
        speedup = table.record_speedup(peer_seconds, seconds)
        table.print_row(
            name, f"{digest[0]:,}", f"{seconds:.3f} s", f"{peer_seconds:.1f} s", speedup
        )
    table.print_speedup_summary()
    session.stop()


def prepare_bounded_job(path, min_count):
    """Return a job that mines `path`, and describes its result or its refusal."""

    def run_job():
        try:
            return f"{len(mine_with_basketry(path, min_count)):,} patterns"
        except bk.TooManyResults as error:
            return f"refused, suggesting {error.min_count:,}"

    return run_job, str


def benchmark_sequence_bounds():
    """Time and peak memory of a million sequences, and of searches with too many patterns."""
    cases = [
        (
            "a million sequences of 20 events",
            write_synthetic_file("million", 1_000_000, 20, 10_000, 1.0),
            5000,
        )
    ]
    cases += [(name, path, 2) for name, path, _ in iter_cases()]
    if DATA_DIRECTORY:
        cases.append(("Online Retail", DATA_DIRECTORY / "retail/online_retail.csv.gz", 2))
    table = MarkdownTable("Sequence bounds", "Case", "min_count", "Outcome", "Time", "Peak memory")
    for name, path, min_count in cases:
        run = measure_in_subprocess(prepare_bounded_job, path, min_count, min_runs=0, timeout=120)
        table.print_row(
            name,
            min_count,
            run.failure or run.summary,
            f"{run.seconds:.1f} s",
            f"{run.megabytes:,.0f} MB",
        )
