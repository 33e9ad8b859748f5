"""Each figure's labels, values and order are compared with the result's rows or with brute force."""

import html
import math
import re
from collections import Counter, defaultdict
from statistics import mean

import pytest

import basketry as bk
from basketry.output.figures import builder, scatter
from tests.output.displays import (
    RESULT_FACTORIES,
    TRANSFORMS,
    assert_number_equal,
    assert_numbers_equal,
    build_result,
    generate_groups,
    get_labels,
    read_orders,
    remove_whitespace,
    select_sentence_rows,
    transform_result,
)


def to_plain_text(markup):
    return html.unescape(markup.replace("<br>", " "))


def normalize_markup(markup):
    return remove_whitespace(to_plain_text(markup))


def join_labels(labels):
    return remove_whitespace(",".join(labels))


def get_axis_labels(figure):
    axis = figure.layout.yaxis
    assert axis.range[0] > axis.range[1], "index 0 must be at the top"
    assert list(axis.tickvals) == list(range(len(axis.ticktext)))
    return list(map(normalize_markup, axis.ticktext))


def get_subtitle(figure):
    return to_plain_text(figure.layout.title.subtitle.text or "")


def assert_subtitle_counts(figure, shown_count, total):
    expected = f"{total:,} " if shown_count == total else f"Showing {shown_count:,} of {total:,} "
    assert get_subtitle(figure).startswith(expected)


def assert_bars_equal(figure, trace, expected):
    """Compare one trace with `expected`, a list of (label, value) from the top down."""
    labels = get_axis_labels(figure)
    assert [(labels[y], x) for y, x in zip(trace.y, trace.x, strict=True)] == expected
    for tooltip, (label, value) in zip(trace.hovertext, expected, strict=True):
        name, _, text = tooltip.rpartition("<br>")
        assert normalize_markup(name) == label
        assert_numbers_equal(text, [value])


def check_differences(figure, result, baskets):
    rows = result.to_polars().rows(named=True)
    groups = [row["group"] for row in rows]
    round_robin = sorted(range(len(rows)), key=lambda index: groups[:index].count(groups[index]))
    rows = [rows[index] for index in sorted(round_robin[: len(figure.data[0].x)])]
    labels = [remove_whitespace(f"{row['group']}:") + join_labels(row["items"]) for row in rows]
    own_rates = [row[f"rate_{row['group']}"] for row in rows]
    for trace, rates in zip(
        figure.data, (own_rates, [row["expected_rate"] for row in rows]), strict=True
    ):
        assert_bars_equal(figure, trace, list(zip(labels, rates, strict=True)))
    assert_subtitle_counts(figure, len(rows), len(result))


def check_itemsets(figure, result, baskets):
    (trace,) = figure.data
    rows = select_sentence_rows(result, "itemsets")[: len(trace.x)]
    assert_bars_equal(figure, trace, [(join_labels(row["items"]), row["count"]) for row in rows])
    assert_subtitle_counts(figure, len(rows), len(result))


def check_top_items(figure, result, baskets):
    counts = Counter(remove_whitespace(item) for basket in baskets for item in basket)
    labels = get_axis_labels(figure)
    assert_bars_equal(figure, figure.data[0], [(label, counts[label]) for label in labels])
    assert list(figure.data[0].x) == [count for _, count in counts.most_common(len(labels))]


def check_network(figure, result, baskets):
    rows = [row for row in result.to_polars().rows(named=True) if row.get("lift", 1) >= 1]
    pairs = [tuple(map(remove_whitespace, get_labels(row))) for row in rows]
    labels, (*arcs, nodes) = get_axis_labels(figure), figure.data
    assert list(map(normalize_markup, nodes.hovertext)) == [labels[y] for y in nodes.y]
    indices = [pairs.index((labels[round(arc.y[0])], labels[round(arc.y[-1])])) for arc in arcs]
    max_count = max(rows[index]["count"] for index in indices)
    for arc, index in zip(arcs, indices, strict=True):
        count, conjunction = rows[index]["count"], "and" if "items" in rows[index] else "→"
        assert normalize_markup(arc.hovertext).startswith(
            f"{conjunction.join(pairs[index])}{count:,}basket"
        )
        assert arc.line.width == pytest.approx(1 + 3 * count / max_count)
    assert indices[0] == [len(pair) for pair in pairs].index(2)
    assert indices == sorted(indices) or "family" in rows[0]
    assert_subtitle_counts(figure, len(arcs), len(result))


def check_scatter(figure, result, baskets):
    rows, (trace,) = result.to_polars().rows(named=True), figure.data
    marked_rows = [rows[index] for index in trace.customdata]
    assert list(zip(trace.x, trace.y, trace.marker.color, strict=True)) == [
        (row["support"], row["confidence"], row["lift"]) for row in marked_rows
    ]
    represented_count = 0
    for tooltip, row in zip(trace.hovertext, marked_rows, strict=True):
        rule, count, lift, others = re.fullmatch(
            r"(.*?)([\d,]+)baskets?,lift(.*?)(?:\|([\d,]+)otherrules?here)?",
            normalize_markup(re.sub(r"<br>(?=[\d,]+ other)", "|", tooltip)),
        ).groups()
        assert rule == f"{join_labels(row['antecedent'])}→{join_labels(row['consequent'])}"
        assert_number_equal(count, row["count"])
        assert_number_equal(lift, row["lift"])
        represented_count += 1 + int((others or "0").replace(",", ""))
    assert represented_count == sum(row["count"] > 0 for row in rows)
    assert_subtitle_counts(figure, represented_count, len(rows))


def check_heat_map(figure, result, baskets):
    sets, (trace,) = [set(map(remove_whitespace, basket)) for basket in baskets], figure.data
    labels = get_axis_labels(figure)
    items = [label.removeprefix(f"{number}.") for number, label in enumerate(labels, 1)]
    assert list(map(int, figure.layout.xaxis.ticktext)) == list(range(1, len(items) + 1))
    for row, first in enumerate(items):
        for column, second in enumerate(items):
            if row == column:
                assert trace.z[row][column] is None
                continue
            count = sum(first in basket and second in basket for basket in sets)
            tooltip = normalize_markup(trace.hovertext[row][column])
            assert tooltip.startswith(f"{labels[row]}{labels[column]}{count:,}basket")
            expected_count = (count + 3) / 2 ** trace.z[row][column] - 3
            displayed = float(tooltip.rpartition("give")[2])
            assert displayed == pytest.approx(expected_count, abs=0.0501)


def check_time_series(figure, result, baskets):
    rules = {
        f"{', '.join(row['antecedent'])} → {', '.join(row['consequent'])}": row for row in result
    }
    buttons, periods = figure.layout.updatemenus[0].buttons, figure.data[0].x
    by_period = defaultdict(list)
    for basket, time in zip(baskets, baskets.times, strict=True):
        by_period[max(period for period in periods if period <= time)].append(set(basket))
    assert [trace.visible for trace in figure.data] == list(buttons[0].args[0]["visible"])
    for button in buttons:
        antecedent, consequent = (
            set(rules[button.name][side]) for side in ("antecedent", "consequent")
        )
        visibility = zip(figure.data, button.args[0]["visible"], strict=True)
        traces = [trace for trace, is_visible in visibility if is_visible]
        for trace, has_antecedent in zip(traces, (True, False), strict=True):
            for period, rate, tooltip in zip(trace.x, trace.y, trace.text, strict=True):
                hits = [
                    consequent <= b
                    for b in by_period[period]
                    if (antecedent <= b) == has_antecedent
                ]
                if len(hits) < (10 if has_antecedent else 1):
                    assert rate is None
                else:
                    assert rate == pytest.approx(mean(hits))
                    assert_numbers_equal(tooltip, [rate, *[len(hits)] * has_antecedent])
    assert_subtitle_counts(figure, len(buttons), len(result))


CHECKS = {
    "differences": check_differences,
    "itemsets": check_itemsets,
    "top_items": check_top_items,
    "network": check_network,
    "scatter": check_scatter,
    "heat_map": check_heat_map,
    "course": check_time_series,
}


def get_baskets(kind):
    if kind == "differences":
        return [basket for baskets in generate_groups().values() for basket in baskets]
    return read_orders()[1000:] if kind == "evaluation" else read_orders()


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("kind", RESULT_FACTORIES)
def test_every_figure_equals_rows_or_brute_force(kind, transform, tmp_path):
    result = transform_result(kind, transform, tmp_path)
    figures = result.plot()
    assert figures or (transform == "load" and kind.startswith(("companions", "substitutes")))
    for name, figure in figures.items():
        CHECKS[name](figure, result, get_baskets(kind))


def test_every_check_is_exercised():
    kinds = ("itemsets", "discoveries", "differences")
    assert {name for kind in kinds for name in build_result(kind).plot()} == CHECKS.keys()


def test_scatter_over_the_point_limit_has_a_marker_near_every_rule(monkeypatch):
    monkeypatch.setattr(scatter, "MAX_POINTS", 1000)
    rules = bk.association_rules(read_orders(), min_count=5, min_confidence=0.02)
    positions = set(rules.to_polars().select("support", "confidence").rows())
    figure = rules.plot("scatter")
    markers = list(zip(figure.data[0].x, figure.data[0].y, strict=True))
    assert len(markers) <= 1000 < len(positions)
    check_scatter(figure, rules, None)
    assert all(
        any(abs(y - confidence) < 0.02 and abs(math.log(x / support)) < 0.05 for x, y in markers)
        for support, confidence in positions
    )


def test_scatter_includes_the_most_frequent_rule_of_groceries(groceries):
    rules = bk.association_rules(groceries, 0.001, 0.1)
    figure = rules.plot("scatter")
    assert max(figure.data[0].x) == rules.to_polars()["support"].max()
    check_scatter(figure, rules, None)


def test_scatter_reports_rows_past_the_row_limit(monkeypatch):
    monkeypatch.setattr(builder, "MAX_REPORT_ROWS", 50)
    rules = build_result("rules")
    assert_subtitle_counts(rules.plot("scatter"), 50, len(rules))


def test_scatter_reports_rules_that_never_occur():
    rules = bk.association_rules([["a", "b"]], min_count=1).evaluate([["a"], ["b"]])
    assert_subtitle_counts(rules.plot("scatter"), 0, 2)


def test_differences_past_the_bar_limit_cover_each_group_in_result_order(monkeypatch):
    monkeypatch.setattr(builder, "MAX_BARS", 3)
    result = build_result("differences").sort("group", descending=True)
    figure = result.plot("differences")
    expected = result.to_polars().unique("group", keep="first", maintain_order=True)
    assert list(figure.data[1].x) == expected["expected_rate"].to_list()
    assert_subtitle_counts(figure, 3, len(result))


def test_long_labels_reduce_the_row_count_to_fit_a_page():
    labels = [f"{'long name ' * 9}{letter}" for letter in "abcdefghijklmnopqrst"]
    baskets = [labels[index : index + 2] for index in range(0, 20, 2)]
    result = bk.frequent_itemsets(baskets, min_count=1)
    figures = result.plot()
    for name in ("network", "itemsets", "top_items"):
        CHECKS[name](figures[name], result, baskets)
        assert figures[name].layout.height < 950
