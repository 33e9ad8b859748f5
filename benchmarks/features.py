"""Every feature, on a small input and one ten times as large, against a stated baseline."""

import csv
import gzip
import json

import numpy as np
import polars as pl

import basketry as bk
from benchmarks import synthetic
from benchmarks.datasets import SCRATCH_DIRECTORY, get_cached_file, is_available, load_dataset
from benchmarks.measuring import (
    MarkdownTable,
    measure_best_time,
    measure_in_subprocess,
    time_python_process,
)

BASKET_COUNTS = (50_000, 500_000)
MIN_SUPPORT = 0.001
LINE_COLUMNS = {"basket": "basket", "item": "item"}


def _get_lines_file(n):
    """Return a cached Parquet file with the order lines of `n` baskets in four groups."""

    def write_lines(path):
        lines = synthetic.generate_quest_lines(n, 3000, 9, 4, 1500, seed=11)
        group = pl.format("g{}", pl.col("basket") % 4)
        lines.with_columns(item=pl.format("product {}", "item"), group=group).write_parquet(path)

    return get_cached_file(f"features-{n}.parquet", write_lines)


def _read_baskets(n):
    return bk.read_baskets(_get_lines_file(n), **LINE_COLUMNS, group="group")


def _mine_rules(n):
    return bk.association_rules(_read_baskets(n), MIN_SUPPORT)


def _generate_table(n):
    rng = np.random.default_rng(0)
    columns = {f"kind{i}": pl.Series(list("abcde"))[rng.integers(5, size=n)] for i in range(8)}
    return pl.DataFrame(columns | {f"amount{i}": rng.lognormal(3, 1, n).round(2) for i in range(4)})


def _generate_onehot_frame(n):
    return pl.DataFrame(
        (np.random.default_rng(0).random((n, 60)) < 0.1).astype(np.int8),
        [f"item {i}" for i in range(60)],
    )


def _write_arff(path, n):
    attributes = "".join(f"@attribute kind{i} {{a,b,c,d,e}}\n" for i in range(8))
    path.write_text(
        f"@relation r\n{attributes}@data\n"
        + _generate_table(n)[:, :8].write_csv(include_header=False)
    )


def _make_file_reading_job(name, write, baseline, **options):
    """Return a job builder that reads the file `name`, which `write(path, n)` creates."""

    def build_job(n, is_baseline):
        path = get_cached_file(f"features-{n}-{name}", lambda path: write(path, n))
        return (
            (lambda: baseline(path)) if is_baseline else (lambda: bk.read_baskets(path, **options))
        )

    return build_job


def _make_memory_reading_job(make_input, baseline, **options):
    """Return a job builder that reads the in-memory source `make_input(n)`."""
    return _make_job(make_input, lambda source: bk.read_baskets(source, **options), baseline)


def _make_writing_job(suffix, baseline):
    """Return a job builder that writes rules to a file. `baseline` takes a frame and a path."""

    def build_job(n, is_baseline):
        rules, path = _mine_rules(n), SCRATCH_DIRECTORY / f"out.{suffix}"
        return (
            (lambda: baseline(rules.to_polars(), path))
            if is_baseline
            else (lambda: rules.write(path))
        )

    return build_job


def _make_job(make_input, function, baseline=None):
    """Return a job builder that calls `function`, or `baseline`, on `make_input(n)`."""

    def build_job(n, is_baseline):
        argument = make_input(n)
        return lambda: (baseline if is_baseline else function)(argument)

    return build_job


def _make_grouping_reader(read):
    """Return a function that reads order lines with `read` and groups them into baskets."""
    return lambda path: read(path).group_by("basket").agg("item")


def _join_list_columns(frame):
    return frame.with_columns(pl.selectors.list().list.join(", "))


def _make_pyfim_miner(target):
    """Return a function that runs pyfim's Eclat for `target`, such as "c" for closed itemsets."""

    def mine_itemsets(baskets):
        import fim

        return fim.eclat(baskets, target, 100 * MIN_SUPPORT)

    return mine_itemsets


def _run_efficient_apriori(baskets):
    from efficient_apriori import apriori

    return apriori(baskets, MIN_SUPPORT, 0.5, max_length=99)


def _generate_sparse_matrix(n):
    from scipy.sparse import csr_array

    return csr_array(_generate_onehot_frame(n).to_numpy())


def _fit_model_with_baskets(n):
    baskets = _read_baskets(n)
    return bk.Recommender.fit(baskets), baskets


def _read_basket_lists(n):
    return list(_read_baskets(n))


def _make_lines_writer(method):
    """Return a function that writes the order lines with the Polars `method`, a tenth for Excel."""
    divisor = 10 if method == "write_excel" else 1
    return lambda path, n: getattr(pl.read_parquet(_get_lines_file(n // divisor)), method)(path)


def _build_kind_feature(kind, target):
    """Return the entry of `FEATURES` for one kind of itemsets, which pyfim calls `target`."""
    return "pyfim eclat, from lists", _make_job(
        _read_basket_lists,
        lambda baskets: bk.frequent_itemsets(baskets, MIN_SUPPORT, kind=kind).to_polars(),
        _make_pyfim_miner(target),
    )


FEATURES = {
    "read ragged CSV": (
        "csv module",
        _make_file_reading_job(
            "ragged.csv",
            lambda path, n: path.write_text("\n".join(map(",".join, _read_baskets(n)))),
            lambda path: list(csv.reader(path.open())),
        ),
    ),
    "read order lines, CSV": (
        "Polars",
        _make_file_reading_job(
            "lines.csv",
            _make_lines_writer("write_csv"),
            _make_grouping_reader(pl.read_csv),
            **LINE_COLUMNS,
        ),
    ),
    "read order lines, gzipped": (
        "Polars",
        _make_file_reading_job(
            "lines.csv.gz",
            lambda path, n: path.write_bytes(
                gzip.compress(pl.read_parquet(_get_lines_file(n)).write_csv().encode(), 1)
            ),
            _make_grouping_reader(pl.read_csv),
            **LINE_COLUMNS,
        ),
    ),
    "read order lines, Parquet": (
        "Polars",
        _make_file_reading_job(
            "lines.parquet",
            _make_lines_writer("write_parquet"),
            _make_grouping_reader(pl.read_parquet),
            **LINE_COLUMNS,
        ),
    ),
    "read order lines, JSON Lines": (
        "Polars",
        _make_file_reading_job(
            "lines.jsonl",
            _make_lines_writer("write_ndjson"),
            _make_grouping_reader(pl.read_ndjson),
            **LINE_COLUMNS,
        ),
    ),
    "read order lines, JSON": (
        "Polars",
        _make_file_reading_job(
            "lines.json",
            _make_lines_writer("write_json"),
            _make_grouping_reader(pl.read_json),
            **LINE_COLUMNS,
        ),
    ),
    "read order lines, Excel (a tenth)": (
        "Polars",
        _make_file_reading_job(
            "lines.xlsx",
            _make_lines_writer("write_excel"),
            _make_grouping_reader(pl.read_excel),
            **LINE_COLUMNS,
        ),
    ),
    "read JSON arrays": (
        "json module",
        _make_file_reading_job(
            "lists.json",
            lambda path, n: path.write_text(json.dumps(_read_basket_lists(n))),
            lambda path: json.loads(path.read_text()),
        ),
    ),
    "read one-hot CSV": (
        "Polars, parsing only",
        _make_file_reading_job(
            "flags.csv", lambda path, n: _generate_onehot_frame(n).write_csv(path), pl.read_csv
        ),
    ),
    "read a table": (
        "Polars, parsing only",
        _make_file_reading_job(
            "table.csv",
            lambda path, n: _generate_table(n).write_csv(path),
            pl.read_csv,
            layout="table",
        ),
    ),
    "read ARFF": (
        "csv module",
        _make_file_reading_job(
            "table.arff", _write_arff, lambda path: list(csv.reader(path.open()))
        ),
    ),
    "read texts": (
        "Polars, parsing only",
        _make_file_reading_job(
            "texts.csv",
            lambda path, n: synthetic.generate_tweets(n).to_frame().write_csv(path),
            pl.read_csv,
            text="text",
        ),
    ),
    "read a pandas frame": (
        "pandas groupby",
        _make_memory_reading_job(
            lambda n: pl.read_parquet(_get_lines_file(n)).to_pandas(),
            lambda frame: frame.groupby("basket")["item"].agg(list),
            **LINE_COLUMNS,
        ),
    ),
    "read a sparse matrix": (
        "SciPy tolil",
        _make_memory_reading_job(_generate_sparse_matrix, lambda matrix: matrix.tolil()),
    ),
    "read Python lists": ("Polars Series", _make_memory_reading_job(_read_basket_lists, pl.Series)),
    "closed itemsets": _build_kind_feature("closed", "c"),
    "maximal itemsets": _build_kind_feature("maximal", "m"),
    "generators": _build_kind_feature("generators", "g"),
    "rules, any consequent": (
        "efficient-apriori",
        _make_job(
            _read_basket_lists,
            lambda baskets: bk.association_rules(baskets, MIN_SUPPORT).to_polars(),
            _run_efficient_apriori,
        ),
    ),
    "rules of closed itemsets": (
        "",
        _make_job(
            _read_baskets,
            lambda baskets: bk.association_rules(baskets, MIN_SUPPORT, kind="closed").to_polars(),
        ),
    ),
    "top 1,000 itemsets": (
        "",
        _make_job(_read_baskets, lambda baskets: bk.frequent_itemsets(baskets, top=1000)),
    ),
    "all measures": (
        "",
        _make_job(
            _read_baskets,
            lambda baskets: bk.association_rules(baskets, MIN_SUPPORT, measures="all").to_polars(),
        ),
    ),
    "non_redundant": ("", _make_job(_mine_rules, lambda rules: rules.non_redundant())),
    "evaluate rules": (
        "",
        _make_job(
            lambda n: (_mine_rules(n), _read_baskets(n)), lambda pair: pair[0].evaluate(pair[1])
        ),
    ),
    "profile": ("", _make_job(_read_baskets, bk.profile)),
    "discover": ("", _make_job(_read_baskets, bk.discover_rules)),
    "compare": ("", _make_job(_read_baskets, bk.compare_groups)),
    "fit a recommender": ("", _make_job(_read_baskets, bk.Recommender.fit)),
    "recommend": ("", _make_job(_fit_model_with_baskets, lambda pair: pair[0].recommend(pair[1]))),
    "evaluate a recommender": (
        "",
        _make_job(_fit_model_with_baskets, lambda pair: pair[0].evaluate(pair[1])),
    ),
    "to_pandas": (
        "Polars",
        _make_job(
            _mine_rules,
            lambda rules: rules.to_pandas(),
            lambda rules: rules.to_polars().to_pandas(),
        ),
    ),
    "iterate itemsets": (
        "Polars rows",
        _make_job(
            lambda n: bk.frequent_itemsets(_read_baskets(n), MIN_SUPPORT),
            list,
            lambda itemsets: [
                (frozenset(items), count)
                for items, count in itemsets.to_polars().select("items", "count").rows()
            ],
        ),
    ),
    "write CSV": (
        "Polars, lists joined",
        _make_writing_job("csv", lambda frame, path: _join_list_columns(frame).write_csv(path)),
    ),
    "write text": (
        "Polars, lists joined",
        _make_writing_job("txt", lambda frame, path: _join_list_columns(frame).write_csv(path)),
    ),
    "write JSON": ("Polars", _make_writing_job("json", lambda frame, path: frame.write_json(path))),
    "write JSON Lines": (
        "Polars",
        _make_writing_job("jsonl", lambda frame, path: frame.write_ndjson(path)),
    ),
    "write Parquet": (
        "Polars",
        _make_writing_job("parquet", lambda frame, path: frame.write_parquet(path)),
    ),
    "write a workbook, 50,000 rules": (
        "Polars",
        _make_job(
            lambda n: _mine_rules(n).head(50_000),
            lambda rules: rules.write(SCRATCH_DIRECTORY / "out.xlsx"),
            lambda rules: _join_list_columns(rules.to_polars()).write_excel(
                SCRATCH_DIRECTORY / "out.xlsx"
            ),
        ),
    ),
    "write the report": ("", _make_writing_job("html", None)),
}
"""For each feature, its baseline's name and a job builder: a function from (basket count `n`,
`is_baseline`) to the job to time."""


def _prepare_feature(name, n, is_baseline):
    return FEATURES[name][1](n, is_baseline), lambda _: None


def benchmark_features(names=FEATURES):
    """Each feature through the library, at 50,000 and 500,000 baskets."""
    table = MarkdownTable(
        "Features", "Feature", "Small", "Large", "Growth: time, memory", "Baseline, large", "Ratio"
    )
    for name in names:
        baseline_name, build_job = FEATURES[name]
        if name.startswith("read"):  # create the input files outside the measurement
            for n in BASKET_COUNTS:
                build_job(n, False)
        small, large = (
            measure_in_subprocess(_prepare_feature, name, n, False, min_runs=1)
            for n in BASKET_COUNTS
        )
        growth = f"{large.seconds / small.seconds:.1f}x, {large.megabytes / small.megabytes:.1f}x"
        baseline_cell = speedup = ""
        if baseline_name:
            baseline = measure_in_subprocess(
                _prepare_feature, name, BASKET_COUNTS[-1], True, timeout=30, min_runs=1
            )
            baseline_cell = f"{baseline_name}: {baseline.failure or f'{baseline.seconds:.3f} s'}"
            if not baseline.failure:
                speedup = table.record_speedup(baseline.seconds, large.seconds)
        table.print_row(name, small, large, growth, baseline_cell, speedup)


def benchmark_commands():
    """Each command as a whole process, at 50,000 and 500,000 baskets."""
    table = MarkdownTable("Commands", "Command", "Small", "Large")
    model = SCRATCH_DIRECTORY / "model.parquet"
    command_arguments = {
        "itemsets": ("itemsets", "--min-support", MIN_SUPPORT),
        "rules": ("rules", "--min-support", MIN_SUPPORT),
        "rules -o report.html": (
            "rules",
            "--min-support",
            MIN_SUPPORT,
            "-o",
            SCRATCH_DIRECTORY / "out.html",
        ),
        "discover": ("discover",),
        "compare": ("compare", "--group", "group"),
        "profile": ("profile",),
        "recommender fit": ("recommender", "fit", "-o", model),
        "recommender suggest": ("recommender", "suggest", model),
        "recommender evaluate": ("recommender", "evaluate", model),
    }
    for name, arguments in command_arguments.items():
        times = (
            time_python_process(
                "-m",
                "basketry",
                *arguments,
                _get_lines_file(n),
                "--basket=basket",
                "--item=item",
                runs=2,
            )
            for n in BASKET_COUNTS
        )
        table.print_row(name, *(f"{seconds:.2f} s" for seconds in times))


def benchmark_constraints():
    """Constrained searches where the whole result exceeds `max_results`, and the mlxtend adapter."""
    if not is_available("chess"):
        return
    import pandas as pd
    from mlxtend import frequent_patterns

    from basketry import mlxtend

    baskets = load_dataset("Online Retail").read_baskets()
    table = MarkdownTable("Online Retail at a count of 33", "Query", "Results", "Time")
    jobs = {
        "all itemsets, only counted": lambda: sum(
            bk.count_itemsets(baskets, min_count=33).values()
        ),
        "rules for the consequent 84879": lambda: len(
            bk.association_rules(baskets, min_count=33, consequent="84879")
        ),
        "the top 1,000 rules for the consequent 22699": lambda: len(
            bk.association_rules(baskets, min_count=33, consequent="22699", top=1000)
        ),
        "the top 1,000 itemsets": lambda: len(
            bk.frequent_itemsets(baskets, min_count=33, top=1000)
        ),
    }
    for name, job in jobs.items():
        seconds, row_count = measure_best_time(job, 0)
        table.print_row(name, f"{row_count:,}", f"{seconds:.3f} s")
    encoder = mlxtend.TransactionEncoder()
    frame = pd.DataFrame(
        encoder.fit_transform(load_dataset("chess").read_lists()), columns=encoder.columns_
    )
    (seconds, actual), (baseline_seconds, expected) = (
        measure_best_time(lambda: module.fpgrowth(frame, 0.5, use_colnames=True), 0)
        for module in (mlxtend, frequent_patterns)
    )
    assert set(actual["itemsets"]) == set(expected["itemsets"])
    table = MarkdownTable("The mlxtend adapter", "Case", "basketry.mlxtend", "mlxtend", "Ratio")
    table.print_row(
        "chess 1598, fpgrowth",
        f"{seconds:.2f} s",
        f"{baseline_seconds:.1f} s",
        table.record_speedup(baseline_seconds, seconds),
    )
