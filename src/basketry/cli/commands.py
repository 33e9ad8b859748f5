"""The commands. The library is imported only when one runs, so that `--help` is fast."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import basketry as bk
from basketry.cli.options import (
    AlgorithmOptions,
    InputFile,
    InputOptions,
    OutputOptions,
    RuleOptions,
    RuntimeOptions,
    SearchOptions,
    ThresholdOptions,
    VerbosityOptions,
)
from basketry.cli.recommending import recommender_app
lazy from basketry.cli import outputs
lazy from basketry.cli.inputs import protect_files, read_files, read_sequence_files
lazy from basketry.cli.messages import print_message

IncludeNonProducts = Annotated[
    bool, Parameter(help="Also search lines that are not products, such as postage and coupons.")
]
IncludeStopped = Annotated[bool, Parameter(help="Also list products that have stopped selling.")]

app = App(
    name="basketry",
    help="Find what goes together: frequent itemsets and association rules.",
    version=bk.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False, json_list=False, json_dict=False),
    suppress_keyboard_interrupt=False,
)
app.command(recommender_app)


@app.command(name="discover", sort_key=1)
def discover_rules(
    *files: InputFile,
    alpha: float = 0.05,
    why_not: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    include_non_products: IncludeNonProducts = False,
    search_options: SearchOptions = SearchOptions(),
    rule_options: RuleOptions = RuleOptions(),
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Find the statistically significant rules. No threshold is required.

    Args:
        alpha: The accepted probability of reporting any rule whose odds ratio among similar baskets
            is at most 1.2. The default is 0.05.
        why_not: Only explain why one rule is absent. Give its antecedent items, then its consequent.
    """
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path, controls_for_size=True)
    rules = bk.discover_rules(
        baskets,
        alpha=alpha,
        include_non_products=include_non_products,
        where=output_options.where,
        sort_by=output_options.sort_by,
        **search_options.to_kwargs(),
        **rule_options.to_kwargs(),
        **runtime_options.to_kwargs(),
    )
    if why_not:
        outputs.print_answer(rules.why_not(why_not[:-1], why_not[-1]))
    else:
        outputs.write_result(rules, output_options, baskets)


@app.command(name="companions", sort_key=2)
def find_companions(
    *files: InputFile,
    of: list[str] | None = None,
    n: Annotated[int, Parameter(name=["--n", "-n"])] = 10,
    alpha: float = 0.05,
    min_count: int = 3,
    excluding: list[str] | None = None,
    include_non_products: IncludeNonProducts = False,
    include_stopped: IncludeStopped = False,
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Find the items associated with one item, or the "frequently bought together" table for all.

    Args:
        of: An item, by name or code. Repeat for more. With --group, each group gets a list.
        n: The maximum number of companions per item. The default is 10.
        alpha: The accepted probability of a false companion in an item's list. The default is 0.05.
        min_count: The minimum number of baskets that contain both items. The default is 3.
        excluding: An item to exclude. Repeat for more.
    """
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path, controls_for_size=True)
    kwargs = runtime_options.to_kwargs()
    findings = bk.companions(
        baskets,
        of,
        n,
        alpha=alpha,
        min_count=min_count,
        excluding=excluding,
        include_non_products=include_non_products,
        include_stopped=include_stopped,
        **kwargs,
    )
    findings = findings._filter_sort_head(output_options.where, output_options.sort_by, None)
    outputs.write_result(findings, output_options, baskets)


@app.command(name="substitutes", sort_key=3)
def find_substitutes(
    *files: InputFile,
    of: list[str] | None = None,
    alpha: float = 0.05,
    excluding: list[str] | None = None,
    top: int | None = None,
    include_non_products: IncludeNonProducts = False,
    include_stopped: IncludeStopped = False,
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Find the pairs of items that the same customers buy, but not in the same basket.

    Args:
        of: An item whose substitutes to find, by name or code. Repeat for more.
        alpha: The accepted probability of reporting any false pair. The default is 0.05.
        excluding: An item to exclude. Repeat for more.
        top: The number of leading results to keep.
    """
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path, controls_for_size=True)
    kwargs = runtime_options.to_kwargs()
    findings = bk.substitutes(
        baskets,
        of,
        alpha=alpha,
        excluding=excluding,
        include_non_products=include_non_products,
        include_stopped=include_stopped,
        **kwargs,
    )
    findings = findings._filter_sort_head(output_options.where, output_options.sort_by, top)
    outputs.write_result(findings, output_options, baskets)


@app.command(name="followups", sort_key=3)
def discover_followups(
    *files: InputFile,
    within: str = "60d",
    antecedent: list[str] | None = None,
    consequent: list[str] | None = None,
    alpha: float = 0.05,
    top: int | None = None,
    include_non_products: IncludeNonProducts = False,
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Find what customers first buy soon after another item, significantly more often than expected.

    Args:
        within: The window after a purchase, in whole days, such as 30d or 8w. The default is 60d.
        antecedent: An item allowed as the earlier purchase. Repeat for more.
        consequent: An item allowed as the later purchase. Repeat for more.
        alpha: The accepted probability of reporting any false follow-up. The default is 0.05.
        top: The number of leading results to keep.
    """
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path, controls_for_size=True)
    findings = bk.discover_followups(
        baskets,
        within=within,
        antecedent=antecedent,
        consequent=consequent,
        alpha=alpha,
        include_non_products=include_non_products,
        **runtime_options.to_kwargs(),
    )
    findings = findings._filter_sort_head(output_options.where, output_options.sort_by, top)
    outputs.write_result(findings, output_options, baskets)


@app.command(name="rules", sort_key=4)
def mine_rules(
    *files: InputFile,
    max_consequent_size: Annotated[int | None, Parameter(group="Rules")] = None,
    non_redundant: Annotated[bool, Parameter(group="Rules")] = False,
    evaluate: Annotated[list[str] | None, Parameter(group="Rules")] = None,
    search_options: SearchOptions = SearchOptions(),
    rule_options: RuleOptions = RuleOptions(),
    algorithm_options: AlgorithmOptions = AlgorithmOptions(),
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """List every rule that reaches the thresholds.

    Args:
        max_consequent_size: The maximum number of items in the consequent.
        non_redundant: Drop a rule if a more general one has at least its confidence.
        evaluate: Count the rules on this other file, read with the same options.
    """
    output_path = outputs.validate_output_path(output_options)
    protect_files(evaluate or (), output_path)
    baskets = read_files(files, input_options, runtime_options, output_path)
    kwargs = search_options.to_kwargs() | rule_options.to_kwargs() | algorithm_options.to_kwargs()
    deferred_top = kwargs.pop("top", None) if non_redundant else None
    rules = bk.association_rules(
        baskets,
        max_consequent_size=max_consequent_size,
        where=output_options.where,
        sort_by=output_options.sort_by or "lift",
        **kwargs,
        **runtime_options.to_kwargs(),
    )
    if non_redundant:
        rules = rules.non_redundant()
    if deferred_top is not None:
        rules = rules.head(deferred_top)
    if evaluate:
        baskets = read_files(evaluate, input_options, runtime_options)
        rules = rules.evaluate(baskets)
    outputs.write_result(rules, output_options, baskets)


@app.command(name="itemsets", sort_key=5)
def mine_itemsets(
    *files: InputFile,
    search_options: SearchOptions = SearchOptions(),
    algorithm_options: AlgorithmOptions = AlgorithmOptions(),
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """List the frequent itemsets."""
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path)
    kwargs = search_options.to_kwargs() | algorithm_options.to_kwargs()
    deferred_top = kwargs.pop("top", None) if output_options.defers_top else None
    itemsets = bk.frequent_itemsets(baskets, **kwargs, **runtime_options.to_kwargs())
    itemsets = itemsets._filter_sort_head(
        output_options.where, output_options.sort_by, deferred_top
    )
    outputs.write_result(itemsets, output_options, baskets)


@app.command(name="sequences", sort_key=5)
def mine_sequences(
    *files: InputFile,
    max_gap: str | None = None,
    kind: Literal["all", "closed"] = "all",
    max_results: int | Literal["none"] | None = None,
    search_options: SearchOptions = SearchOptions(),
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """List the frequent sequences of order lines, an event log, or a file with one sequence a line.

    Args:
        max_gap: The most time between consecutive events, such as 30d, or a number of events.
        kind: The kind of sequences to mine.
        max_results: Fail if the result has more rows. The default is 50 million; none is no limit.
    """
    output_path = outputs.validate_output_path(output_options)
    data = read_sequence_files(files, input_options, runtime_options, output_path)
    kwargs = search_options.to_kwargs() | runtime_options.to_kwargs()
    if max_results is not None:
        kwargs["max_results"] = None if max_results == "none" else max_results
    deferred_top = kwargs.pop("top", None) if output_options.defers_top else None
    sequences = bk.mine_sequences(data, max_gap=max_gap, kind=kind, **kwargs)._filter_sort_head(
        output_options.where, output_options.sort_by, deferred_top
    )
    outputs.write_result(sequences, output_options, bk.Baskets(data.baskets))


@app.command(name="compare", sort_key=6)
def compare_groups(
    *files: InputFile,
    alpha: float = 0.05,
    search_options: SearchOptions = SearchOptions(),
    input_options: InputOptions = InputOptions(),
    output_options: OutputOptions = OutputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Find the patterns that differ significantly between the groups of --group.

    Args:
        alpha: The accepted probability of reporting any false difference. The default is 0.05.
    """
    output_path = outputs.validate_output_path(output_options)
    baskets = read_files(files, input_options, runtime_options, output_path, controls_for_size=True)
    kwargs = search_options.to_kwargs() | runtime_options.to_kwargs()
    deferred_top = kwargs.pop("top", None) if output_options.defers_top else None
    comparison = bk.compare_groups(baskets, alpha=alpha, **kwargs)._filter_sort_head(
        output_options.where, output_options.sort_by, deferred_top
    )
    outputs.write_result(comparison, output_options, baskets)


@app.command(name="profile", sort_key=7)
def profile_baskets(
    *files: InputFile,
    write_preset: Path | None = None,
    input_options: InputOptions = InputOptions(),
    runtime_options: RuntimeOptions = RuntimeOptions(),
) -> None:
    """Show the input summary, basket sizes, top items, and itemset count at each threshold.

    Args:
        write_preset: Save how the files were read in this TOML file, for --preset.
    """
    baskets = read_files(files, input_options, runtime_options, write_preset, print_summary=False)
    if write_preset is not None:
        baskets.write_preset(write_preset)
    outputs.print_page(bk.profile(baskets, **runtime_options.to_kwargs()))


@app.command(name="explain", sort_key=8)
def explain_exercise(
    *files: InputFile,
    min_confidence: str = "0.5",
    kind: Literal["all", "closed", "maximal"] = "all",
    algorithm: Literal["apriori", "growth", "fpgrowth"] = "apriori",
    candidates: Literal["extend", "join"] | None = None,
    markdown: bool = False,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    threshold_options: ThresholdOptions = ThresholdOptions(),
    input_options: InputOptions = InputOptions(),
    verbosity_options: VerbosityOptions = VerbosityOptions(),
) -> None:
    """Solve a small exercise and show every step.

    Args:
        min_confidence: The minimum confidence, such as 0.8 or 80%. The default is 50%.
        kind: Also derive the closed or the maximal itemsets.
        algorithm: Apriori's tables, or the FP-tree for growth or fpgrowth. The default is apriori.
        candidates: Apriori's candidate generation. The default is extend.
        markdown: Print Markdown.
        output: Write a .md, .html or .txt file.
    """
    baskets = read_files(
        files, input_options, RuntimeOptions(quiet=verbosity_options.quiet), output
    )
    explanation = bk.explain(
        baskets,
        min_confidence=min_confidence,
        kind=kind,
        algorithm=algorithm,
        candidates=candidates,
        **threshold_options.to_kwargs(),
    )
    if output is not None:
        explanation.write(output)
    elif markdown:
        outputs.print_text(explanation.to_markdown())
    else:
        outputs.print_page(explanation)


@app.command(sort_key=10)
def warm_up(*, verbosity_options: VerbosityOptions = VerbosityOptions()) -> None:
    """Compile any kernel that the installed package lacks."""
    bk.warm_up()
    print_message("Every kernel is compiled.")
