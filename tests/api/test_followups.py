"""The options, errors, output and command of `discover_followups`."""

from datetime import timedelta

import polars as pl
import pytest

import basketry as bk
from tests.followup_shops import (
    generate_visits,
    list_pairs,
    plant_followup,
    read_visits,
    to_order_lines,
)

SENTENCE = "Of 160 customers who bought printer, 25% (40) first bought ink within 60 days, against"


@pytest.fixture(scope="module")
def visits():
    visits = plant_followup(generate_visits())
    plant_followup(visits, "tent", "stove", range(200, 350), step=5)
    return plant_followup(visits, "sofa", "Postage", range(350, 500), step=3)


@pytest.fixture(scope="module")
def baskets(visits):
    return read_visits(visits)


@pytest.fixture(scope="module")
def followups(baskets):
    return bk.discover_followups(baskets, antecedent="printer", consequent="ink")


def test_empty_and_other_results_have_one_schema(baskets, followups):
    empty = bk.discover_followups(baskets, antecedent="item1")
    assert empty.to_polars().schema == followups.to_polars().schema
    assert " ".join(empty.to_polars().columns) == (
        "antecedent consequent count antecedent_count confidence expected_count adjusted_lift "
        "median_days p_value"
    )
    assert empty.notes[-1].startswith("No follow-up is significant")


def test_options_select_the_pairs(baskets):
    def discover_pairs(**options):
        return list_pairs(bk.discover_followups(baskets, **options))

    assert discover_pairs() == [("printer", "ink"), ("tent", "stove")]
    assert discover_pairs(top=1, within=timedelta(weeks=8)) == [("printer", "ink")]
    assert discover_pairs(consequent="stove") == [("tent", "stove")]
    assert discover_pairs(alpha=1e-200) == []
    assert ("sofa", "Postage") in discover_pairs(include_non_products=True)
    assert discover_pairs(consequent="Postage") == [("sofa", "Postage")]


@pytest.mark.parametrize("within", [60, "60", "2mo", "0d", "36h", "400d", timedelta(-1), None])
def test_invalid_window_raises(baskets, within):
    with pytest.raises(bk.OptionError, match="within"):
        bk.discover_followups(baskets, within)


@pytest.mark.parametrize("role", ["customer", "time"])
def test_missing_role_is_named(visits, role):
    with pytest.raises(bk.OptionError, match=f"{role}=") as error:
        bk.discover_followups(read_visits(visits[:50], **{role: False}))
    assert error.value.code == "missing_role"


def test_data_without_return_visits_raises():
    with pytest.raises(bk.InputError, match="two different days"):
        bk.discover_followups(read_visits([(n, n, {"tea", "jam"}) for n in range(100)]))


def test_data_without_frequent_items_gives_no_rows():
    assert not len(bk.discover_followups(read_visits([(1, 0, {"tea"}), (1, 90, {"jam"})])))


def test_baskets_without_a_customer_are_counted_in_a_note(visits):
    lines = to_order_lines(visits).with_columns(
        customer=pl.when(pl.col("order") > 2).then("customer")
    )
    followups = bk.discover_followups(lines)
    assert "Left out 3 baskets with no customer or time." in followups.notes


def test_stored_result_round_trips(followups, tmp_path):
    followups.write(tmp_path / "followups.parquet")
    loaded = bk.load(tmp_path / "followups.parquet")
    assert loaded.to_polars().equals(followups.to_polars())
    assert loaded.settings == followups.settings
    assert SENTENCE in " ".join(repr(loaded).split())


@pytest.mark.parametrize(
    ("extension", "expected"),
    [
        ("csv", '"[""printer""]","[""ink""]",40,160,0.25,'),
        ("json", '"consequent":["ink"],"count":40'),
        ("jsonl", '"median_days":20.0'),
        ("txt", "printer -> ink (40 customers, confidence 0.25,"),
        ("md", "a window of 60 days"),
        ("tex", r"printer & ink & 40 & 25\%"),
        ("html", "first bought <b>ink</b> within 60 days"),
        ("xlsx", "xl/worksheets/sheet2.xml"),
    ],
)
def test_every_format_is_written(followups, tmp_path, extension, expected):
    followups.write(path := tmp_path / f"followups.{extension}")
    assert expected.encode() in path.read_bytes()


def test_command_finds_the_example_followup(command, examples):
    path = str(examples / "orders.csv")
    status, stdout, _ = command(
        "followups", path, "--sort-by", "confidence", "--where", "count < 12"
    )
    assert status == 0
    assert stdout.splitlines()[1].startswith('"[""coffee""]","[""croissants""]",11,39,')
    status, _, stderr = command("followups", path, "--within", "60")
    assert status != 0
    assert "--within" in stderr
