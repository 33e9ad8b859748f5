"""Split text into normalized words, and normalize stop words and synonyms in the same way."""

import html
from collections.abc import Iterable, Mapping
from importlib.resources import files

import polars as pl

from basketry.core import normalization
from basketry.core.catalogue import to_label_list
from basketry.errors import OptionError, Options, quote_names
from basketry.reading.options import Synonyms

_LINK = (
    r"https?:\S*|\bhttps?\b|\bht{0,2}p?s?\.\.\.$|\bwww\.\S+|\b[a-z0-9.-]+\.[a-z]{2,}/\S*"
    r"|^[^\w@#]*[a-z0-9._+-]*[a-z0-9]@[a-z0-9.-]+\.[a-z]{2,}"  # an email address
    r"|^[^\w@#]*(?:[a-z0-9-]+\.)+(?:com|org|gov|edu)\b(?:/\S*)?"  # a domain name
)
_WORD = r"(?:\p{L}\.){2,}|\d+(?:[.,]\d+)+|(?:\B[#@])?[\p{L}\p{N}_]\w*(?:['-]\w+)*"
_APOSTROPHES = ["\N{RIGHT SINGLE QUOTATION MARK}", "\N{MODIFIER LETTER APOSTROPHE}"]


def extract_words(texts: pl.Series, merge_hashtags: bool) -> pl.Series:
    """Return a list column with the case-folded words of each of `texts`, without links and "'s"."""
    escaped = texts.str.contains(r"&#?\w").arg_true()
    if len(escaped):  # unescape twice, because feeds often escape HTML entities again
        decoded = [html.unescape(html.unescape(text)) for text in texts[escaped]]
        texts = texts.clone().scatter(escaped, decoded)
    text = _normalize_text(pl.first()).str.replace_all(_LINK, " ").str.replace_all(r"'s\b", "")
    words = text.str.extract_all(_WORD)
    if merge_hashtags:
        words = words.list.eval(pl.element().str.strip_prefix("#"))
    return texts.to_frame().lazy().select(words).collect().to_series()


def resolve_stop_words(stop_words: str | Iterable[str] | None) -> list[str]:
    """Return the normalized words of the option `stop_words`, and always the retweet marker "rt"."""
    if stop_words is None or stop_words == "english":
        resource = files("basketry.reading.layouts").joinpath("english_stop_words.txt")
        stop_words = resource.read_text("utf-8").split()
    elif stop_words == "none":
        stop_words = []
    elif isinstance(stop_words, str):
        raise OptionError(
            Options(stop_words=stop_words), ' is invalid. Use "english", "none" or a list of words.'
        )
    words = pl.Series([*stop_words, "rt"], dtype=pl.String).to_frame()
    return words.select(_normalize_text(pl.first().str.strip_chars())).to_series().to_list()


def resolve_synonyms(synonyms: Synonyms | None, merge_hashtags: bool) -> list[list[str]]:
    """Return the option `synonyms` as groups of words, normalized by `extract_words`."""
    pairs = (
        synonyms.items()
        if isinstance(synonyms, Mapping)
        else ((group, ()) for group in synonyms or ())
    )
    groups = []
    for pair in pairs:
        entries = [str(word) for part in pair for word in to_label_list("synonyms", part)]
        word_lists = extract_words(pl.Series(entries, dtype=pl.String), merge_hashtags).to_list()
        if len(word_lists) < 2 or any(len(words) != 1 for words in word_lists):
            raise OptionError(
                Options(synonyms=...),
                f" must have groups of two or more single words, got {quote_names(entries)}.",
            )
        groups.append([word for (word,) in word_lists])
    return groups


def _normalize_text(text: pl.Expr) -> pl.Expr:
    """Apply NFKC and case folding, and replace typographic apostrophes by the ASCII one."""
    return normalization.normalize_case(text.str.normalize("NFKC")).str.replace_many(
        _APOSTROPHES, ["'"] * 2
    )
