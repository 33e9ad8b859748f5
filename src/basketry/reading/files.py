"""A source file as decompressed bytes that can be read more than once."""

import codecs
import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any, Self

import polars as pl

from basketry.errors import ErrorCode, InputError, describe_exception
from basketry.runtime.paths import STANDARD_INPUT, expand_home

MAX_IN_MEMORY_BYTES = 8 << 30
"""The maximum decompressed size of a source that must be loaded into memory at once."""
_CHUNK_BYTES = 16 << 20
_ASSUMED_GZIP_RATIO = 5


@dataclass(frozen=True)
class File:
    """A file on disk, or the buffered content of a stream, a pipe or an archive member."""

    name: str
    """The name in messages and in the summary."""
    content: Path | bytes
    suffix: str
    """The extension before any ".gz", in lower case."""
    is_gzipped: bool = False
    path: Path | None = None
    """The file or its archive on disk, if known. Outputs must not overwrite it."""
    partition: tuple[tuple[str, str | None], ...] = ()
    """The (column, value) pairs of its Hive-style directories, as in `store=north/0.parquet`."""

    @classmethod
    def from_path(cls, location: str | Path) -> Self:
        """Return the file at `location`, or standard input for "-".

        A pipe is buffered immediately, because it is not seekable.
        """
        if location == "-":
            return replace(cls.from_stream(sys.stdin.buffer, "standard input"), path=STANDARD_INPUT)
        path = expand_home(location).absolute()
        suffix, is_gzipped = _split_suffix(path)
        name = path.name.encode(errors="replace").decode()
        with translate_read_errors(str(location)):
            if path.is_file():
                return cls(name, path, suffix, is_gzipped, path)
            with path.open("rb") as pipe:
                return cls(name, _read_stream(pipe, name), suffix, is_gzipped)

    @classmethod
    def from_stream(cls, stream: IO[bytes] | IO[str], name: str) -> Self:
        """Buffer the rest of `stream`. A text stream is encoded as UTF-8."""
        path = getattr(stream, "name", None)
        with translate_read_errors(name):
            content = _read_stream(stream, name)
        return cls(name, content, "", path=Path(path).absolute() if isinstance(path, str) else None)

    @classmethod
    def from_zip_member(
        cls, archive: zipfile.ZipFile, member: str, name: str, archive_path: Path | None
    ) -> Self:
        """Decompress `member` of `archive` into memory."""
        suffix, is_gzipped = _split_suffix(PurePath(member))
        with archive.open(member) as stream:
            return cls(name, _read_stream(stream, name), suffix, is_gzipped, archive_path)

    def replace_content(self, content: bytes) -> Self:
        """Return a copy of the file with the uncompressed bytes `content`."""
        return replace(self, content=content, is_gzipped=False)

    @property
    def estimated_size(self) -> int:
        """The decompressed size in bytes, which is exact unless the file is gzipped."""
        content = self.content
        with translate_read_errors(self.name):
            stored_size = len(content) if isinstance(content, bytes) else content.stat().st_size
        return stored_size * (_ASSUMED_GZIP_RATIO if self.is_gzipped else 1)

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        """Open the decompressed content, positioned after any UTF-8 byte-order mark."""
        content = self.content
        with (
            translate_read_errors(self.name),
            io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as raw,
        ):
            stream = gzip.GzipFile(fileobj=raw) if self.is_gzipped else raw
            if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                stream.seek(0)
            yield stream

    def read(self) -> bytes:
        """Return all the decompressed content. Raise if it exceeds `MAX_IN_MEMORY_BYTES`."""
        if isinstance(self.content, Path) and not self.is_gzipped:
            check_in_memory_size(self.name, self.estimated_size)
        with self.open() as stream:
            return _read_stream(stream, self.name) if self.is_gzipped else stream.read()

    def read_prefix(self, byte_count: int) -> bytes:
        with self.open() as stream:
            return stream.read(byte_count)

    def to_path_or_bytes(self) -> Path | bytes:
        """Return the uncompressed content for a library that parses a binary format."""
        return self.read() if self.is_gzipped else self.content


def _split_suffix(path: PurePath) -> tuple[str, bool]:
    """Return the lower-case extension before any ".gz", and whether `path` ends in ".gz"."""
    is_gzipped = path.suffix.lower() == ".gz"
    return PurePath(path.stem if is_gzipped else path.name).suffix.lower(), is_gzipped


def _read_stream(stream: Any, name: str) -> bytes:
    """Read `stream` to its end, in chunks, so that the size limit applies before memory runs out."""
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        content.write(chunk.encode() if isinstance(chunk, str) else chunk)
        check_in_memory_size(name, content.tell())
    return content.getvalue()


def check_in_memory_size(source_name: str, byte_count: int) -> None:
    """Raise `InputError` if `byte_count` exceeds `MAX_IN_MEMORY_BYTES`."""
    if byte_count > MAX_IN_MEMORY_BYTES:
        raise InputError(
            f"{source_name} exceeds the limit of {MAX_IN_MEMORY_BYTES >> 30} GiB for a source that "
            "must be loaded into memory. Save it as a CSV or Parquet file, which is read in batches.",
            code=ErrorCode.INPUT_TOO_LARGE,
        )


@contextmanager
def translate_read_errors(source_name: str) -> Iterator[None]:
    """Re-raise I/O, decompression and Polars errors as an `InputError` that names the source."""
    try:
        yield
    except UnicodeEncodeError:  # `translate_errors` reports the lone surrogate
        raise
    except (
        UnicodeError,
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(
            f"Cannot read {source_name}: {describe_exception(error)}.",
            code=ErrorCode.UNREADABLE_SOURCE,
        ) from None
