import pickle

import polars as pl
import pytest

import basketry as bk
from basketry.core.units import UnitNoun, format_unit_count, substitute_unit
from basketry.errors import Message, Options

NOTE = Message(
    UnitNoun.CAPITALIZED_PLURAL,
    " of baskets.csv: ",
    format_unit_count(1),
    " of ",
    format_unit_count(1200),
    ". ",
    Options(basket="basket"),
)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (None, 'Baskets of baskets.csv: 1 basket of 1,200 baskets. basket="basket"'),
        ("text", 'Texts of baskets.csv: 1 text of 1,200 texts. basket="basket"'),
    ],
)
def test_only_placeholders_are_substituted(unit, expected):
    for note in (NOTE, pickle.loads(pickle.dumps(NOTE))):
        message = substitute_unit(note, unit)
        assert (message, message.options) == (expected, ["basket"])


def test_result_notes_substitute_the_unit():
    itemsets = bk.frequent_itemsets(bk.read_baskets(["sore arm"], layout="text"), min_count=1)
    context = itemsets._context.with_note("changed", format_unit_count(2))
    assert itemsets._with_context(context).notes[-1] == "2 texts"


@pytest.mark.parametrize("layout", ["text", "table"])
def test_notes_on_texts_and_rows_do_not_mention_baskets(layout):
    texts = [f"{'sore arm' if n % 2 else 'mild flu'} {'today ' * (n % 3)}w{n}" for n in range(200)]
    table = pl.DataFrame({"symptom": ["sore", "flu"] * 100, "site": ["arm", "head"] * 100})
    baskets = bk.read_baskets(texts if layout == "text" else table, layout=layout)
    notes = [*bk.frequent_itemsets(baskets).notes, *bk.discover_rules(baskets).notes]
    assert [note for note in notes if "basket" in note.lower()] == []
