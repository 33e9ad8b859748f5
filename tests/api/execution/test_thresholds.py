import basketry as bk


def test_default_threshold_is_applied_and_reported(orders):
    itemsets = bk.frequent_itemsets(orders)
    min_count = itemsets.settings["min_count"]
    assert itemsets.settings["min_count_chosen"]
    assert f"min_count={min_count}" in itemsets.notes[0]
    assert list(itemsets) == list(bk.frequent_itemsets(orders, min_count=min_count))
