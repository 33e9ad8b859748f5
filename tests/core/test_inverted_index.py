import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists

ITEM_SETS = st.lists(st.sets(st.integers(0, 5), max_size=5), max_size=12)


def to_item_lists(sets):
    codes = np.array([code for items in sets for code in sorted(items)], np.int32)
    return ItemLists.from_sizes(np.array(list(map(len, sets)), np.int64), codes)


@given(ITEM_SETS, ITEM_SETS)
def test_find_baskets_returns_the_supersets_of_each_itemset(baskets, itemsets):
    actual = InvertedIndex(to_item_lists(baskets), 6).find_baskets(to_item_lists(itemsets))
    assert [actual.get_row(row).tolist() for row in range(len(actual))] == [
        [i for i, basket in enumerate(baskets) if basket >= items] for items in itemsets
    ]


def test_find_baskets_with_a_custom_order_and_items_without_bitsets(execution_mode):
    rng = np.random.default_rng(0)
    baskets = [set(rng.zipf(1.2, 3) % 400) for _ in range(700)]
    order, itemsets = rng.permutation(700)[:650], baskets[:100]
    index = InvertedIndex(to_item_lists(baskets), 400, order)
    assert (index.postings.bitset_offsets < 0).sum() > 100
    actual = index.find_baskets(to_item_lists([*itemsets, set()]))
    assert [actual.get_row(row).tolist() for row in range(len(actual))] == [
        [i for i, basket in enumerate(order) if baskets[basket] >= items]
        for items in [*itemsets, set()]
    ]
