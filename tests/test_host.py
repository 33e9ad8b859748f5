"""A library call leaves the state of the host process unchanged."""

COMPARE_PROCESS_STATE = """
import csv, gc, io, signal, sys, time
import numpy as np, polars as pl
import basketry as bk
from basketry.runtime import progress

def get_process_state():
    return csv.field_size_limit(), gc.get_threshold(), signal.getsignal(signal.SIGTERM), sys.stderr

def raise_gc_error(*_):
    raise AssertionError("the garbage collector was reconfigured")

class Terminal(io.StringIO):
    isatty = lambda self: True

gc.disable = gc.freeze = gc.unfreeze = gc.set_threshold = raise_gc_error
sys.stderr, progress.DISPLAY_DELAY_SECONDS = Terminal(), 0
state_before = get_process_state()
with progress.show_progress(True):
    bk.frequent_itemsets(sys.argv[1], progress=True).write(sys.argv[2])
    print(get_process_state() == state_before, bool(sys.stderr.getvalue().strip()))
"""


def test_a_library_call_leaves_gc_signals_and_streams_unchanged(python, examples, tmp_path):
    process = python(
        "-c",
        COMPARE_PROCESS_STATE,
        examples / "textbook.csv",
        tmp_path / "a.csv",
        env={"TERM": "xterm"},
    )
    assert process.stdout == "True True\n"


def test_reading_succeeds_while_another_thread_imports_pandas(python):
    script = """
import threading, basketry as bk
bk.read_baskets([["a"]])
(thread := threading.Thread(target=__import__, args=["pandas"])).start()
while thread.is_alive():
    bk.read_baskets([["a"]])
"""
    process = python("-c", script)
    assert process.returncode == 0, process.stderr[-500:]
