"""Layout "text": the words of one text are a basket.

Texts are first split at spaces into fragments. Fragments repeat often, so all other processing is
done once per distinct fragment.
"""

import numpy as np
import polars as pl

from basketry.core.arrow import flatten_lists
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.core.word_order import WordOrder, expand_fragments
from basketry.reading.encoding.cells import to_series
from basketry.reading.encoding.encoder import DictionaryEncoder
from basketry.reading.encoding.spellings import build_catalogue
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.layouts.word_forms import choose_most_frequent_forms, compute_word_keys
from basketry.reading.layouts.words import extract_words, resolve_stop_words, resolve_synonyms
from basketry.reading.tables import RowBatch
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array, IntArray


def read_text(reader: TableReader) -> BasketsBuilder:
    """Read a basket of words from each cell of the `text` column."""
    (column,) = reader.resolve_columns("text")
    encoder = DictionaryEncoder(reader.describe_column(column), normalizes_labels=False)

    def tokenize_batch(batch: RowBatch) -> tuple[Int64Array, IntArray]:
        """Return the fragment count of each text, and the tokens of all fragments."""
        texts = to_series(batch.columns[column]).cast(pl.String)
        texts = texts.str.replace_all(r"https?://\S*", " ")  # links seldom repeat
        sizes, values = flatten_lists(texts.str.split(" "))
        return sizes, encoder.tokenize(values)

    sizes, tokens = zip(*reader.map_basket_rows([column], tokenize_batch), strict=True)
    fragments = encoder.finish(tokens)
    n_words, words = flatten_lists(extract_words(fragments.values, reader.options.merge_hashtags))
    vocabulary = DictionaryEncoder("The words", normalizes_labels=False).encode(words)
    # The extra, empty list stands for a missing fragment.
    words_by_fragment = ItemLists.from_sizes(np.append(n_words, 0), vocabulary.to_codes()[0])
    fragment_codes = fragments.to_codes()
    catalogue, codes = _build_word_catalogue(
        reader, vocabulary.values, words_by_fragment, fragment_codes
    )
    items_by_fragment = words_by_fragment.recode(codes)

    def build_baskets(batch: tuple[Int64Array, Int32Array]) -> tuple[ItemLists, ItemLists]:
        """Return the fragments and the items of each text."""
        fragment_counts, batch_codes = batch
        rows = np.where(batch_codes < 0, len(items_by_fragment) - 1, batch_codes)
        texts = ItemLists.from_sizes(fragment_counts, rows)
        return texts, expand_fragments(texts, items_by_fragment).sort_unique()

    batches = parallel.map_tasks(build_baskets, zip(sizes, fragment_codes, strict=True))
    fragments_by_text, lists = map(ItemLists.concatenate, zip(*batches, strict=True))
    builder = reader.create_builder(lists, catalogue)
    builder.word_order = WordOrder(fragments_by_text, words_by_fragment, codes, catalogue.keys)
    if not reader.options.keep_duplicates:
        is_duplicate = _mask_duplicates(lists, builder.groups)
        builder.drop_masks["texts with the same words as an earlier one"] = is_duplicate
    return builder


def _build_word_catalogue(
    reader: TableReader,
    words: pl.Series,
    words_by_fragment: ItemLists,
    fragment_codes: list[Int32Array],
) -> tuple[Catalogue, IntArray]:
    """Return the catalogue of the distinct `words`, and each word's item code or -1 for a stop word.

    Forms of one word are merged under the most frequent, counted over the batches `fragment_codes`.
    """
    options = reader.options
    is_kept = ~words.is_in(resolve_stop_words(options.stop_words)).to_numpy()
    kept = words.filter(is_kept)
    items, rows = kept.to_frame("label"), np.arange(len(kept))
    if options.stem or options.synonyms is not None:
        language = "english" if options.stem is True else options.stem or None
        synonyms = resolve_synonyms(options.synonyms, options.merge_hashtags)
        keys = compute_word_keys(kept, language, synonyms)
        fragment_counts = sum(
            np.bincount(batch[batch >= 0], minlength=len(words_by_fragment))
            for batch in fragment_codes
        )
        weights = np.repeat(fragment_counts, words_by_fragment.sizes)
        word_counts = np.bincount(words_by_fragment.codes, weights, len(words))
        items, rows = choose_most_frequent_forms(kept, keys, word_counts[is_kept].astype(np.int64))
        reader.statistics.merged["other forms of a word"] += len(kept) - len(items)
    catalogue, code_by_row = build_catalogue(items)
    codes = np.full(len(words), -1)
    codes[is_kept] = code_by_row[rows]
    return catalogue, codes


def _mask_duplicates(lists: ItemLists, groups: pl.Series | None) -> BoolArray:
    """Mask each non-empty list that equals an earlier one of the same group.

    Only lists whose additive hashes collide are compared exactly.
    """
    n_items = int(lists.codes.max(initial=0)) + 1
    item_hashes = np.random.default_rng(0).integers(1 << 62, size=n_items)
    list_hashes = pl.Series(lists.sum_by_item(item_hashes))
    candidates = np.flatnonzero(list_hashes.is_duplicated().to_numpy() & (lists.sizes > 0))
    frame = pl.DataFrame({"words": lists.take(candidates).factorize_rows()})
    if groups is not None:
        frame = frame.with_columns(groups[candidates])
    is_duplicate = np.zeros(len(lists), np.bool_)
    is_duplicate[candidates] = ~frame.to_struct().is_first_distinct().to_numpy()
    return is_duplicate
