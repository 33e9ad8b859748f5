"""Browser tests of the report. Displayed values are compared with those of the API."""

import itertools
import random
import re
import shutil
import subprocess

import polars as pl
import pytest

import basketry as bk
from basketry.output.report import page as report_page
from basketry.products.classification import ItemClassification
from tests.output import displays

MARKUP_LABELS = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "[bold]x",
    "\x1b[31mred",
    "<b>%{x}</b>",
]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("there is no Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=executable, args=["--disable-background-networking"]
        )


@pytest.fixture
def open_report(browser, tmp_path):
    """Return a function that opens a result's report, or a file. An error, dialog or request fails."""
    problems, pages = [], []

    def open_page(source, **page_options):
        path = source if hasattr(source, "as_uri") else write_report(source, tmp_path)
        pages.append(page := browser.new_page(**page_options))
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "blob:")) or problems.append(request.url)
            ),
        )
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready=all]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def write_report(result, directory):
    result.write(path := directory / "report.html")
    return path


@pytest.fixture(scope="module")
def retail_baskets(data):
    return bk.read_baskets(data / "retail/online_retail.csv.gz")


@pytest.fixture(scope="module")
def retail_report(retail_baskets, tmp_path_factory):
    return write_report(
        bk.discover_rules(retail_baskets), tmp_path_factory.mktemp("retail_baskets")
    )


@pytest.fixture(scope="module")
def grocery_rules(groceries):
    rules = bk.association_rules(groceries, 0.001)
    assert len(rules) > 5000
    return rules


@pytest.fixture(scope="module")
def grocery_report(grocery_rules, tmp_path_factory):
    return write_report(grocery_rules, tmp_path_factory.mktemp("grocery_rules"))


def get_column_texts(page, name, table="rows"):
    return page.locator(f"#{table} td[data-column={name}]").all_text_contents()


def get_displayed_sides(page):
    return [
        (left.split(" + "), right.split(" + "))
        for left, right in zip(
            get_column_texts(page, "antecedent"), get_column_texts(page, "consequent"), strict=True
        )
    ]


def get_rule_sides(rules):
    return rules.to_polars().select("antecedent", "consequent").rows()


def select_product(page, text):
    page.fill("#product-search", text)
    page.press("#product-search", "Enter")


def test_product_search_lists_companions_best_first_with_counts(open_report, retail_report):
    page = open_report(retail_report)
    select_product(page, "regency cakest 3")
    assert "REGENCY CAKESTAND 3 TIER (22423) is in 1,989 baskets" in page.inner_text(
        "#product-details"
    )
    assert [name.split()[0] for name in get_column_texts(page, "companion", "companions")[:2]] == [
        "ROSES",
        "GREEN",
    ]
    assert get_column_texts(page, "count", "companions")[0] == "525"
    select_product(page, "20725")
    counts = dict(
        zip(
            get_column_texts(page, "companion", "companions"),
            get_column_texts(page, "count", "companions"),
            strict=True,
        )
    )
    assert counts["LUNCH BAG SUKI DESIGN"] == "655"
    assert retail_report.stat().st_size < 10e6


def test_displayed_companions_equal_those_of_the_api(open_report, retail_baskets, retail_report):
    # `companions` would also suggest a stopped product or postage, if `of` named it.
    is_omitted = ItemClassification(retail_baskets._data).mask_excluded()
    products = list(itertools.compress(retail_baskets.items, ~is_omitted))
    page, items = open_report(retail_report), random.Random(0).sample(products, 200)
    result = bk.companions(retail_baskets, of=items, n=5).to_polars()
    displayed = page.evaluate(
        """(items) => items.map((product) => {
          history.pushState(null, "", `#${new URLSearchParams({ product })}`);
          dispatchEvent(new PopStateEvent("popstate"));
          return [...document.querySelectorAll("#companions tbody tr")].slice(0, 5)
            .map(({ cells }) => [cells[0].textContent, Number(cells[1].textContent.replace(",", ""))]);
        })""",
        items,
    )
    assert displayed == [
        list(map(list, result.filter(item=item).select("companion", "count").rows()))
        for item in items
    ]
    assert sum(map(bool, displayed)) > 150


def test_filters_and_sorting_equal_those_of_the_api(open_report, grocery_rules, grocery_report):
    page = open_report(grocery_report)
    page.fill("[name=any]", "whole milk")
    page.fill("[name=count]", "130")
    page.click("#rows th:has-text('confidence') button")
    assert get_displayed_sides(page) == get_rule_sides(
        grocery_rules.filter("count >= 130", containing="whole milk").sort("confidence")
    )
    assert "219" in get_column_texts(page, "count")


def test_download_contains_the_rows_that_match_all_filters(
    open_report, grocery_rules, grocery_report
):
    page = open_report(grocery_report)
    for name, text in {"consequent": "Whole milk", "confidence": "80", "count": "15"}.items():
        page.fill(f"[name={name}]", text)
    with page.expect_download() as download:
        page.click("#download")
    downloaded = pl.read_csv(download.value.path()).with_columns(
        pl.col("antecedent", "consequent").str.split(" + ")
    )
    expected = grocery_rules.filter(
        "confidence >= 0.8 and count >= 15", consequent="whole milk"
    ).to_polars()
    assert len(downloaded) == 39
    assert downloaded.equals(expected)


def get_network_edges(page):
    tooltips = page.evaluate(
        "document.getElementById('figure-network').data.slice(0, -1).map((t) => t.hovertext)"
    )
    parts = (
        re.fullmatch(r"(.*) → (.*) ([\d,]+) \w+", tooltip.replace("<br>", " ")).groups()
        for tooltip in tooltips
    )
    return {(left, right, int(count.replace(",", ""))) for left, right, count in parts}


def get_rule_edges(rules):
    return {(*r["antecedent"], *r["consequent"], r["count"]) for r in rules}


def test_every_network_edge_is_a_rule_with_its_count(open_report, grocery_rules, grocery_report):
    assert set() < get_network_edges(open_report(grocery_report)) <= get_rule_edges(grocery_rules)


def test_click_on_the_top_marker_selects_the_highest_lift_rule(
    open_report, grocery_rules, grocery_report
):
    page = open_report(grocery_report)
    marker = page.locator("#figure-scatter .scatterlayer .point").last
    marker.scroll_into_view_if_needed()
    box = marker.bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    page.wait_for_selector("#figure-scatter .hovertext")
    page.mouse.click(x, y)
    page.wait_for_function("location.hash.includes('row=')")
    assert get_displayed_sides(page) == get_rule_sides(grocery_rules.head(1))


def test_table_report_separates_positive_and_negative_rules(open_report, data):
    rows = bk.read_baskets(data / "tables/mushrooms.csv", target="type")
    result = bk.discover_rules(rows)
    page = open_report(result)
    select_product(page, "type=p")
    companions = get_column_texts(page, "companion", "companions")
    assert companions == bk.companions(rows, of="type=p").to_polars()["companion"].to_list()
    assert ("bruises=f" in companions, "bruises=t" in companions) == (True, False)
    positive_chapter, negative_chapter = page.locator(".chapter").all_inner_texts()
    assert "only" not in positive_chapter
    assert negative_chapter.count("only against its parent rule") == 5
    assert get_network_edges(page) <= get_rule_edges(result)
    assert "basket" not in page.inner_text("main")


def test_text_comparison_has_a_chapter_per_group(open_report, data):
    names = ("bbchealth", "cnnhealth", "goodhealth")
    texts = {
        name: pl.read_lines(data / f"text/{name}.txt.gz").to_series().str.splitn("|", 3).struct[2]
        for name in names
    }
    result = bk.compare_groups(
        {name: bk.read_baskets(lines.to_list(), layout="text") for name, lines in texts.items()}
    )
    page, frame = open_report(result), result.to_polars()
    for name in names:
        first = page.locator(f".chapter:has(h3:has-text('{name}')) li").first.inner_text()
        best = frame.filter(group=name).row(0, named=True)
        assert f"({best[f'count_{name}']:,}) have {best['items'][0]}" in first
    assert "only here" in get_column_texts(page, "effect")
    assert not re.search(r"\binf\b|basket", page.inner_text("main"))


def test_print_layout_fits_a4_and_repeats_the_header(open_report, retail_report, tmp_path):
    page = open_report(retail_report)
    page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    page.set_viewport_size({"width": 703, "height": 1031})  # A4, less its margins
    page.emulate_media(media="print")
    page.wait_for_function("document.documentElement.scrollWidth <= 703")
    heights = page.locator("figure").evaluate_all("(figures) => figures.map((f) => f.offsetHeight)")
    assert 0 < max(heights) < 950
    if shutil.which("pdftotext"):
        pdf_pages = subprocess.check_output(
            ["pdftotext", tmp_path / "report.pdf", "-"], text=True
        ).split("\f")
        assert all(
            "confidence" in pdf_page and "number" in pdf_page
            for pdf_page in pdf_pages
            if re.search(r"\de-\d", pdf_page)
        )
        assert any(re.search(r"\de-\d", pdf_page) for pdf_page in pdf_pages)


def test_phone_layout_fits_the_viewport_and_swipes_scroll_over_figures(open_report, grocery_report):
    page = open_report(
        grocery_report, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.tap("nav a[href='#list']")
    assert abs(page.locator("#list").bounding_box()["y"]) < 5
    name, number = (
        page.locator(f"#rows td[data-column={c}]").first.bounding_box()
        for c in ("antecedent", "confidence")
    )
    assert number["x"] + number["width"] <= 390
    assert number["y"] - name["y"] < 150
    cdp_session = page.context.new_cdp_session(page)
    for figure in page.locator(".js-plotly-plot").all():
        figure.evaluate("(figure) => figure.scrollIntoView()")
        before = page.evaluate("scrollY")
        for kind, heights in (
            ("touchStart", [150]),
            ("touchMove", range(160, 330, 20)),
            ("touchEnd", [0]),
        ):
            for y in heights:
                cdp_session.send(
                    "Input.dispatchTouchEvent",
                    {"type": kind, "touchPoints": [{"x": 250, "y": y}] * bool(y)},
                )
        page.wait_for_function(f"scrollY < {before - 50}")


def test_back_and_reload_restore_the_view_state(open_report, grocery_rules, grocery_report):
    page = open_report(grocery_report)
    select_product(page, "butter")
    page.type("[name=antecedent]", "curd")
    page.click("#next")
    view = (
        page.inner_text("#product-details"),
        page.inner_text("#list-status"),
        get_displayed_sides(page),
    )
    for navigate in (lambda: (page.goto("about:blank"), page.go_back()), page.reload):
        navigate()
        page.wait_for_selector("body[data-ready]")
        assert (
            page.inner_text("#product-details"),
            page.inner_text("#list-status"),
            get_displayed_sides(page),
        ) == view
    page.go_back(), page.go_back()
    assert (page.input_value("[name=antecedent]"), get_displayed_sides(page)) == (
        "",
        get_rule_sides(grocery_rules.head(25)),
    )


def test_retail_report_has_header_and_chapters_without_internal_terms(open_report, retail_report):
    page = open_report(retail_report)
    assert (
        "online_retail.csv.gz · 1 December 2010 to 9 December 2011 · 20,726 baskets"
        in page.inner_text("header")
    )
    assert not re.search("alpha|famil|layout", page.inner_text("main"))
    assert page.locator("#findings h3").all_inner_texts() == [
        "Cross-sells",
        "Ranges",
        "Rising or fading",
        "What was controlled for",
    ]


def test_controls_are_keyboard_accessible(open_report, examples):
    result = bk.discover_rules(examples / "orders.csv")
    page = open_report(result)

    def move_focus_to(selector):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"{selector} cannot be reached")

    move_focus_to("#product-search")
    page.keyboard.type("cola\n")
    assert get_column_texts(page, "substitute", "substitutes") == ["lemonade"]
    move_focus_to("[name=antecedent]")
    page.keyboard.type("gin")
    move_focus_to("#rows th:nth-child(6) button")
    page.keyboard.press("Enter")
    assert get_displayed_sides(page) == get_rule_sides(result.filter(antecedent="gin").sort("lift"))
    move_focus_to("#time-series-menu")
    page.keyboard.press("ArrowDown")
    assert (
        page.evaluate("document.getElementById('figure-course').data.findIndex((t) => t.visible)")
        == 2
    )


def test_heat_map_and_time_series_equal_direct_counts(examples):
    baskets = bk.read_baskets(examples / "orders.csv")
    figures = bk.discover_rules(baskets, antecedent="gin", consequent="tonic water").plot()
    assert "81 baskets" in figures["heat_map"].data[0].hovertext[0][1]
    frame = (
        baskets.to_polars()
        .with_columns(month=baskets.times.dt.month())
        .filter(pl.col("items").list.contains("gin"))
    )
    confidence = pl.when(pl.len() >= 10).then(pl.col("items").list.contains("tonic water").mean())
    assert (
        list(figures["course"].data[0].y)
        == frame.group_by("month").agg(confidence=confidence).sort("month")["confidence"].to_list()
    )


def test_labels_are_escaped_in_page_tooltips_and_download(open_report):
    page = open_report(bk.association_rules([MARKUP_LABELS, ["z"]], min_count=1, max_size=2))
    assert {*MARKUP_LABELS[:3], "\\u001b[31mred"} <= set(get_column_texts(page, "antecedent"))
    assert page.locator("img").count() == 0
    with page.expect_download() as download:
        page.click("#download")
    assert "'=1+1" in pl.read_csv(download.value.path())["antecedent"]
    tooltips = []
    for point in range(len(MARKUP_LABELS)):
        page.evaluate(
            f"Plotly.Fx.hover('figure-top_items', [{{curveNumber: 0, pointNumber: {point}}}])"
        )
        page.wait_for_timeout(120)
        tooltips.append(page.text_content("#figure-top_items .hovertext"))
    assert all(
        any(tooltip.startswith(label) for tooltip in tooltips)
        for label in (*MARKUP_LABELS[:3], MARKUP_LABELS[4])
    )


@pytest.mark.parametrize(
    "create_result",
    [
        bk.frequent_itemsets,
        bk.discover_rules,
        bk.compare_groups,
        bk.companions,
        bk.substitutes,
        lambda b: bk.association_rules(b, 1),
    ],
)
def test_report_has_the_figures_of_plot(create_result, open_report, orders):
    result = create_result(orders)
    page = open_report(result)
    assert page.locator(".js-plotly-plot").count() == len(result.plot()) > 0
    assert bool(page.locator("#findings li").count()) == bool(len(result))


@pytest.mark.parametrize(
    ("kind", "transform"),
    [
        ("itemsets", "sort"),
        ("rules", "filter"),
        ("evaluation", "unchanged"),
        ("discoveries", "load"),
        ("differences", "sort"),
        ("companions", "head"),
        ("substitutes", "load"),
    ],
)
def test_list_and_sentences_equal_rows(kind, transform, open_report, tmp_path):
    result = displays.transform_result(kind, transform, tmp_path)
    page, frame = open_report(result), result.to_polars().head(25)
    for values in frame.drop("antecedent_count", "consequent_count", "size", "range", strict=False):
        for text, value in zip(
            get_column_texts(page, repr(values.name)), values.to_list(), strict=True
        ):
            if values.dtype.is_numeric():
                displays.assert_number_equal(text, value)
            elif isinstance(value, list):
                assert text == " + ".join(value)
            else:
                assert text == {None: "", True: "yes", False: "no"}.get(value, value)
    chapters = page.locator(".chapter")
    sentences = (chapters.first if kind == "discoveries" else chapters).locator(
        "li > span:last-child"
    )
    rows = displays.select_sentence_rows(result, kind)[:10]
    rows = [row for row in rows if row.get("relation", "cross") == "cross"]  # the first chapter
    for sentence, row in zip(sentences.all_text_contents(), rows, strict=True):
        displays.assert_sentence_describes_row(sentence, row, result.settings["n_baskets"])


def test_percent_ticks_are_labelled_with_their_values(open_report):
    groups = {"a": [["x"]] * 40 + [["y"]] * 3000, "b": [["x"]] * 2 + [["y"]] * 3000}
    page = open_report(bk.compare_groups(groups, containing="x"))
    ticks = page.locator("#figure-differences .xtick").evaluate_all(
        "(ticks) => ticks.map((tick) => [tick.textContent, tick.__data__.x])"
    )
    assert len(ticks) > 2
    assert [float(text.removesuffix("%")) / 100 for text, _ in ticks] == pytest.approx(
        [value for _, value in ticks]
    )


def test_group_is_reported_as_having_no_difference_only_in_a_complete_result(orders, tmp_path):
    def has_claim(result):
        return "Nothing stands out" in write_report(result, tmp_path).read_text("utf-8")

    differences = displays.build_result("differences")
    assert has_claim(bk.compare_groups(orders))
    assert not has_claim(differences.head(1))
    assert not has_claim(differences.filter("\"group\" = 'east'"))


def test_loaded_result_has_a_list_but_no_product_section(open_report, orders, tmp_path):
    bk.discover_rules(orders, top=5).write(tmp_path / "result.parquet")
    page = open_report(bk.load(tmp_path / "result.parquet"))
    assert (page.locator("#product-search").count(), len(get_displayed_sides(page))) == (0, 5)


def test_truncated_report_shows_a_notice(open_report, orders, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_REPORT_ROWS", 50)
    rules = bk.association_rules(orders, min_count=3, min_confidence=0.2)
    page = open_report(rules)
    assert f"first 50 of {len(rules):,} rules" in page.inner_text("#truncation-notice")
    page.fill("[name=count]", "1000")
    assert "more may match" in page.inner_text("#list-status")


def test_worked_solution_renders_as_an_html_page(browser, examples, tmp_path):
    solution = bk.explain(examples / "textbook.csv", min_support=0.5, min_confidence=0.8)
    solution.write(path := tmp_path / "solution.html")
    page = browser.new_page()
    page.goto(path.as_uri())
    assert page.title() == "A worked solution"
    assert re.search(r"\bCk\b", page.inner_text("body"))
    candidates, frequent = (
        page.locator(f"table:has(th:text-is('{name}'))").bounding_box() for name in ("C2", "L2")
    )
    assert frequent["y"] - candidates["y"] - candidates["height"] > 10
    assert page.locator("table").last.locator("tbody tr").count() == len(solution.rules) == 5
