"""Market basket analysis: exact, fast frequent itemsets and association rules.

`read_baskets` reads a file, a frame or lists. `discover_rules` finds the statistically significant
rules, and `companions` and `substitutes` analyze one product. `association_rules` and
`frequent_itemsets` list everything that meets the given thresholds, and `Recommender` suggests
items. In the examples of each docstring, `bk` is this package and paths are relative to the
repository root.

Example:
    >>> import basketry as bk
    >>> len(bk.association_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2))
    2
"""

from basketry.core.version import __version__ as __version__
from basketry.errors import BasketryError, InputError, OptionError, OutputError, TooManyResults
lazy from basketry.api.discovery import compare_groups, discover_rules
lazy from basketry.api.explaining import explain
lazy from basketry.api.followups import discover_followups
lazy from basketry.api.itemsets import count_itemsets, frequent_itemsets
lazy from basketry.api.products import companions, substitutes
lazy from basketry.api.profiling import Profile, profile
lazy from basketry.api.reading import read_baskets
lazy from basketry.api.recommender.recommender import Recommender
lazy from basketry.api.rules import association_rules
lazy from basketry.api.sequences import mine_sequences
lazy from basketry.api.warm_up import warm_up
lazy from basketry.core.baskets import Baskets
lazy from basketry.core.summary import Summary
lazy from basketry.results.evaluation import Evaluation
lazy from basketry.results.explanation import Explanation
lazy from basketry.results.findings import Comparison, Findings
lazy from basketry.results.itemsets import Itemsets
lazy from basketry.results.loading import load
lazy from basketry.results.rules import Rules
lazy from basketry.results.sequences import Sequences

__all__ = [
    "BasketryError",
    "Baskets",
    "Comparison",
    "Evaluation",
    "Explanation",
    "Findings",
    "InputError",
    "Itemsets",
    "OptionError",
    "OutputError",
    "Profile",
    "Recommender",
    "Rules",
    "Sequences",
    "Summary",
    "TooManyResults",
    "association_rules",
    "companions",
    "compare_groups",
    "count_itemsets",
    "discover_followups",
    "discover_rules",
    "explain",
    "frequent_itemsets",
    "load",
    "mine_sequences",
    "profile",
    "read_baskets",
    "substitutes",
    "warm_up",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
