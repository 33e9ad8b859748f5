"""`Evaluation`: the accuracy of a recommender on holdout baskets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from basketry.core.summary import format_count
from basketry.output.formatting import format_percent
from basketry.output.sections import Grid, Paragraph, Section
from basketry.recommending.evaluation import HoldoutResult
from basketry.results.page import PageResult
from basketry.results.scores import (
    Interval,
    Recall,
    Scores,
    compute_leave_one_out_metrics,
    compute_mean_interval,
    compute_next_basket_metrics,
    compute_recall_by_cart,
)

_RANKER_TITLES = {
    "model": "model",
    "cart_alone": "cart alone",
    "own_items": "own commonest",
    "popularity": "popularity",
}
_BREAKDOWN_TITLES = ("coverage", "repeats", "new items")


@dataclass(frozen=True, repr=False)
class Evaluation(PageResult):
    """The metrics of a model and of its baselines, on the same carts with the same items hidden.

    Attributes:
        n: The number of suggestions per cart.
        n_carts: The number of baskets in which an item was hidden.
        model: The model's `hit_rate`, `mean_reciprocal_rank`, the 95% `hit_rate_interval` and
            `mean_reciprocal_rank_interval`, and its `coverage` of the catalogue.
        popularity: The same metrics for the baseline that suggests the most frequent items.
        gain_interval: The 95% interval of the model's hit rate minus that of `popularity`.
        saw_these_baskets: Whether the test baskets are the model's training baskets.
        cart_alone: With a history, the metrics of the same model without it. Every ranker then
            also has the hit rates of `repeats` and `new_items`.
        own_items: With a history, the metrics of the baseline that suggests each customer's most
            frequent items, padded with popular items.
        n_next_baskets: With a history, the number of baskets that were hidden entirely.
        next_basket: For those baskets, by ranker: the `recall`, its `recall_interval`, the
            `coverage`, and the recall of `repeats` and `new_items`.

    Example:
        >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
        >>> model = bk.Recommender.fit(orders[:900])
        >>> evaluation = model.evaluate(orders[900:])
        >>> evaluation.model.hit_rate > evaluation.popularity.hit_rate
        True
    """

    _title = "Recommender evaluation"

    n: int
    n_carts: int
    model: Scores
    popularity: Scores
    gain_interval: Interval
    saw_these_baskets: bool
    cart_alone: Scores | None = None
    own_items: Scores | None = None
    n_next_baskets: int = 0
    next_basket: dict[str, Recall] = field(default_factory=dict, hash=False)
    _files: tuple[Path, ...] = field(default=(), compare=False)

    @classmethod
    def _from_holdout_results(
        cls,
        n: int,
        leave_one_out: HoldoutResult,
        next_basket: HoldoutResult | None,
        is_training_data: bool,
        input_files: tuple[Path, ...],
    ) -> Evaluation:
        metrics = {
            name: compute_leave_one_out_metrics(leave_one_out, name) for name in leave_one_out.ranks
        }
        model_hits = compute_recall_by_cart(leave_one_out, "model")
        popularity_hits = compute_recall_by_cart(leave_one_out, "popularity")
        n_next_baskets, next_basket_metrics = 0, {}
        if next_basket is not None:
            n_next_baskets = len(next_basket.holdout)
            next_basket_metrics = {
                name: compute_next_basket_metrics(next_basket, name) for name in next_basket.ranks
            }
        return cls(
            n=n,
            n_carts=len(leave_one_out.holdout),
            model=metrics["model"],
            popularity=metrics["popularity"],
            gain_interval=compute_mean_interval(model_hits - popularity_hits),
            saw_these_baskets=is_training_data,
            cart_alone=metrics.get("cart_alone"),
            own_items=metrics.get("own_items"),
            n_next_baskets=n_next_baskets,
            next_basket=next_basket_metrics,
            _files=input_files,
        )

    @property
    def hit_rate(self) -> float:
        """The fraction of hidden items that the model suggested."""
        return self.model.hit_rate

    @property
    def beats_popularity(self) -> bool:
        """Whether the whole `gain_interval` lies above zero."""
        return self.gain_interval[0] > 0

    def to_polars(self) -> pl.DataFrame:
        """Return the metrics as a table.

        Returns:
            A frame with a row for each ranker. The next-basket columns start with `next_`.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> model = bk.Recommender.fit(orders[:900])
            >>> evaluation = model.evaluate(orders[900:])
            >>> evaluation.to_polars()["ranker"].to_list()
            ['model', 'popularity']
        """
        rows = []
        for name, metrics in self._get_metrics_by_ranker().items():
            row = {"ranker": name, **vars(metrics)}
            if name in self.next_basket:
                row |= {f"next_{key}": value for key, value in vars(self.next_basket[name]).items()}
            rows.append(row)
        return pl.DataFrame(rows).drop(() if self.next_basket else ("repeats", "new_items"))

    def _get_metrics_by_ranker(self) -> dict[str, Scores]:
        """Return the leave-one-out metrics of the rankers that were run, in display order."""
        return {name: metrics for name in _RANKER_TITLES if (metrics := getattr(self, name))}

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self._files

    def _build_sections(self) -> list[Section]:
        sections = self._build_leave_one_out_sections()
        if self.next_basket:
            sections += self._build_next_basket_sections()
        if self.saw_these_baskets:
            sections.append(
                Paragraph(
                    "These are the baskets that the model was fitted on, so its metrics are "
                    "optimistic. Evaluate it on holdout baskets."
                )
            )
        return sections

    def _build_leave_one_out_sections(self) -> list[Section]:
        rows = [
            (
                _RANKER_TITLES[name],
                _format_percent_with_interval(metrics.hit_rate, metrics.hit_rate_interval),
                "{:.3f} ({:.3f} to {:.3f})".format(
                    metrics.mean_reciprocal_rank, *metrics.mean_reciprocal_rank_interval
                ),
                *self._format_breakdown_cells(metrics),
            )
            for name, metrics in self._get_metrics_by_ranker().items()
        ]
        baskets = format_count(self.n_carts, "basket")
        if self.next_basket:
            baskets += " of known customers"
        comparison = "beats" if self.beats_popularity else "is no better than"
        low, high = (100 * bound for bound in self.gain_interval)
        return [
            Paragraph(
                f"One item was hidden in each of {baskets}. It is a hit if it was in the top {self.n}."
            ),
            _build_table(
                ("", "hit rate (95%)", "mean reciprocal rank (95%)", *_BREAKDOWN_TITLES), rows
            ),
            Paragraph(
                f"The model {comparison} popularity: its hit rate differs by {low:+.1f} to "
                f"{high:+.1f} points."
            ),
        ]

    def _build_next_basket_sections(self) -> list[Section]:
        rows = [
            (
                _RANKER_TITLES[name],
                _format_percent_with_interval(metrics.recall, metrics.recall_interval),
                *self._format_breakdown_cells(metrics),
            )
            for name, metrics in self.next_basket.items()
        ]
        return [
            Paragraph(
                f"Then {format_count(self.n_next_baskets, 'next basket')} were hidden entirely. "
                f"Recall is the fraction of a basket that was in the top {self.n}."
            ),
            _build_table(("", "recall (95%)", *_BREAKDOWN_TITLES), rows),
        ]

    def _format_breakdown_cells(self, metrics: Scores | Recall) -> list[str]:
        """Format the coverage and, with a history, the metrics of repeats and of new items."""
        fractions: list[float | None] = [metrics.coverage]
        if self.next_basket:
            fractions += [metrics.repeats, metrics.new_items]
        return ["" if fraction is None else format_percent(fraction) for fraction in fractions]


def _format_percent_with_interval(fraction: float, interval: Interval) -> str:
    return "{} ({} to {})".format(*map(format_percent, (fraction, *interval)))


def _build_table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Grid:
    """Return a table whose columns after the first are numeric. Surplus `header` cells are dropped."""
    n_columns = len(rows[0])
    return Grid(header[:n_columns], rows, range(1, n_columns))
