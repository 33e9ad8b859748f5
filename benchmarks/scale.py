"""Large inputs: reading against Polars and scikit-learn, and 200 million order lines."""

import polars as pl

import basketry as bk
from benchmarks import synthetic
from benchmarks.datasets import get_cached_file
from benchmarks.measuring import MarkdownTable, measure_best_time, measure_in_subprocess

LINE_COLUMNS = {"basket": "basket", "item": "item"}


def _get_order_lines_file(n_baskets, suffix):
    """Return a file of about ten lines per basket and 50,000 items, shuffled across the whole file."""

    def write_lines(path):
        chunk_size = min(n_baskets, 1_000_000)
        parts = [
            synthetic.generate_quest_lines(
                chunk_size, 86_000, 10, 4, 42_000, first_basket=start
            ).cast(pl.Int32)
            for start in range(0, n_baskets, chunk_size)
        ]
        lines = pl.concat(parts).sample(fraction=1, shuffle=True, seed=0)
        (lines.write_parquet if suffix == "parquet" else lines.write_csv)(path)

    return get_cached_file(f"lines-{n_baskets}.{suffix}", write_lines)


def _prepare_rule_mining(path):
    """Prepare a job from `path` to a frame of rules. It returns the input summary and the rule count."""

    def mine_rules():
        baskets = bk.read_baskets(path, **LINE_COLUMNS)
        return baskets.summary, len(bk.association_rules(baskets, 0.0001).to_polars())

    return mine_rules, lambda result: result


def benchmark_large_inputs():
    """Unsorted order lines, from a file to rules at 0.01% support."""
    table = MarkdownTable("Scale", "Format", "Lines", "Baskets", "Items", "Rules", "Whole job")
    for suffix in ("parquet", "csv"):
        for n_baskets in (2_000_000, 20_000_000):
            measurement = measure_in_subprocess(
                _prepare_rule_mining, _get_order_lines_file(n_baskets, suffix), min_runs=1
            )
            summary, n_rules = measurement.summary
            table.print_row(
                suffix,
                *(f"{n:,}" for n in (summary.rows, summary.n_baskets, summary.n_items, n_rules)),
                measurement,
            )


def benchmark_reading():
    """Ten million order lines against Polars' read and group, and a million tweets against scikit-learn."""
    from sklearn.feature_extraction.text import CountVectorizer

    table = MarkdownTable("Reading", "Input", "basketry", "Baseline", "Ratio")
    shuffled = pl.read_parquet(_get_order_lines_file(1_000_000, "parquet"))
    text_keys = {name: name[0].upper() + pl.col(name).cast(pl.String) for name in LINE_COLUMNS}
    digests = (pl.col("basket").hash(seed).cast(pl.String).str.head(17) for seed in (1, 2))
    long_text_keys = {
        "basket": pl.format("{}-{}", *digests),
        "item": pl.format("Tea no. {}", "item"),
    }
    for key_type, key_columns in (
        ("numbers", {}),
        ("text", text_keys),
        ("long text", long_text_keys),
    ):
        lines = shuffled.with_columns(**key_columns)
        for order, frame in (("sorted", lines.sort("basket")), ("shuffled", lines)):
            for suffix in ("csv", "parquet"):
                path = get_cached_file(
                    f"{key_type}-{order}.{suffix}", getattr(frame, f"write_{suffix}")
                )
                seconds, baskets = measure_best_time(lambda: bk.read_baskets(path, **LINE_COLUMNS))
                baseline_seconds, grouped = measure_best_time(
                    lambda: getattr(pl, f"read_{suffix}")(path).group_by("basket").agg("item")
                )
                assert len(baskets) == len(grouped)
                table.print_row(
                    f"10M lines, {key_type}, {order}, {suffix}",
                    f"{seconds:.2f} s",
                    f"Polars {baseline_seconds:.2f} s",
                    table.record_speedup(baseline_seconds, seconds),
                )
    texts = synthetic.generate_tweets(1_000_000).to_list()
    seconds, _ = measure_best_time(lambda: bk.read_baskets(texts, layout="text"))
    baseline_seconds, _ = measure_best_time(
        lambda: CountVectorizer(binary=True).fit_transform(texts), 0, 1
    )
    table.print_row(
        "1M synthetic tweets",
        f"{seconds:.2f} s",
        f"CountVectorizer {baseline_seconds:.1f} s",
        table.record_speedup(baseline_seconds, seconds),
    )


def _with_roles(lines):
    """Return `lines` with deterministic customer, time, store, quantity and price columns."""
    basket, item = pl.col("basket"), pl.col("item")
    return lines.with_columns(
        customer=basket.hash(1) % 100_000,
        time=pl.from_epoch(1_700_000_000 + 30 * basket.cast(pl.Int64)),
        store=pl.format("Store {}", basket.hash(1) % 50),
        quantity=1 + (basket + item).hash(2) % 3,
        price=(99 + item.hash(3) % 5000) / 100,
    )


def benchmark_reading_roles():
    """Ten million order lines with every role, against Polars' read and group of the same columns."""
    table = MarkdownTable("Roles", "Input", "basketry", "Baseline", "Ratio")
    shuffled = _with_roles(pl.read_parquet(_get_order_lines_file(1_000_000, "parquet")))
    basket_columns = pl.col("customer", "time", "store").first()
    amounts = pl.col("price") * pl.col("quantity")
    readers = {
        "csv": lambda path: pl.read_csv(path, try_parse_dates=True),
        "parquet": pl.read_parquet,
    }
    for order, frame in (("sorted", shuffled.sort("basket")), ("shuffled", shuffled)):
        for suffix, read in readers.items():
            path = get_cached_file(f"roles-{order}.{suffix}", getattr(frame, f"write_{suffix}"))
            role_options = {name: name for name in frame.columns if name != "store"} | {
                "control": "store"
            }
            seconds, baskets = measure_best_time(
                lambda: bk.read_baskets(path, **role_options, amount=False)
            )
            baseline_seconds, grouped = measure_best_time(
                lambda: read(path).group_by("basket").agg("item", amounts, basket_columns)
            )
            assert baskets.times.sort().equals(grouped["time"].sort())
            assert (
                abs(baskets.amounts.list.sum().sum() / grouped["price"].list.sum().sum() - 1) < 1e-9
            )
            table.print_row(
                f"10M lines, {order}, {suffix}",
                f"{seconds:.2f} s",
                f"Polars {baseline_seconds:.2f} s",
                table.record_speedup(baseline_seconds, seconds),
            )
