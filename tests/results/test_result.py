import pickle

import pytest

import basketry as bk

STREAMING_OPTIONS = {"min_count": 1, "max_results": None, "ordered": False}


def test_pandas_frame_has_lists_of_labels():
    frame = bk.frequent_itemsets([["a", "b"]], 1).to_pandas()
    assert (frame["items"].tolist(), frame["count"].dtype) == ([["a"], ["b"], ["a", "b"]], "int64")


@pytest.mark.parametrize("kind", ["all", "closed"])
@pytest.mark.parametrize("mine", [bk.frequent_itemsets, bk.association_rules])
def test_streamed_result_can_be_pickled(mine, kind):
    result = mine([["a", "b", "c"], ["a", "b"]], kind=kind, **STREAMING_OPTIONS)
    assert pickle.loads(pickle.dumps(result)).to_polars().equals(result.to_polars())


def test_settings_record_every_filter_and_the_smallest_head():
    result = bk.frequent_itemsets([["a", "b", "c"], ["a", "b"]], min_count=1)
    assert (
        result.filter("size > 1").filter("count > 1").settings["where"]
        == "(size > 1) and (count > 1)"
    )
    assert result.head(2).head(5).settings["top"] == 2


@pytest.mark.parametrize("options", [{"min_count": 1}, STREAMING_OPTIONS])
@pytest.mark.parametrize("mine", [bk.frequent_itemsets, bk.association_rules])
def test_derived_results_leave_the_original_unchanged(mine, options):
    baskets = [["a", "b", "c"], ["a", "b"]]
    result = mine(baskets, **options)
    frame, notes = result.to_polars(), result.notes
    with_examples = result.with_examples(baskets)
    annotated = with_examples._with_context(result._context.with_note("changed", "A note."))
    assert result.to_polars(codes=True).width > frame.width
    assert (type(annotated), annotated.notes) == (type(result), [*notes, "A note."])
    assert annotated.to_polars().equals(with_examples.to_polars())
    assert (result.notes, with_examples.notes) == (notes, notes)
    assert result.to_polars().equals(frame)
