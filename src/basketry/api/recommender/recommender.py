"""`Recommender`."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.job import run_job
from basketry.api.recommender.histories import (
    check_no_leakage,
    encode_history,
    encode_training_baskets,
)
from basketry.core.argsort import argsort_descending
from basketry.core.arrays import split_into_slices
from basketry.core.arrow import build_list_column, encode_list_column, find_codes
from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Catalogue, Items, Label, to_label_list
from basketry.core.fitted_reading import FittedReading
from basketry.core.item_lists import ItemLists
from basketry.core.settings import Settings
from basketry.core.summary import format_count
from basketry.core.thresholds import validate_integer
from basketry.errors import ErrorCode, InputError, OptionError, Options
from basketry.output.stored import read_stored_file, write_stored_file
from basketry.products.classification import ItemClassification
from basketry.products.non_product_names import NameEvidence, classify_names
from basketry.products.notes import describe_non_product_labels
from basketry.reading.carts import CartReader
from basketry.reading.options import ReadOptions
from basketry.reading.reader import as_baskets, read_source
from basketry.recommending.evaluation import evaluate_with_baselines
from basketry.recommending.history import CustomerBaskets
from basketry.recommending.model import RuleModel
from basketry.recommending.ranker import Ranker
from basketry.recommending.reasons import ReasonFormatter
from basketry.recommending.rule_weights import MAX_BASKET_SIZE
from basketry.recommending.sales import SalesStatistics
from basketry.recommending.storage import deserialize_model, serialize_model
from basketry.recommending.training import train_model
from basketry.results.evaluation import Evaluation
from basketry.results.rules import Rules
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray
from basketry.runtime.atomic_files import open_atomic
from basketry.runtime.progress import report_progress

_SUGGESTIONS_PER_BATCH = 1 << 17


class Recommender:
    """Ranked, explained suggestions for carts. Create one with `fit`, `from_rules` or `load`.

    A recommender is immutable, and so thread-safe.

    Example:
        >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
        >>> model = bk.Recommender.fit(orders[:900])
        >>> model.settings["n_baskets"]
        900
    """

    def __init__(
        self,
        model: RuleModel,
        catalogue: Catalogue,
        settings: Settings,
        fitted_reading: FittedReading,
        input_files: tuple[Path, ...] = (),
    ) -> None:
        self._model, self._catalogue, self._settings = model, catalogue, settings
        self._fitted_reading, self._input_files = fitted_reading, input_files

    @property
    def settings(self) -> dict[str, Any]:
        """`n_baskets`, and the hyperparameters that `fit` selected or the settings of the rules."""
        return self._settings.to_dict()

    @property
    def notes(self) -> list[str]:
        """Remarks on the model, such as that postage is not suggested."""
        return [note.text for note in describe_non_product_labels(self.non_products)]

    @property
    def non_products(self) -> list[Label]:
        """The items that are not products, such as postage, most frequent first."""
        items = self._model.non_product_items
        return self._catalogue.labels[
            items[argsort_descending(self._model.item_counts[items])]
        ].to_list()

    @property
    def items(self) -> list[Label]:
        """The labels of the items that the model knows."""
        return self._catalogue.labels.to_list()

    @property
    def stopped(self) -> list[Label]:
        """The items that had stopped selling by the end of the training baskets."""
        return self._catalogue.labels[self._model.sales.stopped_items].to_list()

    @classmethod
    def fit(
        cls, baskets: Baskets | Any, *, threads: int | None = None, progress: bool | None = None
    ) -> Recommender:
        """Learn weighted item-to-item rules. Hyperparameters are tuned on the latest of `baskets`.

        If the baskets have times, it also learns each item's recent sales. If they have times and
        customers, it learns the rerankers that are used with a customer's history.

        Args:
            baskets: `Baskets`, or anything that `read_baskets` reads without options.
            threads: The maximum number of threads. The default is one for each core.
            progress: Whether to show progress. By default it is shown in a terminal or a notebook.

        Returns:
            The model.

        Raises:
            InputError: The baskets cannot be read, have no items, or one has over 15,000 items.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model
            A recommender with ... rules among ... items.
        """
        with run_job(threads, progress):
            baskets = as_baskets(baskets)
            _validate_training_baskets(baskets)
            item_counts = _clear_category_counts(baskets.item_counts, baskets.catalogue)
            lists = baskets.lists.filter_items(item_counts > 0)
            model, hyperparameters = train_model(
                encode_training_baskets(lists, baskets), item_counts
            )
        settings = Settings(
            len(baskets),
            penalty=hyperparameters.regularization,
            power=hyperparameters.confidence_exponent,
        )
        model = replace(
            model, non_product_items=np.flatnonzero(ItemClassification(baskets).is_non_product)
        )
        return cls(
            model, baskets.catalogue, settings, baskets.fitted_reading, baskets.summary.files
        )

    @classmethod
    def from_rules(cls, rules: Rules) -> Recommender:
        """Score an item by the highest confidence of a matching rule with it in the consequent.

        Args:
            rules: A result of `association_rules` or `discover_rules`.

        Returns:
            The model.

        Raises:
            OptionError: `rules` is not a `Rules` object.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> bk.Recommender.from_rules(rules).recommend(["jam"], n=1)["score"].to_list()
            [1.0]
        """
        if not isinstance(rules, Rules):
            raise OptionError(
                f"rules must be a Rules object, got {type(rules).__name__}. Pass a result of "
                "association_rules or discover_rules."
            )
        table, context = rules._table, rules._context
        catalogue, item_counts = context.catalogue, context.item_counts
        if item_counts is None:  # loaded rules have only the counts of their sides, a lower bound
            sides, item_counts = table.sides, np.zeros(len(catalogue), np.int64)
            np.maximum.at(
                item_counts, sides.lists.codes, sides.counts[sides.lists.get_row_indices()]
            )
        item_counts = _clear_category_counts(item_counts, catalogue)
        consequents = table.get_consequent_lists().filter_items(~catalogue.mask_categories())
        rule_indices = consequents.get_row_indices()
        sales = SalesStatistics.from_counts(item_counts)
        if context.baskets is not None and context.baskets.catalogue is catalogue:
            classification = ItemClassification(context.baskets)
            non_product_items = np.flatnonzero(classification.is_non_product)
            sales = replace(sales, stopped_items=np.flatnonzero(classification.is_stopped))
        else:
            non_product_items = _find_non_products_by_name(catalogue, context.fitted_reading)
        model = RuleModel(
            antecedents=table.sides.lists.take(table.antecedents[rule_indices]),
            consequents=consequents.codes,
            weights=np.nan_to_num(table.compute_column("confidence"))[rule_indices],
            item_counts=item_counts,
            is_additive=False,
            sales=sales,
            non_product_items=non_product_items,
        )
        return cls(model, catalogue, context.settings, context.fitted_reading, context.input_paths)

    def read_baskets(
        self,
        source: Any,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Baskets:
        """Read carts or a history with the reading options of the training baskets.

        Nothing is inferred again. `recommend`, `next_basket` and `evaluate` read their arguments
        in the same way, so call this only to add options.

        Args:
            source: Anything that `basketry.read_baskets` reads. If it lacks the training baskets'
                item column, it is read as that function would.
            threads: The maximum number of threads. The default is one for each core.
            progress: Whether to show progress. By default it is shown in a terminal or a notebook.
            **options: Options of `basketry.read_baskets`, which override the fitted ones.

        Returns:
            The baskets.

        Raises:
            InputError: The source cannot be read.
            OptionError: An option is out of range.

        Example:
            >>> model = bk.Recommender.fit("examples/orders.csv")
            >>> model.read_baskets("examples/orders.csv", only="order = 10001").summary.roles["item"]
            'sku'
        """
        with run_job(threads, progress):
            return Baskets(read_source(source, ReadOptions(**options), self._fitted_reading))

    def recommend(
        self,
        carts: Any,
        n: int = 10,
        *,
        history: Baskets | Any = None,
        customer: Label | None = None,
        exclude: Items | None = None,
        include_non_products: bool = False,
        include_stopped: bool = False,
        codes: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pl.DataFrame:
        """Suggest items for one cart or for millions.

        Args:
            carts: One cart as a list of items, or many as anything that `read_baskets` reads or
                returns.
            n: The number of suggestions per cart.
            history: Earlier baskets with customers. Only those before a cart's time are used, and an
                item that the customer returned in full is not suggested. Its index is cached, so
                pass the same `Baskets` object on each call.
            customer: The customer id of all the carts, for carts that have none.
            exclude: Items never to suggest, such as those out of stock.
            include_non_products: Also suggest postage, fees, tips and coupons.
            include_stopped: Also suggest items that have stopped selling.
            codes: Add each item's code, as `item_code`.
            threads: The maximum number of threads. The default is one for each core.
            progress: Whether to show progress. By default it is shown in a terminal or a notebook.

        Returns:
            A Polars frame of `cart`, `rank`, `item`, `score` and `because`. Popular items pad a
            result shorter than `n`; they have a score of 0 and an empty `because`.

        Raises:
            InputError: The carts cannot be read, or there are several and no item of theirs is
                known. With a history, it or the carts have no customers.
            OptionError: `n` is not a positive integer, or `customer` is given without `history`.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model.recommend(["gin"], n=1).select("item", "because").rows()
            [('tonic water', ['gin'])]
        """
        with run_job(threads, progress):
            lists, baskets = self._cart_reader.read(carts)
            if not include_non_products and len(self._model.non_product_items):
                lists = lists.filter_items(self._is_product)
            ranker = self._create_ranker(
                n,
                exclude,
                include_non_products=include_non_products,
                include_stopped=include_stopped,
            )
            if history is not None:
                encoded = encode_history(as_baskets(history, self._fitted_reading), self._catalogue)
                ranker = encoded.attach_to(ranker)
                encoded_carts = encoded.encode_carts(lists, baskets, customer)
            elif customer is None:
                encoded_carts = CustomerBaskets.from_lists(lists)
            else:
                raise OptionError(
                    Options(customer=customer),
                    " requires ",
                    Options(history=...),
                    ". Pass the earlier baskets too.",
                    code=ErrorCode.MISSING_OPTION,
                )
            cart_ids = None if baskets is None else baskets.ids
            return self._build_suggestion_frame(ranker, encoded_carts, "cart", cart_ids, codes)

    def next_basket(
        self,
        history: Baskets | Any,
        n: int = 10,
        *,
        customer: Label | None = None,
        exclude: Items | None = None,
        include_non_products: bool = False,
        include_stopped: bool = False,
        codes: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pl.DataFrame:
        """Suggest what each customer will buy next, but no item that they returned in full.

        Args:
            history: Baskets with customers, and preferably with times.
            n: The number of suggestions per customer.
            customer: The only customer to suggest for. An unknown one gets popular items.
            exclude: Items never to suggest, such as those out of stock.
            include_non_products: Also suggest postage, fees, tips and coupons.
            include_stopped: Also suggest items that have stopped selling.
            codes: Add each item's code, as `item_code`.
            threads: The maximum number of threads. The default is one for each core.
            progress: Whether to show progress. By default it is shown in a terminal or a notebook.

        Returns:
            A Polars frame of `customer`, `rank`, `item`, `score` and `because`.

        Raises:
            InputError: The history cannot be read, has no customers, or has no known item.
            OptionError: `n` is not a positive integer.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv")
            >>> bk.Recommender.fit(orders).next_basket(orders, n=1).columns
            ['customer', 'rank', 'item', 'score', 'because']
        """
        with run_job(threads, progress):
            encoded = encode_history(as_baskets(history, self._fitted_reading), self._catalogue)
            if customer is None:
                ids, indices = encoded.customer_ids, np.arange(len(encoded.customer_ids))
            else:
                ids, indices = (
                    pl.Series([customer]),
                    np.array([encoded.find_customer_index(customer)]),
                )
            empty_lists = ItemLists.from_matrix(np.empty((len(ids), 0), np.int32))
            carts = CustomerBaskets.from_lists(empty_lists)._replace(customers=indices)
            ranker = self._create_ranker(
                n,
                exclude,
                include_non_products=include_non_products,
                include_stopped=include_stopped,
            )
            ranker = encoded.attach_to(ranker)
            return self._build_suggestion_frame(ranker, carts, "customer", ids, codes)

    def unknown(self, items: Items) -> list[Label]:
        """Find the items that the model would ignore.

        Args:
            items: One item or several, by name or code.

        Returns:
            Those of `items` that are not in the model's catalogue.

        Raises:
            OptionError: `items` is not an item or a list of items.

        Example:
            >>> bk.Recommender.fit([["tea", "jam"]]).unknown(["Tea", "cake"])
            ['cake']
        """
        return [
            item
            for item in to_label_list("items", items)
            if not len(self._cart_reader.encode_items([item]))
        ]

    def evaluate(
        self,
        baskets: Baskets | Any,
        n: int = 10,
        *,
        history: Baskets | Any = None,
        seed: int = 0,
        include_non_products: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Evaluation:
        """Measure leave-one-out accuracy: hide a random item of each basket of two or more items.

        Args:
            baskets: Holdout baskets that the model was not fitted on, preferably later ones.
            n: The number of suggestions per cart.
            history: Earlier baskets with customers. Then only the baskets of customers with an
                earlier one are used, and next-basket recall is measured too.
            seed: The random seed for the choice of hidden items.
            include_non_products: Also hide and suggest postage, fees, tips and coupons.
            threads: The maximum number of threads. The default is one for each core.
            progress: Whether to show progress. By default it is shown in a terminal or a notebook.

        Returns:
            The model's hit rate and other metrics, and those of the baselines.

        Raises:
            InputError: The baskets cannot be read, share no item with the model, or have none of
                two items. With a history, none of them follows a basket of its customer.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model.evaluate(orders[900:], n=3).beats_popularity
            True
        """
        with run_job(threads, progress):
            baskets, model = as_baskets(baskets, self._fitted_reading), self._model
            lists = baskets.recode_lists(self._catalogue)
            ranker = self._create_ranker(
                n, None, include_non_products=include_non_products, include_stopped=False
            )
            if baskets.catalogue.category_pairs:
                lists = lists.filter_items(model.item_counts > 0)
            input_files = (*self._input_files, *baskets.summary.files)
            if history is None:
                test_baskets = CustomerBaskets.from_lists(lists)
            else:
                history = as_baskets(history, self._fitted_reading)
                encoded = encode_history(history, self._catalogue)
                ranker = encoded.attach_to(ranker)
                test_baskets = encoded.encode_carts(lists, baskets)
                input_files += history.summary.files
                check_no_leakage(baskets, history)
            basket_sizes = np.maximum(baskets.sizes, lists.sizes)
            leave_one_out, next_basket = evaluate_with_baselines(
                ranker,
                test_baskets,
                basket_sizes,
                validate_integer("seed", seed, minimum=0),
                model.find_omitted_items(
                    include_non_products=include_non_products, include_stopped=True
                ),
            )
            if not len(leave_one_out.holdout):
                condition = (
                    ""
                    if history is None
                    else " whose customer has an earlier basket in the history"
                )
                raise InputError(
                    f"{baskets.summary.source} has no basket of two or more items{condition}. "
                    "Evaluate on data that has such baskets.",
                    code=ErrorCode.INSUFFICIENT_DATA,
                )
            is_training_data = len(baskets) == self._settings.n_baskets and np.array_equal(
                lists.count_items(len(model.item_counts)), model.item_counts
            )
        return Evaluation._from_holdout_results(
            n, leave_one_out, next_basket, is_training_data, input_files
        )

    def to_polars(self) -> pl.DataFrame:
        """List the model's rules.

        Returns:
            A frame of `antecedent`, `item` and `weight`.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model.to_polars().columns
            ['antecedent', 'item', 'weight']
        """
        model, labels = self._model, self._catalogue.labels
        antecedents = build_list_column(model.antecedents, labels)
        return pl.DataFrame(
            {"antecedent": antecedents, "item": labels[model.consequents], "weight": model.weights}
        )

    def save(self, path: str | Path) -> None:
        """Write the model atomically as a Parquet file, which contains no baskets or customers.

        Args:
            path: The file to write.

        Raises:
            OutputError: The file is an input, or cannot be written.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model.save("model.parquet")
        """
        metadata = {
            "subject": "recommender",
            "settings": self.settings,
            "items": self._catalogue.to_json(),
            "reading": asdict(self._fitted_reading),
            **serialize_model(self._model),
        }
        with open_atomic(Path(path), self._input_files, needs_seek=True) as file:
            write_stored_file(file, iter([self.to_polars()]), metadata)

    @classmethod
    def load(cls, path: str | Path) -> Recommender:
        """Load a saved model.

        Args:
            path: A file that `save` wrote.

        Returns:
            The model, which gives the same suggestions as before.

        Raises:
            InputError: The file is missing, damaged, from a newer basketry, or not a model.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> model.save("model.parquet")
            >>> bk.Recommender.load("model.parquet").settings == model.settings
            True
        """
        frame, metadata = read_stored_file(path)
        if metadata["subject"] != "recommender":
            raise InputError(
                f"{path} contains {metadata['subject']}, not a model. Open it with basketry.load.",
                code=ErrorCode.WRONG_CONTENT,
            )
        catalogue = Catalogue.from_json(metadata["items"])
        antecedents = encode_list_column(frame["antecedent"], catalogue.labels)
        consequents = find_codes(frame["item"], catalogue.labels)
        model = deserialize_model(antecedents, consequents, frame["weight"].to_numpy(), metadata)
        fitted_reading = FittedReading(**metadata.get("reading", {}))
        if "non_products" not in metadata:  # the file is from an earlier release
            non_product_items = _find_non_products_by_name(catalogue, fitted_reading)
            model = replace(model, non_product_items=non_product_items)
        return cls(model, catalogue, Settings.from_dict(metadata["settings"]), fitted_reading)

    def __repr__(self) -> str:
        rules = format_count(len(self._model.weights), "rule")
        items = format_count(len(self._catalogue), "item")
        return f"A recommender with {rules} among {items}."

    @cached_property
    def _cart_reader(self) -> CartReader:
        return CartReader(self._catalogue, self._model.item_counts, self._fitted_reading)

    @cached_property
    def _default_ranker(self) -> Ranker:
        """The ranker that has the default options, cached for the latency of single carts."""
        return Ranker.from_model(self._model, 1, self._model.find_omitted_items())

    @cached_property
    def _is_product(self) -> BoolArray:
        return ~np.isin(np.arange(len(self._catalogue)), self._model.non_product_items)

    @cached_property
    def _reason_formatter(self) -> ReasonFormatter:
        return ReasonFormatter(self._catalogue.labels)

    def _create_ranker(
        self, n: int, exclude: Items | None, *, include_non_products: bool, include_stopped: bool
    ) -> Ranker:
        """Validate the options of a request, and return a ranker for it that has no history."""
        excluded_items: IntArray = self._cart_reader.encode_items(
            to_label_list("exclude", () if exclude is None else exclude)
        )
        n = validate_integer("n", n)
        if not (len(excluded_items) or include_non_products or include_stopped):
            return self._default_ranker.with_top_n(n)
        omitted_items = self._model.find_omitted_items(
            include_non_products=include_non_products, include_stopped=include_stopped
        )
        return Ranker.from_model(self._model, n, np.append(excluded_items, omitted_items))

    def _build_suggestion_frame(
        self,
        ranker: Ranker,
        carts: CustomerBaskets,
        id_column: str,
        ids: pl.Series | None,
        include_codes: bool,
    ) -> pl.DataFrame:
        """Rank items for `carts` in parallel. `id_column` has their `ids`, or else their indices."""
        job_cost, n_carts = ranker.estimate_cost(carts), len(carts.lists)

        def rank_batch(rows: slice) -> pl.DataFrame:
            report_progress("Scoring carts", rows.start / max(n_carts, 1))
            suggestions = ranker.rank_items(carts.take(rows), job_cost)
            cart_indices = suggestions.cart_indices + rows.start
            items = suggestions.items.view(np.uint32)
            columns = {
                id_column: pl.Series(cart_indices) if ids is None else ids[cart_indices],
                "rank": pl.Series(suggestions.ranks),
                "item": self._catalogue.labels[items],
                **({"item_code": self._catalogue.keys[items]} if include_codes else {}),
                "score": pl.Series(suggestions.scores),
                "because": self._reason_formatter.build_column(ranker, suggestions),
            }
            return pl.DataFrame([column.alias(name) for name, column in columns.items()])

        batches = split_into_slices(n_carts, _SUGGESTIONS_PER_BATCH // ranker.options.n + 1)
        return pl.concat(parallel.map_tasks(rank_batch, batches))


def _validate_training_baskets(baskets: BasketData) -> None:
    """Raise if `baskets` has no items, or a basket of more than `MAX_BASKET_SIZE` items."""
    source = baskets.summary.source
    if not len(baskets.catalogue):
        raise InputError(
            f"{source} has no items. Fit the model on non-empty baskets.",
            code=ErrorCode.INSUFFICIENT_DATA,
        )
    if (max_size := int(baskets.sizes.max(initial=0))) > MAX_BASKET_SIZE:
        raise InputError(
            f"{source} has a basket of {max_size:,} items. Fitting counts every pair of items, so "
            f"the limit is {MAX_BASKET_SIZE:,}. Read it with ",
            Options(max_basket_size=MAX_BASKET_SIZE),
            ".",
            code=ErrorCode.INPUT_TOO_LARGE,
        )


def _find_non_products_by_name(catalogue: Catalogue, fitted_reading: FittedReading) -> Int64Array:
    """Return the items with a conclusive non-product name, if the baskets were order lines."""
    if fitted_reading.options.get("layout") != "long":
        return np.empty(0, np.int64)
    return np.flatnonzero(classify_names(catalogue) == NameEvidence.CONCLUSIVE)


def _clear_category_counts(item_counts: Int64Array, catalogue: Catalogue) -> Int64Array:
    """Return `item_counts` with 0 for each category, so that no category is suggested."""
    return np.where(catalogue.mask_categories(), 0, item_counts)
