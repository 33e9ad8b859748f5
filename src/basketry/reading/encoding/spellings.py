"""Build a catalogue from distinct values: drop missing ones, merge equivalent spellings, and sort."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.core.catalogue import Catalogue
from basketry.errors import quote_names
from basketry.reading.encoding.encoder import EncodedColumn
from basketry.reading.options import ReadOptions
from basketry.reading.read_statistics import ReadStatistics
from basketry.runtime.array_types import Int32Array, Int64Array

_MAX_LABELS_FOR_PYTHON_CHECK = 200


class MergedLabels(NamedTuple):
    labels: pl.Series
    codes: Int32Array
    """For each input value, its index in `labels`, or -1 if it was dropped."""


def merge_spellings(
    values: pl.Series,
    counts: Int64Array,
    options: ReadOptions,
    statistics: ReadStatistics,
    *,
    from_file: bool,
) -> MergedLabels:
    """Drop the missing `values` and those whose `counts` are 0, and merge equivalent spellings.

    Spellings are merged under the most frequent one, and only if the source is a file and
    `options.merge_labels` is set. The merges are counted in `statistics`.
    """
    is_missing = values.cast(pl.String).is_in(options.missing_values).to_numpy()
    statistics.merged["missing values"] += counts[is_missing].sum()
    used = np.flatnonzero((counts > 0) & ~is_missing)
    labels, codes = values[used], np.full(len(values), -1, np.int32)
    codes[used] = np.arange(len(used))
    if not (from_file and options.merge_labels) or _can_skip_merging(labels):
        return MergedLabels(labels, codes)
    folded_labels, label_keys = normalization.compute_label_keys(labels)
    if folded_labels.n_unique() == len(folded_labels):
        return MergedLabels(labels, codes)
    representatives, similar_labels = _find_representatives(
        labels, counts[used], folded_labels, label_keys
    )
    is_kept = representatives == np.arange(len(labels))
    codes[used] = (np.cumsum(is_kept) - 1)[representatives]
    statistics.merged["other spellings of a label"] += int(np.count_nonzero(~is_kept))
    if similar_labels and not options.has("label"):  # labels decide whether such codes merge
        statistics.warnings.append(
            f"{len(similar_labels):,} codes differ from another only in case or spacing, and stay "
            f"distinct: {quote_names(similar_labels[:4])}."
        )
    return MergedLabels(labels.filter(is_kept), codes)


def _can_skip_merging(labels: pl.Series) -> bool:
    """Return True if a cheap check proves that no two `labels` are equal after folding."""
    if labels.dtype == pl.String and len(labels) <= _MAX_LABELS_FOR_PYTHON_CHECK:
        return len(set(map(normalization.to_coarse_key, labels.to_list()))) == len(labels)
    return _parse_integer_labels(labels) is not None


def _find_representatives(
    labels: pl.Series, counts: Int64Array, folded_labels: pl.Series, label_keys: pl.Series
) -> tuple[Int64Array, list[str]]:
    """Return, for each label, the index of the most frequent label with the same key.

    Also return the representatives that share a folded form but not a key, such as the product
    codes "85123A" and "85123a".
    """
    indices = folded_labels.is_duplicated().arg_true()
    texts = (column.gather(indices).to_list() for column in (labels, label_keys, folded_labels))
    negated_counts = (-counts[indices.to_numpy()]).tolist()
    by_frequency = sorted(zip(negated_counts, *texts, indices.to_list(), strict=True))
    representatives = np.arange(len(labels))
    by_folded_label: defaultdict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
    for _, label, key, folded_label, index in by_frequency:
        representatives[index], _ = by_folded_label[folded_label].setdefault(key, (index, label))
    similar_labels: list[str] = []
    for _, by_key in sorted(by_folded_label.items()):
        if len(by_key) > 1:
            similar_labels += sorted(label for _, label in by_key.values())
    return representatives, similar_labels


def build_catalogue(items: pl.DataFrame) -> tuple[Catalogue, Int32Array]:
    """Return a catalogue of `items` in natural order of `label`, and the item code of each row.

    The codes end with an extra -1, so that indexing them with -1 gives -1.
    """
    integers = _parse_integer_labels(items["label"])
    order = normalization.argsort_natural(items["label"] if integers is None else integers)
    codes = np.full(len(order) + 1, -1, np.int32)
    codes[order] = np.arange(len(order))
    return Catalogue.from_frame(items[order]), codes


def build_catalogue_from_values(
    values: pl.Series,
    counts: Int64Array,
    options: ReadOptions,
    statistics: ReadStatistics,
    *,
    from_file: bool,
) -> tuple[Catalogue, Int32Array]:
    """Return the catalogue of `values` after `merge_spellings`, and each value's item code or -1."""
    labels, label_indices = merge_spellings(
        values, counts, options, statistics, from_file=from_file
    )
    catalogue, codes = build_catalogue(labels.to_frame("label"))
    return catalogue, codes[label_indices]


def build_catalogue_from_column(
    column: EncodedColumn,
    counts: Int64Array,
    options: ReadOptions,
    statistics: ReadStatistics,
    *,
    from_file: bool,
) -> tuple[Catalogue, Int32Array]:
    """Return the catalogue of `column.values`, and each value's item code or -1.

    Canonical integers are already sorted and have one spelling, so they skip both steps.
    """
    if column.has_only_integers and options.missing is None and counts.all():
        codes = np.arange(len(counts), dtype=np.int32)
        return Catalogue.from_frame(column.values.to_frame("label")), codes
    return build_catalogue_from_values(
        column.values, counts, options, statistics, from_file=from_file
    )


def _parse_integer_labels(labels: pl.Series) -> pl.Series | None:
    """Return `labels` as integers if they are not text or are all canonical integers, else None."""
    if labels.dtype != pl.String:
        return labels
    integers = labels.cast(pl.UInt64, strict=False)
    is_canonical = not integers.null_count() and integers.cast(pl.String).equals(labels)
    return integers if is_canonical else None
