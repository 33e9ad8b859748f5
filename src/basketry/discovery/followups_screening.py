"""Count all ordered pairs of items, and select those that could be significant follow-ups."""

import math

import numpy as np
lazy from scipy.sparse import csr_array

from basketry.core.arrays import compute_offsets, concatenate_ranges, split_by_weight
from basketry.discovery.followups_visits import Visits, Windows
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import compute_half_deviance
from basketry.statistics.safe_division import divide_arrays

MIN_CUSTOMERS = 5
"""The minimum number of customers of a tested item, and of events behind a follow-up."""
_MAX_HISTORY_STRATA, _MIN_STRATUM_SIZE = 6, 500
"""In smaller strata, the events of a pair would inflate its own expected count."""
_MIN_DEVIANCE_FRACTION = 0.25
"""A candidate has this fraction of the half deviance that significance takes, which is about -ln(p)."""
_MIN_RATIO = 1.1
"""A candidate has this ratio of observed to expected events."""
_CHUNK_SIZE = 2_000_000
"""The approximate number of exposed visits and of pairs in one task."""


def select_candidates(
    visits: Visits, windows: Windows, antecedents: IntArray, is_consequent: BoolArray, level: float
) -> Int64Array:
    """Return the pairs whose p-value could reach `level`, as two rows: antecedents and consequents.

    The observed counts are exact. The expected counts assume that an item has a constant share of the
    events in a stratum of time and history length, so they need no risk sets.
    """
    is_return, first_purchases = visits.mask_return_visits(), visits.first_purchases
    item_count, event_visits = len(first_purchases), first_purchases.codes
    new_item_counts = np.bincount(event_visits, minlength=len(visits)).astype(np.float64)
    strata = _stratify_visits(visits, new_item_counts)
    event_counts = new_item_counts * is_return
    shape = len(visits), int(strata.max()) + 1
    stratum_events = csr_array((event_counts, (np.arange(len(visits)), strata)), shape)

    items = first_purchases.get_row_indices()
    is_event = is_return[event_visits] & is_consequent[items]
    cells = event_visits[is_event], items[is_event].astype(np.int32)
    events = csr_array((np.ones(len(cells[0]), np.float32), cells), (len(visits), item_count))
    item_events = np.bincount(strata[cells[0]] * item_count + cells[1], None, shape[1] * item_count)
    shares = divide_arrays(
        item_events.reshape(shape[1], -1), np.bincount(strata, event_counts, shape[1])[:, None]
    ).astype(np.float32)
    stratum_events = stratum_events.astype(np.float32)
    min_half_deviance = _MIN_DEVIANCE_FRACTION * -math.log(level)
    purchases = windows.purchases
    exposed_counts = purchases.sum_entries(windows.get_ranges(slice(None))[1]).astype(np.int64)

    def screen_chunk(rows: slice) -> Int64Array:
        chunk = antecedents[rows]
        entries = concatenate_ranges(purchases.offsets[chunk], purchases.sizes[chunk])
        exposed = concatenate_ranges(*windows.get_ranges(entries)).astype(np.int32)
        offsets = compute_offsets(exposed_counts[chunk]).astype(np.int32)
        exposures = csr_array(
            (np.ones(len(exposed), np.float32), exposed, offsets), (len(chunk), len(visits))
        )
        counts = (exposures @ events).tocoo()
        is_frequent = counts.data >= MIN_CUSTOMERS
        observed, pairs = counts.data[is_frequent], np.array(counts.coords)[:, is_frequent]
        columns, column_indices = np.unique(pairs[1], return_inverse=True)
        expected_matrix = (exposures @ stratum_events).toarray() @ shares[:, columns]
        expected = expected_matrix[pairs[0], column_indices]
        is_candidate = compute_half_deviance(observed, expected) >= min_half_deviance
        indices, consequents = pairs[:, is_candidate & (observed >= _MIN_RATIO * expected)]
        return np.array([chunk[indices], consequents], np.int64)

    chunks = split_by_weight(compute_offsets(exposed_counts[antecedents] + item_count), _CHUNK_SIZE)
    return np.hstack([np.empty((2, 0), np.int64), *parallel.map_tasks(screen_chunk, chunks)])


def _stratify_visits(visits: Visits, new_item_counts: FloatArray) -> Int64Array:
    """Cross quantiles of the number of items bought before with twice as many quantiles of time."""
    count = min(max(math.isqrt(len(visits) // (2 * _MIN_STRATUM_SIZE)), 1), _MAX_HISTORY_STRATA)
    history_strata = _split_into_quantiles(visits.sum_earlier_values(new_item_counts), count)
    return history_strata + count * _split_into_quantiles(visits.days, 2 * count)


def _split_into_quantiles(values: FloatArray | IntArray, stratum_count: int) -> Int64Array:
    """Return each value's stratum, among `stratum_count` of about equal size."""
    edges = np.quantile(values, np.arange(1, stratum_count) / stratum_count)
    return np.searchsorted(edges, values)
