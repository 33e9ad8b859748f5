"""The `recommender` commands."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import basketry as bk
from basketry.cli.messages import get_log, print_message
from basketry.cli.options import InputFile, InputOptions, OutputOptions, RuntimeOptions
from basketry.errors import ErrorCode, OptionError, format_suggestion
lazy from basketry.cli import outputs
lazy from basketry.cli.inputs import protect_files, read_files
lazy from basketry.core.settings import Note

SuggestionCount = Annotated[
    int, Parameter(name=["--n", "-n"], help="The number of items to suggest. The default is 10.")
]
HistoryFiles = Annotated[
    list[str] | None,
    Parameter(
        help="A file of earlier baskets with customers, read with the same options. Repeat for more."
    ),
]
CustomerId = Annotated[str | None, Parameter(name="--for", help="The one customer to suggest for.")]
ExcludedItems = Annotated[
    list[str] | None, Parameter(help="An item never to suggest. Repeat for more.")
]
IncludeStopped = Annotated[bool, Parameter(help="Also suggest items that have stopped selling.")]
IncludeNonProducts = Annotated[
    bool, Parameter(help="Also suggest postage, fees, tips and coupons.")
]
ModelPath = Annotated[Path, Parameter(help="A model file that fit saved.")]

recommender_app = App(name="recommender", help="Suggest items for carts and customers.", sort_key=9)


@recommender_app.command(name="fit", sort_key=1)
def fit_model(
    *files: InputFile,
    output: Annotated[Path, Parameter(alias="-o")],
    holdout: str | None = None,
    input_options: InputOptions = InputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Fit a model on baskets and save it.

    Args:
        output: The .parquet file to save the model in.
        holdout: A final period, such as 3m, 2w or 10d, on which to first score a model fitted on the rest.
    """
    baskets = read_files(files, input_options, runtime_options, output)
    kwargs = runtime_options.to_kwargs()
    if holdout is not None:
        train, test = _split_holdout(baskets, holdout)
        holdout_model = bk.Recommender.fit(train, **kwargs)
        history = train if _has_returning_customers(train, test) else None
        outputs.print_page(holdout_model.evaluate(test, history=history, **kwargs))
    recommender = bk.Recommender.fit(baskets, **kwargs)
    recommender.save(output)
    _print_notes(recommender)
    print_message(f"{recommender} Written to {output}.")


@recommender_app.command(name="suggest", sort_key=2)
def suggest_items(
    model: ModelPath,
    /,
    *files: InputFile,
    cart: list[str] | None = None,
    history: HistoryFiles = None,
    customer_id: CustomerId = None,
    n: SuggestionCount = 10,
    exclude: ExcludedItems = None,
    include_non_products: IncludeNonProducts = False,
    include_stopped: IncludeStopped = False,
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Suggest items for the carts in files, or for one cart.

    Args:
        cart: An item of the one cart. Repeat for more.
    """
    if cart and files:
        raise OptionError(
            "Give files of carts or --cart, not both.", code=ErrorCode.CONFLICTING_OPTIONS
        )
    if history and cart and customer_id is None:
        raise OptionError(
            "--cart with --history requires the cart's customer. Name it with --for.",
            code=ErrorCode.MISSING_OPTION,
        )
    if customer_id is not None and not history:
        raise OptionError(
            f"--for {customer_id} requires earlier baskets. Name their file with --history.",
            code=ErrorCode.MISSING_OPTION,
        )
    output_path = outputs.validate_output_path(output_options)
    protect_files([model, *(history or ())], output_path)
    recommender = bk.Recommender.load(model)
    read_inputs = partial(
        read_files,
        input_options=input_options,
        runtime_options=runtime_options,
        output_path=output_path,
        model=recommender,
    )
    carts = [cart] if cart else read_inputs(files)
    unknown_items = recommender.unknown(cart or ())
    for item in unknown_items:
        suggestion = format_suggestion(str(item), map(str, recommender.items))
        print_message(f'The model has no item "{item}".{suggestion}')
    history_baskets = read_inputs(history) if history else None
    if history_baskets is not None and customer_id is not None:
        _warn_if_unknown_customer(recommender, history_baskets, customer_id)
    suggestions = recommender.recommend(
        carts,
        n,
        history=history_baskets,
        customer=customer_id,
        exclude=exclude,
        include_non_products=include_non_products,
        include_stopped=include_stopped,
        codes=output_options.codes,
        **runtime_options.to_kwargs(),
    )
    if cart and len(unknown_items) == len(cart):
        print_message("No item of --cart is in the model, so the suggestions do not depend on it.")
    if not include_non_products:
        _print_notes(recommender)
    outputs.write_suggestions(suggestions, output_options)


@recommender_app.command(name="next", sort_key=3)
def predict_next_basket(
    model: ModelPath,
    /,
    *files: InputFile,
    customer_id: CustomerId = None,
    n: SuggestionCount = 10,
    exclude: ExcludedItems = None,
    include_non_products: IncludeNonProducts = False,
    include_stopped: IncludeStopped = False,
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Suggest each customer's next basket, from files of their earlier baskets."""
    output_path = outputs.validate_output_path(output_options)
    protect_files([model], output_path)
    recommender = bk.Recommender.load(model)
    history = read_files(files, input_options, runtime_options, output_path, model=recommender)
    if customer_id is not None:
        _warn_if_unknown_customer(recommender, history, customer_id)
    suggestions = recommender.next_basket(
        history,
        n,
        customer=customer_id,
        exclude=exclude,
        include_non_products=include_non_products,
        include_stopped=include_stopped,
        codes=output_options.codes,
        **runtime_options.to_kwargs(),
    )
    if not include_non_products:
        _print_notes(recommender)
    outputs.write_suggestions(suggestions, output_options)


@recommender_app.command(name="evaluate", sort_key=4)
def evaluate_model(
    model: ModelPath,
    /,
    *files: InputFile,
    history: HistoryFiles = None,
    n: SuggestionCount = 10,
    include_non_products: IncludeNonProducts = False,
    input_options: InputOptions = InputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Score a model on held-out baskets, and compare it with baselines."""
    protect_files([model], None)
    recommender = bk.Recommender.load(model)
    baskets = read_files(files, input_options, runtime_options, model=recommender)
    history_baskets = (
        read_files(history, input_options, runtime_options, model=recommender) if history else None
    )
    kwargs = runtime_options.to_kwargs()
    outputs.print_page(
        recommender.evaluate(
            baskets, n, history=history_baskets, include_non_products=include_non_products, **kwargs
        )
    )


def _print_notes(recommender: bk.Recommender) -> None:
    get_log().add_notes(Note("chosen", text) for text in recommender.notes)


def _warn_if_unknown_customer(
    recommender: bk.Recommender, history: bk.Baskets, customer_id: str
) -> None:
    # Such a customer's next basket consists of fallback items, which score 0.
    if not recommender.next_basket(history, 1, customer=customer_id)["score"].sum():
        print_message(f'Customer "{customer_id}" has no earlier basket, so no history was used.')


def _has_returning_customers(train: bk.Baskets, test: bk.Baskets) -> bool:
    """Return whether a `test` basket of two or more items belongs to a customer of `train`."""
    if train.customers is None or test.customers is None:
        return False
    return test.customers.filter(test._data.sizes > 1).is_in(train.customers.implode()).any()


def _split_holdout(baskets: bk.Baskets, period: str) -> tuple[bk.Baskets, bk.Baskets]:
    """Split `baskets` into those before the final `period`, such as "3m", and those within it."""
    if not (match := re.fullmatch(r"(\d{1,3})([dwmy])", period.lower())):
        raise OptionError(f"--holdout must be a period such as 10d, 2w, 3m or 1y, got {period}.")
    length, unit = match[1], match[2].replace("m", "mo")  # to Polars, "m" means minutes
    times = baskets.between().times
    assert times is not None  # `between` raises without them
    start = str(times.sort().tail(1).dt.offset_by(f"-{length}{unit}").first())
    train, test = baskets.between(None, start), baskets.between(start, None)
    if not len(train):
        raise OptionError(f"--holdout {period} leaves no baskets to fit on. Give a shorter period.")
    return train, test
