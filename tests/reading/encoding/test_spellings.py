import basketry as bk


def test_spellings_merge_under_the_most_frequent_but_codes_stay_distinct(write_file):
    path = write_file("whole milk,85123A\nWhole  Milk,85123a,cafe\u0301\n whole milk ,café\nx\n")
    baskets = bk.read_baskets(path)
    assert baskets.items == ["85123A", "85123a", "café", "whole milk", "x"]
    assert '"85123A", "85123a"' in str(baskets.summary)
    assert "Whole  Milk" in bk.read_baskets(path, merge_labels=False).items
    assert bk.read_baskets([["Tea", "tea", " tea"]]).items == [" tea", "Tea", "tea"]


def test_character_width_and_trailing_period_are_ignored(write_file):
    to_full_width = {code: code + 0xFEE0 for code in range(33, 127)}
    text = f"tea,A1\ntea.,A1\n{'tea,A1'.translate(to_full_width).replace(chr(0xFF0C), ',')}\ntea,1.,1\n"
    assert bk.read_baskets(write_file(text), layout="lists").items == ["1", "1.", "A1", "tea"]


def test_only_width_is_folded_in_a_label_with_a_wide_character(write_file):
    labels = ["m2\uff08x\uff09", "m\N{SUPERSCRIPT TWO}\uff08x\uff09"]
    assert bk.read_baskets(write_file(",".join(labels) + "\n"), layout="lists").items == labels
