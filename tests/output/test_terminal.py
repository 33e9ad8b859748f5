"""The text on a terminal is parsed back into cells and compared with the result's rows."""

import io
import re
import unicodedata
from contextlib import redirect_stdout
from functools import partial

import polars as pl
import pytest

import basketry as bk
from basketry.cli import outputs
from basketry.cli.options import OutputOptions
from basketry.output.sections import Drawing, Grid
from tests.helpers import SPECIAL_LABELS
from tests.output.displays import (
    LABELS,
    TRANSFORMS,
    assert_number_equal,
    assert_sentence_describes_row,
    build_result,
    read_orders,
    remove_whitespace,
    select_sentence_rows,
    transform_result,
)

WIDTHS = (60, 61, 67, 72, 80, 93, 100, 120, 151, 200)
ROW_COUNT = 6
IMPLIED_COLUMNS = {"size", "antecedent_count", "consequent_count"}
LABEL_COLUMNS = {"items", "antecedent", "consequent", "item", "companion", "cart", "customer"}


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def capture_terminal(monkeypatch):
    """Return a function that gives what `action` prints on a terminal of `width` columns."""
    monkeypatch.setenv("TERM", "xterm")

    def capture_output(action, width):
        monkeypatch.setenv("COLUMNS", str(width))
        with redirect_stdout(FakeTerminal()) as terminal:
            action()
        text = re.sub(r"\x1b\[[\d;]*m", "", terminal.getvalue())
        assert max(len(split_into_cells(line)) for line in text.splitlines()) <= width
        return text

    return capture_output


def split_into_cells(line):
    """Return one string per terminal cell. A wide character is followed by an empty string."""
    is_wide = (unicodedata.east_asian_width(character) in "WF" for character in line)
    return [cell for c, wide in zip(line, is_wide, strict=True) for cell in [c, *[""] * wide]]


def parse_blocks(text):
    """Return each printed table as a list of (header, body lines), one pair per column."""
    blocks = []
    for paragraph in re.split(r"\nColumns hidden|\nShowing|\n[\d,]+ \w+\.\n", text)[0].split(
        "\n\n"
    ):
        if not (rule := re.search("\n─+\n", paragraph)):
            continue
        header, body = paragraph[: rule.start()].split("\n"), paragraph[rule.end() :].splitlines()
        lines = list(map(split_into_cells, header + body))
        occupancy = "".join(
            "x" if any(line[index : index + 1] not in ([], [" "]) for line in lines) else " "
            for index in range(max(map(len, lines)))
        )
        columns = [
            [remove_whitespace("".join(line[slice(*span.span())])) for line in lines]
            for span in re.finditer("x+(?: x+)*", occupancy)
        ]
        blocks.append([("".join(c[: len(header)]), c[len(header) :]) for c in columns])
    return blocks


def assert_block_equal(block, rows):
    """Compare `block` with dicts of text, which may wrap, and of numbers, which may not."""
    start = 0
    for row in rows:
        heights = [1]
        for name, lines in block:
            if isinstance(row[name], str):
                prefixes = ["".join(lines[start:stop]) for stop in range(start, len(lines) + 1)]
                heights.append(prefixes.index(remove_whitespace(row[name])))
            else:
                assert_number_equal(lines[start], row[name])
        for name, lines in block:
            expected = remove_whitespace(row[name]) if isinstance(row[name], str) else lines[start]
            assert "".join(lines[start : start + max(heights)]) == expected
        start += max(heights)
    assert start == len(block[0][1])


def to_expected_cell(name, value):
    if isinstance(value, list):
        return {"because": ";", "examples": ""}.get(name, ",").join(map(str, value))
    return str(value) if isinstance(value, bool) or name in LABEL_COLUMNS else value


def assert_table_equal(text, frame, sort_key=None):
    """Assert that each column of `frame` is either printed in full or reported as hidden."""
    rows = [
        {name: to_expected_cell(name, value) for name, value in row.items()}
        for row in frame.rows(named=True)
    ]
    blocks = parse_blocks(text)
    labels = LABEL_COLUMNS.intersection(frame.columns)
    for block in blocks:
        assert labels <= dict(block).keys()
        assert_block_equal(block, rows)
    shown = {name for block in blocks for name, _ in block}
    notice = re.search(r"Columnshiddentofitthewidth:(.*?)\.", remove_whitespace(text))
    hidden = set(notice[1].split(",")) if notice else set()
    assert shown | hidden == set(frame.columns) - (IMPLIED_COLUMNS - {sort_key})
    assert not hidden & (shown | {"count", "score", "because", "examples", sort_key})
    assert not any(name.endswith("_code") for name in hidden)


def print_result(result, row_count=ROW_COUNT):
    outputs.print_document(result._build_document(), OutputOptions(rows=row_count))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("kind", ["itemsets", "rules", "evaluation", "companions"])
def test_table_equals_rows(kind, transform, capture_terminal, tmp_path):
    result = transform_result(kind, transform, tmp_path)
    frame = result.to_polars().head(ROW_COUNT)
    for width in WIDTHS:
        text = capture_terminal(partial(print_result, result), width)
        assert_table_equal(text, frame, result.settings.get("sort_by"))


def test_evaluation_equals_rows_at_every_width(capture_terminal):
    result = build_result("evaluation").sort("count").head(3)
    for width in range(60, 201):
        assert_table_equal(
            capture_terminal(partial(print_result, result), width), result.to_polars()
        )


def test_command_names_hidden_columns_and_the_remedy(capture_terminal, command, examples):
    path = examples / "orders.csv"
    expected = bk.association_rules(path).evaluate(path).to_polars().head(20)
    text = capture_terminal(lambda: command("rules", path, "--evaluate", path), 80)
    assert_table_equal(text, expected)
    assert {"confidence", "first_confidence", "lift"} <= dict(parse_blocks(text)[0]).keys()
    assert "-o FILE.csv" in " ".join(text.split())


def test_requested_measure_is_hidden_after_support(capture_terminal):
    result = bk.association_rules(read_orders(), min_count=30, measures="phi")
    texts = (capture_terminal(partial(print_result, result), width) for width in range(60, 90, 3))
    shown = {
        tuple(name for name in ("phi", "support") if name in dict(parse_blocks(text)[0]))
        for text in texts
    }
    assert ("phi",) in shown
    assert ("support",) not in shown


def test_codes_examples_and_an_implied_sort_key_are_never_hidden(capture_terminal):
    result = build_result("rules").sort("consequent_count").with_examples(read_orders(), 2)
    frame = result.to_polars(codes=True).head(ROW_COUNT)
    for width in WIDTHS:
        text = capture_terminal(partial(print_result, result._with_codes(True)), width)
        assert_table_equal(text, frame, "consequent_count")


def test_repr_fits_the_terminal(capture_terminal):
    result = build_result("rules")
    for width in WIDTHS:
        text = capture_terminal(lambda: print(repr(result).split("\nShowing")[0]), width)
        assert_table_equal(text, result.to_polars().head(10))
        assert ("Columns hidden" in text) == ("to_polars()" in text)


def test_terminal_too_narrow_for_one_column_overflows_without_truncation(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "25")
    result = build_result("evaluation")
    with redirect_stdout(FakeTerminal()):
        text = repr(result)
    assert_table_equal(text, result.to_polars().head(10))


@pytest.fixture(scope="module")
def model():
    return bk.Recommender.fit(read_orders()[:900])


def test_suggestions_equal_rows(model, capture_terminal):
    next_baskets = model.next_basket(read_orders(), 3, codes=True)
    float_ids = next_baskets.with_columns(customer=pl.lit(17850.0))
    for_cart = model.recommend([[LABELS["gin"], LABELS["pitta"]]])
    for frame in (next_baskets, float_ids, for_cart):
        for width in WIDTHS:
            action = partial(outputs.write_suggestions, frame, OutputOptions(rows=ROW_COUNT))
            assert_table_equal(capture_terminal(action, width), frame.head(ROW_COUNT))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    "kind", ["discoveries", "differences", "companions_of_item", "substitutes"]
)
def test_sentences_equal_rows(kind, transform, capture_terminal, tmp_path):
    result = transform_result(kind, transform, tmp_path)
    all_rows = select_sentence_rows(result, kind)
    rows = [row for row in all_rows if row.get("beyond_chance", True)]
    for width in (60, 80, 200):
        text = capture_terminal(partial(print_result, result, 100), width)
        sentences = re.findall(r"^ ?\d+\. (.*(?:\n  .*)*)", text, re.MULTILINE)
        for sentence, row in zip(sentences, rows, strict=True):
            sentence = " ".join(sentence.split())
            assert_sentence_describes_row(sentence, row, result.settings["n_baskets"])
        for row in (row for row in all_rows if row not in rows):
            assert remove_whitespace(f"{row['companion']}({row['count']})") in remove_whitespace(
                text
            )


EXERCISE = [list(LABELS.values())[start:stop] for start, stop in ((0, 3), (0, 4), (1, 5), (2, 5))]
PAGE_FACTORIES = {
    "profile": lambda _: bk.profile(read_orders()),
    "scores": lambda model: model.evaluate(read_orders()[900:], history=read_orders()[:900]),
    "apriori": lambda _: bk.explain(EXERCISE, min_count=3, kind="closed"),
    "growth": lambda _: bk.explain(EXERCISE, min_count=3, algorithm="growth"),
}


@pytest.mark.parametrize("kind", PAGE_FACTORIES)
def test_page_keeps_every_cell(kind, model, capture_terminal):
    page = PAGE_FACTORIES[kind](model)
    for width in WIDTHS:
        text = capture_terminal(partial(outputs.print_page, page), width)
        blocks = iter(parse_blocks(text))
        for section in page._build_sections():
            if isinstance(section, Drawing):
                assert remove_whitespace("".join(section.lines)) in remove_whitespace(text)
            if isinstance(section, Grid):
                header = list(map(remove_whitespace, section.header))
                rows = [dict(zip(header, row, strict=True)) for row in section.rows]
                missing = set(header)
                while missing:
                    assert_block_equal(block := next(blocks), rows)
                    missing -= dict(block).keys()
        assert next(blocks, None) is None


def test_text_file_does_not_depend_on_the_terminal(capture_terminal, tmp_path):
    page = bk.explain(EXERCISE, min_count=3)
    capture_terminal(lambda: (page.write(tmp_path / "narrow.txt"), print()), 60)
    capture_terminal(lambda: (page.write(tmp_path / "wide.txt"), print()), 200)
    assert (tmp_path / "narrow.txt").read_bytes() == (tmp_path / "wide.txt").read_bytes()


def test_notebook_caption_describes_the_first_rows():
    result = build_result("discoveries").sort("count")
    assert f"<p>Showing 10 of {len(result)} significant rules.</p>" in result._repr_html_()


def test_labels_are_escaped_in_repr_and_notebook_html():
    itemsets = bk.frequent_itemsets([SPECIAL_LABELS], min_count=1, max_size=1)
    assert "[bold]x" in repr(itemsets)
    assert "\\u001b[31mred" in repr(itemsets)
    assert "&lt;/script&gt;" in itemsets._repr_html_()
