import random
from collections import Counter, defaultdict

import pytest

import basketry as bk
from tests import brute


def rank_by_brute_force(model, training, cart, n, exclude, combine):
    """Return the top `n` (item, score) pairs. `combine` reduces an item's rule weights to a score."""
    weights, counts = defaultdict(list), Counter(item for row in training for item in set(row))
    for antecedent, item, weight in model.to_polars().sort("antecedent").rows():
        if set(antecedent) <= set(cart):
            weights[item].append(weight)
    scores = {
        item: max(combine(weights[item] or [0]), 0)
        for item in counts
        if item not in {*cart, *exclude}
    }
    return sorted(scores.items(), key=lambda pair: (-pair[1], -counts[pair[0]], pair[0]))[:n]


@pytest.mark.parametrize("seed", range(8))
def test_ranking_matches_brute_force(seed, execution_mode, monkeypatch):
    monkeypatch.setattr("basketry.recommending.rule_weights.MAX_DENSE_ITEMS", 6 + seed)
    rng = random.Random(seed)
    training = brute.generate_baskets(rng, 60, 10, 0.35)
    carts = brute.generate_baskets(rng, 100 if seed % 2 else 10, 12, 0.25)
    rule_model = bk.Recommender.from_rules(
        bk.association_rules(training, min_count=3, min_confidence=0.4)
    )
    for model, combine in ((bk.Recommender.fit(training), sum), (rule_model, max)):
        n, exclude = rng.choice([1, 4, 50]), [rng.randrange(10), 77]
        suggestions, rules = model.recommend(carts, n, exclude=exclude), model.to_polars().rows()
        for cart_index, cart in enumerate(carts):
            rows = suggestions.filter(cart=cart_index)
            expected = rank_by_brute_force(model, training, cart, n, exclude, combine)
            assert rows["item"].to_list() == [item for item, _ in expected]
            assert rows["score"].to_list() == pytest.approx([score for _, score in expected])
            for _, _, item, score, because in rows.rows():
                assert set(because) <= set(cart)
                assert bool(because) == (score > 0)
                assert combine is sum or not because or (because, item, score) in rules
