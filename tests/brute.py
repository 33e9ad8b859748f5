"""Brute-force oracles, which share no code with the package, and generators of test baskets."""

from fractions import Fraction
from itertools import combinations


def parse_baskets(text):
    """Parse `ab*7, c` as seven baskets {a, b} and one basket {c}."""
    parts = (part.strip().partition("*") for part in text.split(","))
    return [list(letters) for letters, _, repeats in parts for _ in range(int(repeats or 1))]


def count_frequent_itemsets(baskets, min_count):
    """Return a dict from each itemset in at least `min_count` baskets to its count."""
    item_bitsets = {}
    for index, basket in enumerate(baskets):
        for item in set(basket):
            item_bitsets[item] = item_bitsets.get(item, 0) | 1 << index
    counts = {}

    def extend_itemset(itemset, bitset, items):
        for index, item in enumerate(items):
            intersection = bitset & item_bitsets[item]
            if (count := intersection.bit_count()) >= min_count:
                counts[itemset | {item}] = count
                extend_itemset(itemset | {item}, intersection, items[index + 1 :])

    extend_itemset(frozenset(), (1 << len(baskets)) - 1, sorted(item_bitsets))
    return counts


def filter_by_kind(frequent, kind, n_baskets):
    """Keep the itemsets of `kind`, given the result of `count_frequent_itemsets`."""
    counts, rejected = {frozenset(): n_baskets, **frequent}, set()
    for itemset, count in frequent.items():
        for subset in (itemset - {item} for item in itemset):
            if kind == "maximal" or (kind == "closed" and counts[subset] == count):
                rejected.add(subset)
            if kind == "generators" and counts[subset] == count:
                rejected.add(itemset)
    return {itemset: count for itemset, count in frequent.items() if itemset not in rejected}


def find_itemsets(
    baskets, min_count, kind="all", min_size=1, max_size=99, containing=(), excluding=(), top=None
):
    """Return (itemset, count) pairs in result order."""
    counts = filter_by_kind(count_frequent_itemsets(baskets, min_count), kind, len(baskets))
    matches = [
        (itemset, count)
        for itemset, count in counts.items()
        if min_size <= len(itemset) <= max_size
        and set(containing) <= itemset
        and itemset.isdisjoint(excluding)
    ]
    return sorted(matches, key=lambda pair: (-pair[1], len(pair[0]), sorted(pair[0])))[:top]


def find_rules(
    baskets,
    min_count,
    min_confidence,
    min_lift=0,
    max_consequent_size=99,
    antecedent=None,
    consequent=None,
    top=None,
    **options,
):
    """Return (antecedent, consequent, count, antecedent count, consequent count) by descending lift."""
    counts, rules = count_frequent_itemsets(baskets, min_count), []
    min_confidence, min_lift = Fraction(str(min_confidence)), Fraction(str(min_lift))
    for itemset, count in find_itemsets(baskets, min_count, **options):
        for size in range(1, min(len(itemset) - 1, max_consequent_size) + 1):
            for rhs in map(frozenset, combinations(sorted(itemset), size)):
                lhs = itemset - rhs
                confidence = Fraction(count, counts[lhs])
                lift = Fraction(count * len(baskets), counts[lhs] * counts[rhs])
                is_allowed = lhs <= set(antecedent or lhs) and rhs <= set(consequent or rhs)
                if is_allowed and confidence >= min_confidence and lift >= min_lift:
                    rule = sorted(lhs), sorted(rhs), count, counts[lhs], counts[rhs]
                    rules.append((lift, rule))
    return [rule for _, rule in sorted(rules, key=lambda pair: -pair[0])][:top]


def to_rule_rows(rules):
    """Convert a `Rules` result to the tuples that `find_rules` returns."""
    return (
        rules.to_polars()
        .select("antecedent", "consequent", "count", "antecedent_count", "consequent_count")
        .rows()
    )


def generate_baskets(rng, n_baskets, n_items, density):
    """Return `n_baskets` random baskets, plus a quarter as many duplicates.

    Item probabilities vary around `density`. Items 0 and 1 each imply the extra item `n_items`.
    """
    probabilities = [min(1, density * rng.uniform(0.3, 1.7)) for _ in range(n_items)]
    baskets = [
        [item for item in range(n_items) if rng.random() < probabilities[item]]
        for _ in range(n_baskets)
    ]
    baskets = [[*basket, n_items] if 0 in basket or 1 in basket else basket for basket in baskets]
    return baskets + rng.choices(baskets, k=n_baskets // 4)
