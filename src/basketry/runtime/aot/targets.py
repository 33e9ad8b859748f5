"""Compilation targets. They depend only on the architecture and the OS, so a build is portable."""

from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

_AVX2 = ("avx2", "bmi", "bmi2", "lzcnt", "popcnt")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vpopcntdq")
_X86_PREFIX = "x86_64"

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


class Target(NamedTuple):
    """A generic CPU of the architecture in `triple`, with the given instruction set extensions."""

    triple: str
    features: tuple[str, ...] = ()

    def create_machine(self) -> llvm.TargetMachine:
        """Return an LLVM target machine whose object files MCJIT can load."""
        return llvm.Target.from_triple(self.triple).create_target_machine(
            features=",".join(f"+{feature}" for feature in self.features),
            opt=3,
            reloc="static" if self.triple.startswith(_X86_PREFIX) else "default",
            codemodel="jitdefault",
            jit=True,
        )


def list_targets(triple: str) -> tuple[Target, ...]:
    """Return the targets for a platform, fastest first. The last one needs no extension.

    The OS release in `triple`, as in `arm64-apple-darwin25.1.0`, is dropped.
    """
    architecture, vendor, system, *environment = triple.split("-")
    triple = "-".join([architecture, vendor, system.rstrip("0123456789."), *environment])
    feature_sets = (_AVX512, _AVX2, ()) if triple.startswith(_X86_PREFIX) else ((),)
    return tuple(Target(triple, features) for features in feature_sets)


HOST_TARGETS = list_targets(llvm.get_process_triple())


@cache
def select_target_index() -> int:
    """Return the index of the first of `HOST_TARGETS` that this CPU supports."""
    host_features = llvm.get_host_cpu_features()
    return next(
        index
        for index, target in enumerate(HOST_TARGETS)
        if all(map(host_features.get, target.features))
    )
