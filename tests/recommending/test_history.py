import random
from collections import Counter
from datetime import datetime, timedelta

import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.recommending import candidates

START = datetime(2024, 1, 1)


def generate_lines(seed, n_baskets, n_customers=30, n_items=60):
    """Return order lines. A basket has two of its customer's five favourites, and two random items."""
    rng = random.Random(seed)
    favourites = [rng.sample(range(n_items), 5) for _ in range(n_customers)]
    rows = []
    for basket in range(n_baskets):
        customer = rng.randrange(n_customers)
        for item in {*rng.sample(favourites[customer], 2), *rng.sample(range(n_items), 2)}:
            rows.append(
                (basket, f"item {item}", f"C{customer}", START + timedelta(hours=7 * basket))
            )
    return build_line_frame(rows)


def build_line_frame(rows):
    return pl.DataFrame(rows, ["basket", "item", "customer", "time"], orient="row")


def read_lines(lines, **options):
    roles = {name: name for name in lines.columns}
    return bk.read_baskets(lines, **roles | options)


@pytest.fixture(scope="module")
def dataset():
    """The order lines, their 2,500 baskets, and a model of the first 2,000."""
    lines = generate_lines(0, 2500)
    baskets = read_lines(lines)
    return lines, baskets, bk.Recommender.fit(baskets[:2000])


def test_later_baskets_do_not_affect_suggestions_for_a_cart(dataset, execution_mode):
    lines, baskets, model = dataset
    for cart in (40, 300, 301):
        earlier_only = read_lines(lines.filter(pl.col("basket") < cart))
        with_other_future = read_lines(
            pl.concat(
                [lines.head(4 * cart + 99), generate_lines(1, 900).filter(pl.col("basket") > 400)]
            )
        )
        results = [
            model.recommend(baskets[[cart]], history=history)
            for history in (earlier_only, baskets, with_other_future)
        ]
        assert results[0].equals(results[1])
        assert results[0].equals(results[2])


def test_reasons_count_the_customers_earlier_purchases(dataset, execution_mode):
    lines, baskets, model = dataset
    suggestions = model.recommend(baskets[100:130], history=baskets)
    for cart, _, item, _, because in suggestions.rows():
        cart_lines = lines.filter(basket=cart)
        _, _, customer, cart_time = cart_lines.row(0)
        times = lines.filter(pl.col("time") < cart_time, customer=customer, item=item)["time"]
        assert item not in cart_lines["item"]
        if len(times):
            days = (cart_time.date() - times.max().date()).days
            recency = {0: "on the same day", 1: "1 day ago"}.get(days, f"{days} days ago")
            frequency = "once," if len(times) == 1 else f"{len(times)} times, last"
            assert because.pop() == f"bought {frequency} {recency}"
        assert set(because) <= set(cart_lines["item"])
    assert suggestions["because"].list.last().str.starts_with("bought").mean() > 0.3


def test_cart_has_the_same_suggestions_alone_and_in_a_batch(dataset):
    _, baskets, model = dataset
    batch = model.recommend(baskets[2000:2040], history=baskets)
    for row in (2000, 2017, 2039):
        assert model.recommend(baskets[[row]], history=baskets).equals(batch.filter(cart=row))


def test_unknown_customer_is_ranked_without_history(dataset):
    _, baskets, model = dataset
    without_history = model.recommend(["item 3"])
    assert model.recommend(["item 3"], history=baskets, customer="nobody").equals(without_history)
    assert not model.recommend(["item 3"], history=baskets, customer="C1").equals(without_history)
    assert model.next_basket(baskets, customer="nobody")["item"].equals(
        model.recommend([[]])["item"]
    )


def test_next_basket_has_each_customers_most_frequent_items(dataset):
    lines, baskets, model = dataset
    suggestions = model.next_basket(baskets, 5)
    assert suggestions.columns == ["customer", "rank", "item", "score", "because"]
    for (customer,), rows in suggestions.group_by("customer"):
        top_items = Counter(lines.filter(customer=customer)["item"]).most_common(5)
        assert set(rows["item"]) == {item for item, _ in top_items}


def test_evaluated_recall_equals_recall_of_next_basket_suggestions(dataset):
    lines, baskets, model = dataset
    evaluation = model.evaluate(baskets[2000:], 5, history=baskets[:2000])
    assert evaluation.hit_rate > 2 * evaluation.cart_alone.hit_rate
    assert evaluation.model.repeats > evaluation.model.new_items
    later = lines.filter(pl.col("basket") >= 2000)
    first_baskets = later.filter(pl.col("basket") == pl.col("basket").min().over("customer"))
    hits = first_baskets.join(
        model.next_basket(baskets[:2000], 5), on=["customer", "item"], how="left"
    )
    recalls = hits.group_by("customer").agg(pl.col("rank").is_not_null().mean())["rank"]
    assert evaluation.n_next_baskets == 30
    assert evaluation.next_basket["model"].recall == pytest.approx(recalls.mean())
    assert evaluation.to_polars()["ranker"].to_list() == [
        "model",
        "cart_alone",
        "own_items",
        "popularity",
    ]
    assert model.evaluate(baskets[2000:], history=baskets).n_next_baskets == 500


def test_saved_model_has_no_customer_ids_and_gives_equal_suggestions(dataset, tmp_path):
    _, baskets, model = dataset
    model.save(path := tmp_path / "model.parquet")
    assert '"cart_blend"' in (metadata := pl.read_parquet_metadata(path)["basketry"])
    assert "C17" not in metadata
    loaded = bk.Recommender.load(path)
    assert loaded.next_basket(baskets).equals(model.next_basket(baskets))
    carts = baskets[2400:2420]
    assert loaded.recommend(carts, history=baskets).equals(model.recommend(carts, history=baskets))


def test_stopped_item_is_excluded_unless_include_stopped():
    days = [START + timedelta(day) for day in range(200)]
    rows = [
        (basket, item, "C1", day)
        for basket, day in enumerate(days)
        for item in ("tea", "old" if basket < 100 else "new")
    ]
    rows += [(3, "rare", "C1", days[3]), (140, "rare", "C1", days[140])]
    rows += [(999, "tea", "C1", datetime(2099, 1, 1))]  # a mistyped year must not stop any item
    model = bk.Recommender.fit(baskets := read_lines(build_line_frame(rows)))
    assert model.stopped == ["old"]
    assert "old" not in model.recommend(["tea"])["item"]
    assert "old" not in model.next_basket(baskets)["item"]
    assert "old" in model.recommend(["tea"], include_stopped=True)["item"]


def test_history_without_times_is_used_entirely_with_integer_items():
    lines = pl.DataFrame({"basket": [1, 1, 2, 3], "item": [7, 8, 7, 9], "customer": [5, 5, 5, 6]})
    suggestions = bk.Recommender.fit(baskets := read_lines(lines)).next_basket(
        baskets, 1, codes=True
    )
    assert suggestions.drop("score").rows() == [
        (5, 1, 7, 7, ["bought 2 times"]),
        (6, 1, 9, 9, ["bought once"]),
    ]


def test_truncated_history_reports_purchase_count_as_lower_bound():
    n_baskets = candidates.MAX_HISTORY_LINES + 5
    baskets = read_lines(
        build_line_frame([(i, "tea", "C1", START + timedelta(minutes=i)) for i in range(n_baskets)])
    )
    [because] = bk.Recommender.fit(baskets).next_basket(baskets)["because"].to_list()
    assert because == ["bought at least 5,000 times, last on the same day"]


def test_missing_customer_or_history_raises_with_specific_code(dataset):
    lines, baskets, model = dataset
    with pytest.raises(bk.InputError) as raised:
        model.recommend(["item 1"], history=baskets)
    assert (raised.value.code, raised.value.options) == (ErrorCode.MISSING_OPTION, ["customer"])
    with pytest.raises(bk.OptionError) as raised:
        model.recommend(["item 1"], customer="C1")
    assert raised.value.code == ErrorCode.MISSING_OPTION
    assert raised.value.options == ["customer", "history"]
    with pytest.raises(bk.InputError) as raised:
        model.next_basket(read_lines(lines.drop("customer")))
    assert (raised.value.code, raised.value.options) == (ErrorCode.MISSING_ROLE, ["customer"])
    with pytest.raises(bk.InputError) as raised:
        model.evaluate(baskets[:50], history=baskets[50:])
    assert raised.value.code == ErrorCode.INSUFFICIENT_DATA


def test_float_customer_ids_and_lowercase_item_names_are_matched(write_file):
    path = write_file(
        "order,sku,name,customer\n1,A1,Heart 3 Tier,17.0\n1,B,Jam,17.0\n2,A1,Heart 3 Tier,\n2,B,Jam,\n"
        "3,A2,Heart 3 Tier,18.0\n3,C,Tea,18.0\n"
    )
    baskets = bk.read_baskets(path, basket="order", item="sku", label="name", customer="customer")
    model = bk.Recommender.fit(baskets)
    assert model.recommend(["heart 3 tier"], 1)["item"].to_list() == ["Jam"]
    for customer in (17, "17", 17.0):
        assert model.next_basket(baskets, 1, customer=customer)["because"].to_list() == [
            ["bought once"]
        ]


def test_category_is_never_suggested(examples):
    baskets = bk.read_baskets(examples / "orders.csv", category="category")
    suggestions = bk.Recommender.fit(baskets[:300]).next_basket(baskets[:300])
    assert set(suggestions["item"]) <= set(pl.read_csv(examples / "orders.csv")["product"])


def test_history_with_only_null_customers_has_no_effect():
    baskets = read_lines(generate_lines(0, 600).with_columns(customer=pl.lit(None, pl.String)))
    model = bk.Recommender.fit(baskets)
    assert model.recommend(baskets[:5], history=baskets).equals(model.recommend(baskets[:5]))
    assert model.next_basket(baskets).is_empty()


@pytest.mark.parametrize(
    ("history_time", "cart_time"),
    [
        (pl.col("time").dt.date(), pl.col("time")),
        (pl.col("time"), pl.col("time").dt.date()),
        (
            pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York"),
            pl.col("time").dt.replace_time_zone("UTC"),
        ),
    ],
)
def test_cart_is_excluded_from_its_history_across_resolutions_and_time_zones(
    dataset, history_time, cart_time
):
    lines, _, model = dataset
    history, carts = (read_lines(lines.with_columns(time)) for time in (history_time, cart_time))
    for cart in range(100, 104):
        expected = model.recommend(carts[[cart]], history=history[:cart])
        assert model.recommend(carts[[cart]], history=history).equals(expected)


def test_evaluate_rejects_overlapping_history_without_times(dataset):
    lines, _, model = dataset
    baskets = read_lines(lines.drop("time"))
    with pytest.raises(bk.InputError) as raised:
        model.evaluate(baskets[2400:], history=baskets)
    assert (raised.value.code, raised.value.options) == (ErrorCode.OVERLAPPING_DATA, ["time"])
    assert model.evaluate(baskets[2400:], history=baskets[:2400]).n_next_baskets > 0


def test_holdout_without_returning_customers_is_evaluated_without_history(command, tmp_path):
    generate_lines(0, 200).with_columns(customer="basket").write_csv(path := tmp_path / "lines.csv")
    roles = [f"--{name}={name}" for name in ("basket", "item", "customer", "time")]
    exit_code, page, _ = command(
        "recommender", "fit", path, *roles, "--holdout", "1w", "-o", tmp_path / "m.parquet"
    )
    assert (exit_code, "popularity" in page) == (0, True)
