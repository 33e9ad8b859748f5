"""The kernel cache: one checksummed file of object code for each kernel and signature.

The build puts the files in the package. A missing or corrupt one is recompiled into the user's cache
directory.
"""

import hashlib
import marshal
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

lazy from platformdirs import user_cache_dir

from basketry import runtime
from basketry.runtime import aot, primitives
from basketry.runtime.aot.abi import ObjectCode, Signature
from basketry.runtime.aot.snapshot import Snapshot, compute_digest
from basketry.runtime.aot.targets import Target

PACKAGE_DIRECTORY_NAME = "_compiled"
USED_FILES: dict[str, bytes] = {}
"""The contents of the files that this process has read or written, by file name."""

_CHECKSUM_SIZE = hashlib.sha256().digest_size


def build_file_name(
    kernel_name: str, snapshot: Snapshot, signature: Signature, targets: Sequence[Target]
) -> str:
    """Return a file name that contains the cache key: a digest of every input of the compiler."""
    key = compute_digest(snapshot, signature, targets, _compute_compiler_digest())
    return f"{kernel_name}-{key[:32]}.kernel"


def read_object_code(file_name: str) -> ObjectCode | None:
    """Return the contents of `file_name`, or None if no directory has an intact copy."""
    for directory in _iterate_directories():
        with suppress(OSError):
            content = (directory / file_name).read_bytes()
            payload = content[_CHECKSUM_SIZE:]
            if content[:_CHECKSUM_SIZE] == _compute_checksum(file_name, payload):
                USED_FILES[file_name] = content
                return ObjectCode(*marshal.loads(payload))
    return None


def write_object_code(file_name: str, object_code: ObjectCode) -> None:
    """Store `object_code` in the user's cache directory, if that is writable."""
    payload = marshal.dumps(tuple(object_code))
    USED_FILES[file_name] = _compute_checksum(file_name, payload) + payload
    with suppress(OSError):
        directory = _get_user_directory()
        directory.mkdir(parents=True, exist_ok=True)
        (directory / file_name).write_bytes(USED_FILES[file_name])


def _iterate_directories() -> Iterator[Traversable]:
    """Yield the cache directories in lookup order: the package's, then the user's."""
    yield files("basketry") / PACKAGE_DIRECTORY_NAME
    yield _get_user_directory()


def _get_user_directory() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("basketry"))


def _compute_checksum(file_name: str, payload: bytes) -> bytes:
    """Return the SHA-256 of `file_name` and `payload`, so that another kernel's payload is rejected."""
    return hashlib.sha256(file_name.encode() + payload).digest()


@cache
def _compute_compiler_digest() -> str:
    """Hash the source of this package, and of `primitives`, whose constants `intrinsics` reads."""
    paths = [path for path in files(aot).iterdir() if path.name.endswith((".py", ".pyc"))]
    paths.append(files(runtime) / Path(primitives.__file__).name)
    digest = hashlib.sha256()
    for path in sorted(paths, key=lambda path: path.name):
        digest.update(path.read_bytes())
    return digest.hexdigest()
