"""Every kind of search against brute force."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import combinations

import polars as pl
import pytest

import basketry as bk
from basketry.sequences import engine, search

pytestmark = pytest.mark.usefixtures("compiled")


def generate_sequences(rng, max_event_size):
    """Return sequences of (day, items) events over a small alphabet, so that items repeat."""
    alphabet = range(rng.randint(max_event_size, 5))
    return [
        [
            (day, sorted(rng.sample(alphabet, rng.randint(1, max_event_size))))
            for day in sorted(rng.sample(range(12), rng.randint(1, 7 - max_event_size)))
        ]
        for _ in range(rng.randint(1, 7))
    ]


def find_supporters(sequences, max_gap=None):
    """Map each pattern to the sequences that contain it, by enumerating every match."""
    supporters = defaultdict(set)
    for index, events in enumerate(sequences):
        stack = [((), None)]
        while stack:
            prefix, previous = stack.pop()
            for position in range(0 if previous is None else previous + 1, len(events)):
                day, items = events[position]
                if previous is not None and max_gap is not None:
                    is_duration = isinstance(max_gap, timedelta)
                    gap = (
                        timedelta(day - events[previous][0]) if is_duration else position - previous
                    )
                    if gap > max_gap:
                        break
                for size in range(1, len(items) + 1):
                    for subset in combinations(items, size):
                        supporters[*prefix, subset].add(index)
                        stack.append(((*prefix, subset), position))
    return supporters


def iter_deletions(pattern):
    for index, event in enumerate(pattern):
        for rest in combinations(event, len(event) - 1):
            yield (*pattern[:index], *([rest] if rest else []), *pattern[index + 1 :])


def mine_by_brute_force(
    sequences,
    min_count,
    max_gap=None,
    kind="all",
    min_size=1,
    max_size=99,
    containing=(),
    excluding=(),
    top=None,
):
    supporters = find_supporters(sequences, max_gap)
    non_closed = {
        shorter
        for pattern, indices in supporters.items()
        if kind == "closed"
        for shorter in iter_deletions(pattern)
        if supporters.get(shorter, set()) <= indices
    }
    rows = []
    for pattern, indices in supporters.items():
        items = [item for event in pattern for item in event]
        is_allowed = set(containing) <= set(items) and set(excluding).isdisjoint(items)
        if (
            len(indices) >= min_count
            and min_size <= len(items) <= max_size
            and is_allowed
            and pattern not in non_closed
        ):
            tokens = [(item, item == event[0]) for event in pattern for item in event]
            rows.append((-len(indices), len(items), tokens, pattern))
    return [(pattern, -count) for count, _, _, pattern in sorted(rows)][:top]


def to_source(sequences, max_gap):
    if not isinstance(max_gap, timedelta):
        return [[items for _, items in events] for events in sequences]
    rows = [
        (f"case {index}", item, datetime(2024, 1, 1) + timedelta(day))
        for index, events in enumerate(sequences)
        for day, items in events
        for item in items
    ]
    return pl.DataFrame(rows[::-1], schema=["case", "activity", "time"], orient="row")


def choose_constraints(rng, sequences):
    items = sorted({item for events in sequences for _, event in events for item in event})
    rng.shuffle(items)
    options = {
        "min_size": 2,
        "max_size": rng.randint(2, 4),
        "containing": items[:1],
        "excluding": items[1:2],
        "top": rng.randint(1, 12),
    }
    return {name: value for name, value in options.items() if rng.random() < 0.25 and value}


@pytest.mark.parametrize("kind", ["all", "closed"])
@pytest.mark.parametrize("max_gap", [None, 1, 2, timedelta(3)])
@pytest.mark.parametrize("max_event_size", [1, 2, 3])
def test_patterns_and_their_order_equal_brute_force(max_event_size, max_gap, kind):
    for seed in range(8 if isinstance(max_gap, timedelta) else 20):
        rng = random.Random(f"{seed} {max_event_size} {max_gap} {kind}")
        sequences = generate_sequences(rng, max_event_size)
        options = {
            "min_count": rng.randint(1, 3),
            "max_gap": max_gap,
            "kind": kind,
            **choose_constraints(rng, sequences),
        }
        result = bk.mine_sequences(to_source(sequences, max_gap), **options)
        assert list(result) == mine_by_brute_force(sequences, **options), (sequences, options)


@pytest.mark.parametrize("kind", ["all", "closed"])
@pytest.mark.parametrize("max_event_size", [1, 2])
def test_interpreted_kernels_equal_brute_force(max_event_size, kind, execution_mode):
    for seed in range(3):
        sequences = generate_sequences(random.Random(seed), max_event_size)
        result = bk.mine_sequences(to_source(sequences, None), min_count=2, kind=kind)
        assert list(result) == mine_by_brute_force(sequences, 2, kind=kind)


@pytest.mark.parametrize(
    ("item_count", "sequence_count", "min_count"), [(3, 700, 30), (150, 1500, 2), (400, 300, 1)]
)
@pytest.mark.parametrize("threads", [1, 5])
def test_wide_frames_stripes_and_pauses_equal_brute_force(
    item_count, sequence_count, min_count, threads, monkeypatch
):
    monkeypatch.setattr(engine, "_RECORD_CAPACITY", 500)
    rng = random.Random(item_count)
    sequences = [
        list(enumerate([[0], *([rng.randrange(item_count)] for _ in range(4))]))
        for _ in range(sequence_count)
    ]
    result = bk.mine_sequences(to_source(sequences, None), min_count=min_count, threads=threads)
    assert list(result) == mine_by_brute_force(sequences, min_count)


def test_closed_search_skips_the_subsequences_of_a_long_shared_sequence():
    events = [[index, 100 + index] for index in range(40)]
    assert list(bk.mine_sequences([events, events], min_count=2, kind="closed")) == [
        (tuple(map(tuple, events)), 2)
    ]


def test_top_breaks_very_many_ties_by_size():
    result = bk.mine_sequences([list(range(60))] * 2, top=61)
    assert list(result)[-2:] == [(((59,),), 2), (((0,), (1,)), 2)]


def test_limit_is_exact_and_its_remedy_fits():
    sequences = [list("abcd"), list("abc"), list("ab")]
    assert len(bk.mine_sequences(sequences, min_count=1, max_results=15)) == 15
    with pytest.raises(bk.TooManyResults) as raised:
        bk.mine_sequences(sequences, min_count=1, max_results=14)
    assert raised.value.min_count == 2


def test_estimate_refuses_only_a_search_far_above_the_limit(monkeypatch):
    monkeypatch.setattr(search, "STEPS_BEFORE_ESTIMATE", 1)
    with pytest.raises(bk.TooManyResults, match="estimate") as raised:
        bk.mine_sequences([list(range(60))] * 3, min_count=2)
    assert raised.value.min_count == 4
    assert (
        len(bk.mine_sequences([list(range(16))] * 3, min_count=2, max_results=1 << 16))
        == (1 << 16) - 1
    )


def test_interrupt_stops_every_thread(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        engine.progress,
        "report_progress",
        lambda stage, *_: stage.startswith("Found") and raise_interrupt(),
    )
    with pytest.raises(KeyboardInterrupt):
        bk.mine_sequences([list(range(80))] * 3, min_count=2, max_results=None, threads=2)


@pytest.mark.parametrize(
    ("name", "min_count", "expected_count"),
    [("SIGN", 73, 110_417), ("LEVIATHAN", 117, 33_387), ("BIBLE", 364, 23_340)],
)
def test_counts_equal_those_of_spmf(data, name, min_count, expected_count):
    assert (
        len(bk.mine_sequences(data / f"sequences/{name}.txt.gz", min_count=min_count))
        == expected_count
    )
