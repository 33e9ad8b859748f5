from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import basketry as bk
from basketry.errors import ErrorCode
from basketry.output import stored

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_results_round_trip(special_label_rules, orders, tmp_path):
    integer_items, empty = (
        bk.frequent_itemsets([[1, 20], [20]], min_count=1),
        bk.association_rules([["a"]], 1),
    )
    with_examples = bk.frequent_itemsets(orders, top=5).with_examples(orders, 2)
    for result in (
        special_label_rules,
        integer_items,
        empty,
        with_examples,
        bk.discover_rules(orders),
        bk.compare_groups(orders),
    ):
        result.write(tmp_path / "out.parquet")
        loaded = bk.load(tmp_path / "out.parquet")
        assert loaded.to_polars().equals(result.to_polars())
        assert (type(loaded), loaded.settings) == (type(result), result.settings)


def test_stored_file_omits_items_that_are_not_in_its_rows(tmp_path):
    bk.frequent_itemsets([["tea", "secret"], ["tea"]], min_count=2).write(tmp_path / "out.parquet")
    assert b"secret" not in (tmp_path / "out.parquet").read_bytes()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.parquet")), ids=lambda path: path.stem)
def test_file_of_an_earlier_release_opens_with_every_row_and_column(path):
    loaded = (bk.Recommender if path.stem.startswith("recommender") else bk).load(path)
    expected = pl.read_parquet(path)
    assert_frame_equal(loaded.to_polars().select(expected.columns), expected)


def test_files_of_format_version_one_open():
    assert dict(bk.load(FIXTURES / "itemsets-1.parquet")) == {
        frozenset("a"): 3,
        frozenset("b"): 2,
        frozenset("ab"): 2,
    }
    assert [(r["antecedent"], r["confidence"]) for r in bk.load(FIXTURES / "rules-1.parquet")] == [
        (["b"], 1),
        (["a"], 2 / 3),
    ]
    assert bk.Recommender.load(FIXTURES / "recommender-1.parquet").recommend(["a"], 1).rows() == [
        (0, 1, "b", 2 / 3, ["a"])
    ]


def test_files_of_format_version_two_open():
    """The fixtures come from the example orders, which were repeated three times for the model."""
    orders = bk.read_baskets(FIXTURES.parents[1] / "examples/orders.csv")
    [rule] = bk.load(FIXTURES / "discoveries-2.parquet").head(1)
    assert (rule["antecedent"], rule["consequent"], rule["count"]) == (["pitta"], ["hummus"], 79)
    model = bk.Recommender.load(FIXTURES / "recommender-2.parquet")
    suggestions = model.recommend(["gin"], 2, history=orders, customer="C1002")
    assert suggestions["item"].to_list() == ["tonic water", "limes"]
    assert suggestions["score"].to_list() == pytest.approx([0.2633, 0.1446], abs=1e-4)


def test_truncation_or_bit_flip_at_any_offset_is_detected(special_label_rules, tmp_path):
    special_label_rules.write(path := tmp_path / "out.parquet")
    content = path.read_bytes()
    for offset in range(0, len(content), 97):
        for damaged in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(bk.InputError) as error:
                bk.load(path)
            assert error.value.code == ErrorCode.DAMAGED_FILE


def test_newer_format_version_raises(special_label_rules, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stored, "FORMAT_VERSION", stored.FORMAT_VERSION + 1)
        special_label_rules.write(tmp_path / "out.parquet")
    with pytest.raises(bk.InputError) as error:
        bk.load(tmp_path / "out.parquet")
    assert error.value.code == ErrorCode.UNSUPPORTED_VERSION


def test_load_rejects_a_recommender():
    with pytest.raises(bk.InputError, match=r"Recommender\.load") as error:
        bk.load(FIXTURES / "recommender-2.parquet")
    assert error.value.code == ErrorCode.WRONG_CONTENT
