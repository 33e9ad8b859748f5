"""The stored format: Parquet with JSON metadata and a checksum. docs/output.md specifies it."""

import base64
import json
import mmap
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextvars import copy_context
from itertools import chain, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from basketry.errors import ErrorCode, InputError
from basketry.output.formatting import list_money_columns, round_money_columns
from basketry.runtime import parallel
from basketry.runtime.paths import expand_home

FORMAT_VERSION = 2
_METADATA_KEY, _CHECKSUM_KEY = "basketry", "basketry.check"
_CHECKSUM_PREFIX, _CHECKSUM_PLACEHOLDER = b"basketry-crc32:", b"00000000"
_EXACT_KEY_PREFIX, _MONEY_DTYPE = "basketry.exact.", "<f8"
"""Money is rounded in the rows. The key of this prefix and a column's name has its exact values."""


def write_stored_file(
    file: IO[bytes], frames: Iterator[pl.DataFrame], metadata: Mapping[str, Any]
) -> None:
    """Stream one or more `frames` to `file` as Parquet, with `metadata` and a checksum.

    `file` must be a readable regular file, because the checksum is written through a memory map.
    """
    first_frame = next(frames)
    # Polars iterates on its own threads, which lack this thread's context variables.
    later_frames = parallel.iterate_in_context(copy_context(), frames)
    cancelled = threading.Event()
    all_frames = takewhile(lambda _: not cancelled.is_set(), chain([first_frame], later_frames))
    money_chunks: dict[str, list[bytes]] = {name: [] for name in list_money_columns(first_frame)}

    def round_frame(frame: pl.DataFrame) -> pl.DataFrame:
        for name, chunks in money_chunks.items():
            chunks.append(frame[name].to_numpy().astype(_MONEY_DTYPE).tobytes())
        return round_money_columns(frame)

    source = register_io_source(lambda *_: map(round_frame, all_frames), schema=first_frame.schema)
    metadata_json = json.dumps({"version": FORMAT_VERSION, **metadata}, allow_nan=False)

    def build_parquet_metadata(_: object) -> dict[str, str]:
        """Return the key-value metadata. Polars calls this after it has written the last frame."""
        return {
            # The escape keeps a label from being mistaken for `_CHECKSUM_PREFIX`.
            _METADATA_KEY: metadata_json.replace("-crc32:", "-crc32\\u003a"),
            **{
                _EXACT_KEY_PREFIX + name: base64.b64encode(b"".join(chunks)).decode()
                for name, chunks in money_chunks.items()
            },
            _CHECKSUM_KEY: (_CHECKSUM_PREFIX + _CHECKSUM_PLACEHOLDER).decode(),
        }

    try:
        parallel.run_interruptibly(
            lambda: source.sink_parquet(
                file, metadata=build_parquet_metadata, compression_level=1, statistics=False
            )
        )
    finally:
        cancelled.set()
    file.flush()
    with mmap.mmap(file.fileno(), 0) as content:
        location, checksum = _compute_checksum(content)
        content[location] = checksum


def read_stored_file(path: str | Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return the rows and the metadata of a stored file, after verifying its checksum and version."""
    try:
        content = expand_home(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.", code=ErrorCode.UNREADABLE_SOURCE
        ) from None
    if _CHECKSUM_PREFIX not in content:
        raise InputError(
            f"{path} has no checksum, so it is damaged or basketry did not write it. "
            "Pass a .parquet file that basketry wrote.",
            code=ErrorCode.DAMAGED_FILE,
        )
    location, checksum = _compute_checksum(content)
    if content[location] != checksum:
        raise InputError(
            f"{path} fails its checksum, so it is damaged or was modified. Write it again.",
            code=ErrorCode.DAMAGED_FILE,
        )
    parquet_metadata = pl.read_parquet_metadata(content)
    metadata = json.loads(parquet_metadata[_METADATA_KEY])
    if metadata["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {metadata['version']}, and this release supports up to "
            f"{FORMAT_VERSION}. Upgrade basketry.",
            code=ErrorCode.UNSUPPORTED_VERSION,
        )
    exact_columns = [
        pl.Series(
            key.removeprefix(_EXACT_KEY_PREFIX),
            np.frombuffer(base64.b64decode(value), _MONEY_DTYPE),
        )
        for key, value in parquet_metadata.items()
        if key.startswith(_EXACT_KEY_PREFIX)
    ]
    return pl.read_parquet(content).with_columns(exact_columns), metadata


def _compute_checksum(content: bytes | mmap.mmap) -> tuple[slice, bytes]:
    """Return the byte range of the checksum in `content`, and the hex CRC-32 of all other bytes."""
    start = content.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX)
    stop = start + len(_CHECKSUM_PLACEHOLDER)
    with memoryview(content) as view:
        return slice(start, stop), b"%08x" % zlib.crc32(view[stop:], zlib.crc32(view[:start]))
