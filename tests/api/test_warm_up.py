import re
from pathlib import Path

import basketry as bk

PRINT_USED_KERNEL_FILES = """
import basketry
from basketry.runtime.aot import kernel_cache
basketry.warm_up()
print(*kernel_cache.USED_FILES)
"""


def test_warm_up_compiles_every_kernel_that_python_calls(python):
    source = "".join(path.read_text("utf-8") for path in Path(bk.__file__).parent.rglob("*.py"))
    called = set(
        re.findall(r"policy\.(?:get_compiled|select_implementation)\(\s*(?:\w+\.)?(\w+)", source)
    )
    reached = {name.split("-")[0] for name in python("-c", PRINT_USED_KERNEL_FILES).stdout.split()}
    assert len(called) > 20
    assert called - reached == {"kernel"}  # the parameter that receives the recommender's kernels
    assert {"rank_by_rules", "generate_candidates"} <= reached
