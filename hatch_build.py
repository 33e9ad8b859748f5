"""Compile the kernels into the package as it is built, so that no first run waits for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE_DIRECTORY = Path(__file__).parent / "src"


class KernelBuildHook(BuildHookInterface):
    def initialize(self, version, build_data):
        environment = os.environ | {"NUMBA_BOUNDSCHECK": "0"}
        if exit_status := subprocess.run([sys.executable, __file__], env=environment).returncode:
            sys.exit(exit_status)  # the child has printed the error
        build_data.update(pure_python=False, infer_tag=True, artifacts=["*.kernel"])


def compile_kernels():
    """Put exactly the kernels that `warm_up` runs in the package. Cached ones are reused."""
    sys.path.insert(0, str(SOURCE_DIRECTORY))
    import basketry
    from basketry.runtime.aot import kernel_cache, loader
    from basketry.runtime.aot.errors import KernelEnvironmentError

    try:
        loader.require_executable_memory()  # before Polars, whose import would raise
        basketry.warm_up()
    except KernelEnvironmentError as error:
        sys.exit(
            f"Cannot build basketry. {error.cause} Or install a wheel that was built elsewhere."
        )
    output_directory = SOURCE_DIRECTORY / "basketry" / kernel_cache.PACKAGE_DIRECTORY_NAME
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir()
    for file_name, content in kernel_cache.USED_FILES.items():
        (output_directory / file_name).write_bytes(content)


if __name__ == "__main__":
    compile_kernels()
