import pickle
import re
import sys

import polars as pl
import pytest

import basketry as bk
from basketry.cli.flags import render_flags
from basketry.errors import Options
from tests.shop import SyntheticShop

COLUMN_FLAGS = ("--basket", "order", "--item", "product", "--quantity", "quantity")


@pytest.mark.parametrize(
    ("arguments", "expected_fragments"),
    [
        (("--min-support", "500"), ["--min-support", "--min-count 500"]),
        (("--consequent", "mlik", *COLUMN_FLAGS), ["mlik", '"milk"']),
        (("--category", "store"), ['--attributes "store"']),
        (("--min-count", "many"), ["--min-count"]),
        (("-o", "out.pdf"), [".pdf", ".csv"]),
        (("--where", "lift >", *COLUMN_FLAGS), ["lift >"]),
    ],
)
def test_invalid_input_prints_the_remedy_and_exits_with_status_2(
    arguments, expected_fragments, command, examples
):
    status, stdout, stderr = command(
        "rules", examples / ("textbook.csv" if "500" in arguments else "orders.csv"), *arguments
    )
    assert (status, stdout) == (2, "")
    assert all(fragment in stderr for fragment in expected_fragments), stderr


def test_only_option_parts_are_rendered_as_flags(command, write_file):
    path = write_file("top=1,tag$\n1,min_count=2\n1,b\n2,b\n")
    assert '"item=x"' in command("itemsets", path, "--basket", "item=x", "--item", "2")[2]
    message = command("itemsets", path, "--header")[2]
    assert "--basket \"top=1\" --item 'tag$'" in message
    assert "--item-separator" in command("profile", write_file("a\nb\na\n"))[1]


def test_messages_and_errors_keep_their_options_through_pickle():
    error = bk.TooManyResults("Use ", Options(min_count=5), ".", min_count=5)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.options, copy.min_count) == ("Use min_count=5.", ["min_count"], 5)
    assert render_flags(copy.message) == "Use --min-count 5."


@pytest.fixture(scope="module")
def orders_path(tmp_path_factory):
    """Orders with one planted pair, postage, a return, a repeated line and a discount column."""
    shop = SyntheticShop(1500)
    shop.add_item("jam", 0.02 + 0.7 * shop.add_item("scone", 0.1))
    shop.add_item("POSTAGE", 0.1)
    lines = shop.build_lines().with_columns(quantity=1, price=2.0, discount=0.1)
    lines = pl.concat(
        [lines, lines[:1], lines[-1:].with_columns(order=-1, quantity=-1)], how="vertical_relaxed"
    )
    path = tmp_path_factory.mktemp("verbosity") / "orders.csv"
    lines.sort("order").write_csv(path)
    return path


def test_four_lines_precede_the_outcome(command, orders_path):
    _, _, stderr = command("discover", orders_path)
    read, roles, left_out, warning, outcome, closing = stderr.splitlines()
    assert (read[:5], roles[:8]) == ("Read ", "Columns:")
    assert left_out.startswith('Rows left out: returns (1). Left out "POSTAGE"')
    assert "--include-non-products" in left_out
    assert warning.startswith("Warning: Revenue is before the discounts")
    assert "is 1.2 or less" in outcome
    assert re.fullmatch(r"2 significant rules\. Took [\d.]+ s\.", closing)


def test_first_finding_is_the_fifth_line_on_a_terminal(command, orders_path, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setattr("sys.stderr", sys.stdout)
    assert command("discover", orders_path, "--no-progress")[1].splitlines()[4].startswith("1. Of ")


def test_further_warnings_are_counted(command, orders_path):
    _, _, stderr = command("itemsets", orders_path, "--group", "store", "--min-count", "100")
    assert stderr.splitlines()[3].endswith("--verbose shows 1 more warning.")


def test_verbose_prints_the_hidden_notes(command, orders_path):
    default, verbose = (
        command("discover", orders_path, *flags)[2] for flags in ([], ["--verbose"])
    )
    for text in ("Merged or skipped", "Searched all patterns", "explained away"):
        assert (text in default, text in verbose) == (False, True)


@pytest.mark.parametrize("name", ["discover", "companions", "substitutes", "rules", "profile"])
def test_quiet_prints_only_the_result(command, orders_path, name):
    assert command(name, orders_path, "--quiet") == (0, command(name, orders_path)[1], "")


@pytest.mark.parametrize("flags", [["--top", "0"], ["--verbose"]])
def test_quiet_prints_errors(command, orders_path, flags):
    status, _, stderr = command("discover", orders_path, "--quiet", *flags)
    assert (status, stderr.count("\n"), flags[0] in stderr) == (2, 1, True)


def test_error_rate_of_companions_is_per_item(command, orders_path):
    assert "For each item, the risk" in command("companions", orders_path)[2]


@pytest.mark.parametrize("name", ["discover", "companions", "substitutes"])
def test_include_non_products_removes_the_note(command, orders_path, name):
    assert command(name, orders_path)[2].count("POSTAGE") == 1
    assert "POSTAGE" not in command(name, orders_path, "--include-non-products")[2]


def test_empty_result_writes_only_the_header_to_standard_output(command, examples):
    _, stdout, stderr = command("discover", examples / "textbook.csv")
    assert (stdout.count("\n"), "unproven" in stderr) == (1, True)
