"""Mining speed and memory against peer libraries."""

from dataclasses import replace

from benchmarks.datasets import is_available, load_dataset
from benchmarks.implementations import (
    MiningCase,
    prepare_basketry,
    prepare_efficient_apriori,
    prepare_mlxtend,
    prepare_pyfim,
    prepare_rusket,
)
from benchmarks.measuring import MarkdownTable, measure_best_time, measure_in_subprocess

ITEMSET_CASES = [
    MiningCase("chess", 1598),
    MiningCase("mushroom", 813),
    MiningCase("retail", 9),
    MiningCase("T10I4D100K", 10),
    MiningCase("BMS-WebView-1", 35),
    MiningCase("covtype", 58),
    MiningCase("Online Retail", 60),
]
HEADLINE_CASES = [
    *ITEMSET_CASES,
    MiningCase("chess", 1918, 0.9),
    MiningCase("retail", 9, 0.5),
    MiningCase("Online Retail", 60, 0.5),
]
SYNTHETIC_CASES = [
    MiningCase("quest-sparse", 20),
    MiningCase("quest-sparse", 20, 0.5),
    MiningCase("quest-words", 40),
    MiningCase("dense", 3000),
    MiningCase("long-baskets", 250),
    MiningCase("100k-items", 20),
    MiningCase("few-rows", 14),
    MiningCase("10M-rows", 5000),
    MiningCase("one-heavy-item", 250),
]
APRIORI_CASES = [
    MiningCase(name, count, algorithm="apriori")
    for name, count in [
        ("chess", 1598),
        ("mushroom", 813),
        ("retail", 89),
        ("retail", 9),
        ("T10I4D100K", 100),
        ("T10I4D100K", 10),
        ("Online Retail", 60),
    ]
]
CONDENSED_CASES = [
    *(
        MiningCase(name, n, kind="closed")
        for name, n in [("chess", 959), ("mushroom", 8), ("retail", 4), ("Online Retail", 42)]
    ),
    *(
        MiningCase(name, n, kind="maximal")
        for name, n in [("chess", 639), ("retail", 4), ("Online Retail", 42)]
    ),
]
GENERATOR_CASES = [
    MiningCase(name, n, kind="generators")
    for name, n in [("chess", 1279), ("retail", 4), ("Online Retail", 42)]
]

# Each peer has a list of variants, each a `prepare_` function and its further arguments.
PYFIM = {"pyfim": [(prepare_pyfim, "eclat"), (prepare_pyfim, "fpgrowth")]}
FAST_PEERS = {**PYFIM, "rusket": [(prepare_rusket, "eclat"), (prepare_rusket, "fpgrowth")]}
ALL_PEERS = {
    **FAST_PEERS,
    "mlxtend": [(prepare_mlxtend,)],
    "efficient-apriori": [(prepare_efficient_apriori,)],
}


def _filter_available(cases):
    return [case for case in cases if is_available(case.dataset)]


def _compare_with_peers(title, cases, peers):
    """Run each case with basketry and every peer, and exit if any result differs.

    A peer after the first times out at 4 seconds more than the fastest peer so far.
    """
    table = MarkdownTable(title, "Case", "Results", "basketry", *peers, "Against the fastest")
    for case in _filter_available(cases):
        load_dataset(case.dataset)  # create the file outside the measurement
        measurement = measure_in_subprocess(prepare_basketry, case)
        peer_measurements = []
        for variants in peers.values():
            peer_times = [peer.seconds for peer in peer_measurements]
            timeout = round(4 + min(peer_times)) if peer_times else 300
            attempts = [
                measure_in_subprocess(prepare, case, *arguments, timeout=timeout, min_runs=1)
                for prepare, *arguments in variants
            ]
            for attempt in attempts:
                if not attempt.failure and attempt.summary != measurement.summary:
                    raise SystemExit(
                        f"{case}: basketry gave {measurement.summary}, but a peer gave "
                        f"{attempt.summary}."
                    )
            peer_measurements.append(min(attempts, key=lambda attempt: attempt.seconds))
        peer_seconds = min(peer.seconds for peer in peer_measurements)
        speedup = table.record_speedup(peer_seconds, measurement.seconds)
        row_count, _ = measurement.summary
        table.print_row(case, f"{row_count:,}", measurement, *peer_measurements, speedup)
    table.print_speedup_summary()


def benchmark_all_peers():
    """File to frame, against every peer."""
    _compare_with_peers(
        "File to frame", HEADLINE_CASES if is_available("chess") else SYNTHETIC_CASES[:4], ALL_PEERS
    )


def benchmark_pyfim_only():
    """File to frame, against pyfim alone."""
    _compare_with_peers(
        "File to frame", HEADLINE_CASES if is_available("chess") else SYNTHETIC_CASES[:4], PYFIM
    )


def benchmark_python_lists():
    """Python lists to frame."""
    _compare_with_peers(
        "Python lists to frame",
        [replace(case, from_lists=True) for case in HEADLINE_CASES],
        FAST_PEERS,
    )


def benchmark_synthetic_shapes():
    """Synthetic data of other shapes."""
    _compare_with_peers("Other shapes, file to frame", SYNTHETIC_CASES, PYFIM)


def benchmark_apriori():
    """Apriori against pyfim's."""
    _compare_with_peers(
        "Apriori, file to frame", APRIORI_CASES, {"pyfim apriori": [(prepare_pyfim, "apriori")]}
    )


def benchmark_condensed_itemsets():
    """Closed and maximal itemsets, and generators."""
    _compare_with_peers("Closed and maximal, file to frame", CONDENSED_CASES, PYFIM)
    _compare_with_peers("Generators, file to frame", GENERATOR_CASES, PYFIM)


def benchmark_counting():
    """Counting alone, against pyfim's report="#" less its conversion of the input."""
    import fim

    import basketry as bk

    table = MarkdownTable("The search alone", "Case", "basketry", "pyfim", "Ratio")
    for case in _filter_available(ITEMSET_CASES):
        rows = load_dataset(case.dataset).read_lists()
        baskets = bk.read_baskets(rows)
        seconds, size_counts = measure_best_time(
            lambda: bk.count_itemsets(baskets, min_count=case.min_count), 1
        )
        conversion_seconds, _ = measure_best_time(
            lambda: fim.eclat(rows, supp=100, zmax=1, report="#"), 0.5
        )
        runs = [
            measure_best_time(lambda: mine(rows, supp=-case.min_count, report="#"), 1)
            for mine in (fim.eclat, fim.fpgrowth)
        ]
        pyfim_seconds = min(run_seconds for run_seconds, _ in runs) - conversion_seconds
        _, pyfim_counts = runs[0]
        pyfim_total = sum(count for (size, _), count in pyfim_counts.items() if size > 1)
        if pyfim_total != sum(size_counts.values()) - size_counts[1]:
            raise SystemExit(f"{case}: the counts differ.")
        table.print_row(
            case,
            f"{seconds:.4f} s",
            f"{pyfim_seconds:.4f} s",
            table.record_speedup(pyfim_seconds, seconds),
        )
    table.print_speedup_summary()


def benchmark_two_threads():
    """Long searches on one thread and on two."""
    import basketry as bk

    cases = [
        MiningCase("chess", 639),
        MiningCase("Online Retail", 34),
        MiningCase("chess", 959, kind="closed"),
        MiningCase("chess", 320, kind="maximal"),
        MiningCase("long-baskets", 100),
        MiningCase("10M-rows", 5000),
        MiningCase("one-heavy-item", 100),
    ]
    table = MarkdownTable(
        "Threads, search alone", "Case", "Itemsets", "1 thread", "2 threads", "Ratio"
    )
    for case in _filter_available(cases):
        baskets = load_dataset(case.dataset).read_baskets()
        options = {"min_count": case.min_count, "kind": case.kind, "algorithm": "growth"}
        (serial_seconds, _), (parallel_seconds, size_counts) = (
            measure_best_time(lambda: bk.count_itemsets(baskets, threads=n, **options), 0, 3)
            for n in (1, 2)
        )
        table.print_row(
            case,
            f"{sum(size_counts.values()):,}",
            f"{serial_seconds:.2f} s",
            f"{parallel_seconds:.2f} s",
            table.record_speedup(serial_seconds, parallel_seconds),
        )
    table.print_speedup_summary()


def benchmark_thread_scaling():
    """The headline cases from file to frame on 1 to 16 threads, and their serial fraction."""
    from basketry.runtime import parallel

    thread_counts = [n for n in (1, 2, 4, 8, 16) if n <= parallel.get_thread_count()]
    table = MarkdownTable(
        "Threads, file to frame", "Case", *map(str, thread_counts), "Serial fraction"
    )
    for case in _filter_available(HEADLINE_CASES):
        job, _ = prepare_basketry(replace(case, algorithm="growth"))
        times = []
        for thread_count in thread_counts:
            with parallel.limit_threads(thread_count):
                times.append(measure_best_time(job, min_runs=5)[0])
        best_thread_count = thread_counts[times.index(min(times))]
        serial_fraction = _estimate_serial_fraction(times[0] / min(times), best_thread_count)
        cells = (f"{1000 * seconds:.0f} ms" for seconds in times)
        table.print_row(case, *cells, f"{serial_fraction:.0%}")


def _estimate_serial_fraction(speedup, thread_count):
    """Solve Amdahl's law for the serial fraction (the Karp-Flatt metric)."""
    return 1 if thread_count == 1 else (thread_count / speedup - 1) / (thread_count - 1)
