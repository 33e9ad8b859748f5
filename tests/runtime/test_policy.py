"""The policy can be forced to either mode, has no external state, and logs its choices."""

import logging

import numpy as np
import pytest

import basketry as bk
from basketry.runtime import policy

RUN_WITHOUT_NUMBA = """
import shlex, sys
from basketry.cli import main
for line in sys.stdin.read().splitlines():
    sys.argv = ["basketry", *shlex.split(line)]
    assert main() == 0, line
    assert "numba" not in sys.modules, line
"""


@pytest.fixture(params=["auto", "compiled"])
def run_with_empty_cache(request, python, tmp_path):
    """Run commands with an empty cache. After an edit to a kernel, reinstall for these to pass."""
    env = {"NUMBA_CACHE_DIR": str(tmp_path / "empty"), "BASKETRY_POLICY": request.param}
    return lambda lines: python("-c", RUN_WITHOUT_NUMBA, input="\n".join(lines), env=env)


def build_commands(path, options, output_directory):
    model = output_directory / "model.parquet"
    return [
        *(f"{name} {path} {options}" for name in ("discover", "rules", "itemsets", "profile")),
        *(
            f"itemsets {path} {options} --kind {kind}"
            for kind in ("closed", "maximal", "generators")
        ),
        f"itemsets {path} {options} --top 1000",
        f"rules {path} {options} --top 10 --measures all --non-redundant -o {output_directory}/rules.html",
        f"recommender fit {path} {options} -o {model}",
        f"recommender suggest {model} {path} {options} -o {output_directory}/suggestions.csv",
        f"recommender evaluate {model} {path} {options}",
    ]


def mine_and_log_choices(caplog, path, mode):
    """Return the rules of `path` in `mode`, and the (choice, job size, unit) of each log record."""
    caplog.clear()
    with caplog.at_level(logging.DEBUG, "basketry.policy"), policy.set_mode(mode):
        frame = bk.association_rules(path, min_count=2).to_polars()
    return frame.rows(), [record.args for record in caplog.records]


def test_nothing_compiles_on_the_examples(run_with_empty_cache, examples, tmp_path):
    lines = [f"compare {examples}/orders.csv --basket order --item product --group store"]
    lines += build_commands(
        examples / "orders.csv",
        "--basket order --item sku --label product --category category",
        tmp_path,
    )
    lines += [
        f"recommender fit {examples}/orders.csv --holdout 3m -o {tmp_path}/model.parquet",
        f"recommender next {tmp_path}/model.parquet {examples}/orders.csv",
    ]
    lines += build_commands(examples / "flu_tweets.csv", "--text text", tmp_path)
    for name in ("textbook", "exercise_count2", "exercise_count3"):
        lines += build_commands(examples / f"{name}.csv", "", tmp_path)
        lines += [
            f"{command} {examples}/{name}.csv --algorithm growth"
            for command in ("explain", "rules")
        ]
    process = run_with_empty_cache(lines)
    assert process.returncode == 0, process.stderr[-1000:]


def test_nothing_compiles_on_groceries(run_with_empty_cache, data, tmp_path):
    path = data / "retail/groceries.csv"
    lines = [
        f"rules {path} --min-support 0.001 --min-confidence 0.5 {extra_options}"
        for extra_options in ("", "--consequent 'whole milk'", f"--evaluate {path}")
    ]
    process = run_with_empty_cache(lines + build_commands(path, "", tmp_path))
    assert process.returncode == 0, process.stderr[-1000:]


def test_a_forced_mode_does_not_depend_on_earlier_jobs(caplog, examples):
    path = examples / "textbook.csv"
    modes = ("auto", "compiled", "interpreted", "auto")
    first, compiled, interpreted, last = (
        mine_and_log_choices(caplog, path, mode) for mode in modes
    )
    assert first == last == interpreted
    assert compiled[0] == first[0]
    assert {choice for choice, _, _ in compiled[1]} == {"compiled"}
    assert {choice for choice, _, _ in interpreted[1]} == {"interpreted"}


def test_medium_jobs_accumulate_until_the_cold_threshold():
    size = policy.TEXT_BYTES.cold / 3
    choices = [policy.should_compile(policy.TEXT_BYTES, size + 1) for _ in range(3)]
    assert choices == [False, False, True]


def test_jobs_below_the_warm_threshold_do_not_accumulate():
    assert not any(policy.should_compile(policy.TEXT_BYTES, 1000) for _ in range(10_000))


def test_a_long_search_starts_interpreted_and_ends_compiled(caplog):
    with caplog.at_level(logging.DEBUG, "basketry.policy"):
        bk.count_itemsets(np.random.default_rng(0).random((40, 26)) < 0.7, 0.05)
    logged_arguments = [record.args for record in caplog.records]
    choices = [choice for choice, _, unit in logged_arguments if unit == policy.KERNEL_STEPS.unit]
    assert (choices[0], choices[-1]) == ("interpreted", "compiled")


@pytest.mark.parametrize(
    ("mode", "is_llvm_imported"), [("compiled", "True"), ("interpreted", "False")]
)
def test_the_environment_variable_sets_the_mode_of_a_process(mode, is_llvm_imported, python):
    script = "import sys, basketry; basketry.frequent_itemsets([[1, 2]]); print('llvmlite' in sys.modules)"
    assert python("-c", script, env={"BASKETRY_POLICY": mode}).stdout.strip() == is_llvm_imported
