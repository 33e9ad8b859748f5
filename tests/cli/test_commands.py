import io

import polars as pl
import pytest

import basketry as bk

COLUMN_FLAGS = ("--basket", "order", "--item", "product", "--quantity", "quantity")


def test_hyphen_reads_standard_input(python):
    process = python("-m", "basketry", "itemsets", "-", "--min-count", "2", input="1 2\n2 3\n")
    assert process.stdout == 'items,size,count,support\n"[""2""]",1,2,1.0\n'


def test_item_list_column_gives_text_output_in_count_order(command, examples, tmp_path):
    options = ("--item-list", "text_keywords", "--item-separator", ";", "--min-count", "200")
    command("itemsets", examples / "flu_tweets.csv", *options, "-o", tmp_path / "out.txt")
    cells = pl.read_csv(examples / "flu_tweets.csv")["text_keywords"].str.split(";")
    shot_count = cells.list.contains("shot").sum()
    assert (
        tmp_path / "out.txt"
    ).read_text() == f"flu ({len(cells)})\nshot ({shot_count})\nflu shot ({shot_count})\n"


def test_examples_flag_adds_matching_texts(command, examples):
    _, out, _ = command(
        "itemsets",
        examples / "flu_tweets.csv",
        "--text",
        "text",
        "--top",
        "1",
        "--containing",
        "needles",
        "--examples",
        "2",
    )
    texts = pl.read_csv(io.StringIO(out))["examples"].str.json_decode(pl.List(pl.String))[0]
    assert ["needles" in text for text in texts] == [True, True]


def test_rule_flags_are_passed_to_the_library(command, examples, orders, tmp_path):
    options = (
        "--min-count 4 --consequent milk --consequent bread --excluding gin --measures phi,zhang "
        "--sort-by count --non-redundant"
    )
    command(
        "rules",
        examples / "orders.csv",
        *COLUMN_FLAGS,
        *options.split(),
        "--where",
        "phi > 0.05",
        "-o",
        tmp_path / "out.parquet",
    )
    rules = bk.association_rules(
        orders,
        min_count=4,
        consequent=["milk", "bread"],
        excluding="gin",
        measures=["phi", "zhang"],
        sort_by="count",
    )
    assert (
        bk.load(tmp_path / "out.parquet")
        .to_polars()
        .equals(rules.filter(pl.col("phi") > 0.05).non_redundant().to_polars())
    )


def test_bins_flag_sets_the_edges_of_a_column(command, write_file):
    _, out, _ = command(
        "rules",
        write_file("age,ok\n17,y\n70,n\n"),
        "--bins",
        "age=18,65",
        "--target",
        "ok",
        "--min-count",
        "1",
    )
    assert "age=65 and over" in out


def test_recommender_fits_suggests_and_evaluates(command, examples, orders, tmp_path):
    model = tmp_path / "model.parquet"
    command("recommender", "fit", examples / "orders.csv", *COLUMN_FLAGS, "-o", model)
    _, out, _ = command(
        "recommender", "suggest", model, "--cart", "gin", "-n", "1", "--exclude", "limes"
    )
    assert pl.read_csv(io.StringIO(out)).select("item", "because").rows() == [
        ("tonic water", '["gin"]')
    ]
    status, page, _ = command(
        "recommender", "evaluate", model, examples / "orders.csv", *COLUMN_FLAGS
    )
    expected = bk.Recommender.load(model).evaluate(orders)
    assert status == 0
    assert page.split() == repr(expected).split()
    for suffix in ("json", "txt", "xlsx", "html", "parquet"):
        assert (
            command(
                "recommender",
                "suggest",
                model,
                examples / "orders.csv",
                *COLUMN_FLAGS,
                "-n",
                "1",
                "-o",
                tmp_path / f"out.{suffix}",
            )[0]
            == 0
        )


@pytest.mark.parametrize(
    "filter_flags",
    [("--where", "count >= 12"), ("--where", "count > 4 * avg(count)"), ("--non-redundant",)],
)
def test_rules_are_filtered_before_top_is_applied(filter_flags, command, examples):
    arguments = ("rules", examples / "orders.csv", *COLUMN_FLAGS, "--min-count", "5", *filter_flags)
    all_lines = command(*arguments)[1].splitlines()
    top_lines = command(*arguments, "--top", "3")[1].splitlines()
    assert top_lines == all_lines[:4] != all_lines


def test_help_does_not_import_numpy_or_polars(python):
    script = "import sys; from basketry.cli import main; main(); "
    script += "print({'numpy', 'polars'} & set(sys.modules))"
    assert python("-c", script, "rules", "--help").stdout.endswith("set()\n")


def test_holdout_evaluates_then_refits_and_model_uses_history(command, examples, tmp_path):
    orders, model = examples / "orders.csv", tmp_path / "model.parquet"
    status, page, _ = command("recommender", "fit", orders, "--holdout", "3m", "-o", model)
    assert (status, "cart alone" in page, "next basket" in page) == (0, True, True)
    assert bk.Recommender.load(model).settings["n_baskets"] == 1199
    _, rows, _ = command("recommender", "next", model, orders, "--for", "C1002", "-n", 1, "--codes")
    assert rows.startswith("customer,rank,item,item_code,score,because\nC1002,1,")
    _, rows, stderr = command(
        "recommender", "suggest", model, "--cart", "ginn", "--history", orders, "--for", "C1002"
    )
    assert '"gin"' in stderr
    assert "--cart" in stderr  # the warning that no item of the cart is in the model
    assert "bought" in rows
    assert command("recommender", "fit", orders, "--holdout", "9y", "-o", model)[0] == 2
