"""Translate a column name or a status value into concepts, with the words of `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate
from typing import NamedTuple

UNKNOWN = "unknown"
"""The concept of a word that the vocabulary lacks."""
REVERSAL_CONCEPTS = frozenset({"cancelled", "refunded", "refund"})
"""The concepts of a sale that was called off or paid back."""
_MAX_TEXT_LENGTH = 80

TRUE_WORDS = frozenset(
    {"true", "t", "yes", "y", "x", "✓", "✔", "wahr", "vrai", "ja", "oui", "si", "sí", "sì", "sim"}
    | {"ya", "tak", "evet", "да", "是", "はい"}
)
FALSE_WORDS = frozenset(
    {"false", "f", "no", "n", "-", "?", "", "falsch", "faux", "nein", "nee", "nej", "non", "não"}
    | {"tidak", "nie", "hay\u0131r", "нет", "否", "いいえ"}
)


class NamePattern(NamedTuple):
    """Matches a name that has a concept of each group in `required`, and else only `optional` ones.

    So "pack_qty" is no quantity, and "customer_age" is no customer: each has an unknown word.
    """

    required: str
    """Groups are separated by spaces, and the alternatives of a group by "|"."""
    optional: str = ""

    def is_match(self, concepts: frozenset[str]) -> bool:
        groups = [set(group.split("|")) for group in self.required.split()]
        allowed = set(self.optional.split()).union(*groups)
        return all(concepts & group for group in groups) and concepts <= allowed


@lru_cache(4096)
def parse_concepts(text: str) -> frozenset[str]:
    """Return the concepts of the words of `text`, without fillers and without a part in parentheses."""
    words = _split_words(re.sub(r"(?<=\S)\s*\([^()]*\)", "", text[:_MAX_TEXT_LENGTH]))
    joined, lexicon = "".join(words), _load_lexicon()
    word_ends = dict(
        zip(accumulate(map(len, words), initial=0), accumulate(map(len, words)), strict=False)
    )
    # The segmentation of each prefix of `joined` that has the fewest unknown letters, then pieces.
    best: dict[int, tuple[int, int, frozenset[str]]] = {0: (0, 0, frozenset())}
    for start in range(len(joined)):
        if start not in best:
            continue
        unknown_length, piece_count, concepts = best[start]
        word_end = min(end for end in word_ends.values() if end > start)
        for end in range(start + 1, len(joined) + 1):
            is_whole_words = start in word_ends and end in word_ends.values()
            concept = lexicon.get(piece := joined[start:end])
            # Inside a Latin word, a piece of one letter would let any word pass for a compound.
            is_compound_part = end <= word_end and (
                len(piece) > 1 or piece == "s" or not piece.isascii()
            )
            if concept and (is_whole_words or is_compound_part):
                option = (unknown_length, piece_count + 1, concepts | {concept})
            elif word_ends.get(start) == end:
                option = (unknown_length + len(piece), piece_count + 1, concepts | {UNKNOWN})
            else:
                continue
            if end not in best or option[:2] < best[end][:2]:
                best[end] = option
    return best[len(joined)][2] - {"filler"}


def _split_words(text: str) -> list[str]:
    """Split `text` at punctuation, digits, camel case and changes of script, and fold case and accents."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[\u0e00-\ud7ff])|(?<=[\u0e00-\ud7ff])(?=[A-Za-z])",
        " ",
        text,
    )
    decomposed = unicodedata.normalize("NFKD", spaced.casefold())
    plain = "".join(char for char in decomposed if not unicodedata.category(char).startswith("M"))
    return re.findall(r"[^\W\d_]+|\d+|#", plain)


@cache
def _load_lexicon() -> dict[str, str]:
    """Return the concept of each entry of `vocabulary.toml`, by its words without spaces."""
    concepts = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    return {
        "".join(_split_words(entry)): concept
        for concept, entries in concepts.items()
        for entry in entries.split(",")
    }
