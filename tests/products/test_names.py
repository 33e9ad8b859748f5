import polars as pl
import pytest

from basketry.core.catalogue import Catalogue
from basketry.products.names import NameMatcher

VARIANT_PAIRS = [
    ("lemon sorbet", "mango sorbet"),
    ("tea", "green tea"),
    ("Pizza Salami", "Pizza Funghi"),
    ("ALARM CLOCK BAKELIKE GREEN", "ALARM CLOCK BAKELIKE RED"),
    ("FELTCRAFT BUTTERFLY HEARTS", "PINK FELT CRAFT BOX"),
    ("YOGURT (1001)", "YOGURT (2002)"),
    ("Trowel - Small", "Trowel - Large"),
    ("Apron - Striped", "Apron - Dotted"),
    ("Cap - S", "Cap - M"),
    ("small vase", "vase large"),
]
CROSS_PAIRS = [
    ("pasta", "pasta sauce"),
    ("coffee", "coffee filters"),
    ("hot dogs", "hot dog buns"),
    ("taco shells", "taco seasoning"),
    ("ice cream", "cream cheese"),
    ("ONIONS YELLOW (BULK&BAG)", "POTATOES RUSSET (BULK&BAG)"),
    ("RED METAL BEACH SPADE", "RED TIN SEASIDE BUCKET"),
    ("gin", "tonic water"),
    ("84997A", "84997B"),
    ("SKU-0042", "SKU-0043"),
    ("dairy products", "paper products"),
    ("garden hose", "garden gloves"),
    ("chicken bowl", "chicken burrito"),
]
LABELS = [
    *dict.fromkeys(label for pair in VARIANT_PAIRS + CROSS_PAIRS for label in pair),
    "Pizza Tonno",
    "garden fork",
    "chicken salad",
    "steak bowl",
]


@pytest.mark.parametrize("pair", VARIANT_PAIRS + CROSS_PAIRS)
def test_variants_are_detected_from_names_and_skus(pair):
    keys = [label.removeprefix("YOGURT (").removesuffix(")") for label in LABELS]
    matcher = NameMatcher(Catalogue.from_frame(pl.DataFrame({"label": LABELS, "key": keys})))
    first, second = map(LABELS.index, pair)
    assert (
        matcher.is_variant_pair(first, second)
        == matcher.is_variant_pair(second, first)
        == (pair in VARIANT_PAIRS)
    )


def test_sku_suffix_indicates_variants_of_named_items():
    items = pl.DataFrame({"label": ["teddy", "rabbit"], "key": ["84997A", "84997B"]})
    assert NameMatcher(Catalogue.from_frame(items)).is_variant_pair(0, 1)


def test_word_in_most_names_does_not_indicate_variants():
    labels = [f"article {number}" for number in range(8)]
    matcher = NameMatcher(Catalogue.from_frame(pl.DataFrame({"label": labels})))
    assert not matcher.is_variant_pair(0, 1)
