"""Run benchmark suites, and print their results as Markdown."""

import argparse
import subprocess
import sys

from benchmarks import (
    bounds,
    decisions,
    features,
    followups,
    histories,
    mining,
    processes,
    recommending,
    scale,
    sequences,
    significance,
    spark,
)

SUITES = {
    "headline": mining.benchmark_all_peers,
    "quick": mining.benchmark_pyfim_only,
    "lists": mining.benchmark_python_lists,
    "search": mining.benchmark_counting,
    "shapes": mining.benchmark_synthetic_shapes,
    "apriori": mining.benchmark_apriori,
    "condensed": mining.benchmark_condensed_itemsets,
    "threads": mining.benchmark_two_threads,
    "scaling": mining.benchmark_thread_scaling,
    "startup": processes.benchmark_startup,
    "command": processes.benchmark_file_to_file,
    "reading": scale.benchmark_reading,
    "roles": scale.benchmark_reading_roles,
    "scale": scale.benchmark_large_inputs,
    "features": features.benchmark_features,
    "commands": features.benchmark_commands,
    "constraints": features.benchmark_constraints,
    "decisions": decisions.evaluate_product_analyses,
    "shops": decisions.benchmark_shop_commands,
    "histories": histories.evaluate_history_accuracy,
    "history_speed": histories.benchmark_history_speed,
    "trust": significance.evaluate_error_rates,
    "followups": followups.evaluate_followups,
    "accuracy": recommending.evaluate_accuracy,
    "serving": recommending.benchmark_serving,
    "sequences": sequences.benchmark_sequences,
    "sequence_spark": sequences.benchmark_sequences_on_spark,
    "sequence_bounds": sequences.benchmark_sequence_bounds,
    "spark": spark.benchmark_spark,
    "bounds": bounds.benchmark_worst_cases,
}
"""The function of each suite name. Its docstring is the suite's line in `--help`."""

if __name__ == "__main__":
    listing = "\n".join(f"  {name:15} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Set BASKETRY_DATA to use the public data sets too.",
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="the default is headline")
    names = parser.parse_args().suites or ["headline"]
    if unknown_names := set(names) - set(SUITES):
        parser.error(f"unknown suite {unknown_names.pop()}; --help lists the suites")
    if len(names) == 1:
        subprocess.run([sys.executable, "-m", "basketry", "warm-up"], check=True)
        SUITES[names[0]]()
    else:  # a child would inherit the peak memory that an earlier suite left in this process
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
