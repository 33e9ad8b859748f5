"""The same mining job in basketry and in each peer library.

Each `prepare_` function takes a `MiningCase`. It returns the job to time, and a function that reduces
the job's result to a digest, by which the results are compared.
"""

import zlib
from dataclasses import dataclass
from functools import cache

from benchmarks.datasets import load_dataset


@dataclass(frozen=True)
class MiningCase:
    dataset: str
    min_count: int
    min_confidence: float | None = None
    """If given, the job is to mine rules with one consequent item."""
    kind: str = "all"
    algorithm: str = "auto"
    from_lists: bool = False

    def __str__(self):
        rules = "" if self.min_confidence is None else f", rules at {self.min_confidence}"
        kind = "" if self.kind == "all" else f", {self.kind}"
        return f"{self.dataset} {self.min_count}{rules}{kind}"

    def make_list_reader(self):
        """Return a function that gives the baskets as lists. With `from_lists`, it reads only once."""
        source = load_dataset(self.dataset)
        return cache(source.read_lists) if self.from_lists else source.read_lists


@cache
def _hash_label(label):
    return zlib.crc32(str(label).strip().encode())


def compute_digest(rows):
    """Return the number and an order-independent checksum of (antecedent, consequent, count) rows.

    An itemset is a row with an empty consequent. Single items are skipped, because pyfim omits one that
    is in every basket.
    """
    n_rows = checksum = 0
    for antecedent, consequent, count in rows:
        if len(antecedent) + len(consequent) > 1:
            n_rows += 1
            row_hash = sum(map(_hash_label, antecedent)) + 3 * sum(map(_hash_label, consequent))
            checksum += count * row_hash**2
    return n_rows, checksum


def prepare_basketry(case):
    import basketry as bk

    source, read_lists = load_dataset(case.dataset), case.make_list_reader()
    options = {"min_count": case.min_count, "kind": case.kind, "algorithm": case.algorithm}

    def run_job():
        baskets = (
            read_lists() if case.from_lists else bk.read_baskets(source.path, **source.options)
        )
        if case.min_confidence is None:
            return bk.frequent_itemsets(baskets, **options).to_polars()
        return bk.association_rules(
            baskets, min_confidence=case.min_confidence, max_consequent_size=1, **options
        ).to_polars()

    def iter_rows(frame):
        if case.min_confidence is None:
            return (
                (items, (), count) for items, count in frame.select("items", "count").iter_rows()
            )
        return frame.select("antecedent", "consequent", "count").iter_rows()

    return run_job, lambda frame: compute_digest(iter_rows(frame))


def prepare_pyfim(case, algorithm):
    import fim

    mine, read_lists = getattr(fim, algorithm), case.make_list_reader()
    if case.min_confidence is None:
        target = {"all": "s", "closed": "c", "maximal": "m", "generators": "g"}[case.kind]
        return (
            lambda: mine(read_lists(), target, -case.min_count, report="a"),
            lambda result: compute_digest((items, (), count) for items, count in result),
        )

    def run_job():
        return mine(
            read_lists(),
            "r",
            -case.min_count,
            100 * case.min_confidence,
            zmin=2,
            report="abhscl",
            mode="o",
        )

    return run_job, lambda result: compute_digest((rule[1], rule[:1], rule[2]) for rule in result)


def prepare_rusket(case, algorithm):
    import rusket

    return _prepare_frame_miner(
        case, rusket.from_transactions, getattr(rusket, algorithm), rusket.association_rules
    )


def prepare_mlxtend(case):
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    def encode_baskets(baskets):
        encoder = TransactionEncoder().fit(baskets)
        return pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)

    return _prepare_frame_miner(case, encode_baskets, fpgrowth, association_rules)


def _prepare_frame_miner(case, encode, mine, generate_rules):
    """Prepare a job for a library with mlxtend's interface.

    These libraries lose results that equal a threshold, so they get slightly lower thresholds.
    """
    read_lists = case.make_list_reader()

    def run_job():
        baskets = read_lists()
        result = mine(
            encode(baskets), min_support=(case.min_count - 0.5) / len(baskets), use_colnames=True
        )
        if case.min_confidence is not None:
            result = generate_rules(
                result, len(baskets), metric="confidence", min_threshold=case.min_confidence - 1e-12
            )
        return result, len(baskets)

    def summarize_result(output):
        result, n_baskets = output
        counts = [round(support * n_baskets) for support in result["support"]]
        if case.min_confidence is None:
            return compute_digest(
                (items, (), n) for items, n in zip(result["itemsets"], counts, strict=True)
            )
        rules = zip(result["antecedents"], result["consequents"], counts, strict=True)
        return compute_digest(rule for rule in rules if len(rule[1]) == 1)

    return run_job, summarize_result


def prepare_efficient_apriori(case):
    from efficient_apriori import generate_rules_apriori, itemsets_from_transactions

    read_lists = case.make_list_reader()

    def run_job():
        baskets = read_lists()
        levels, n_baskets = itemsets_from_transactions(
            baskets, (case.min_count - 0.5) / len(baskets), max_length=99
        )
        return (
            levels
            if case.min_confidence is None
            else list(generate_rules_apriori(levels, case.min_confidence, n_baskets))
        )

    def summarize_result(result):
        if case.min_confidence is None:
            return compute_digest(
                (items, (), n) for level in result.values() for items, n in level.items()
            )
        return compute_digest(
            (rule.lhs, rule.rhs, rule.count_full) for rule in result if len(rule.rhs) == 1
        )

    return run_job, summarize_result
