"""Load the data rows of a delimited file as batches of columns."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain

import numpy as np
import polars as pl

from basketry.core.arrow import is_utf8
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import SPACES, strip_cells
from basketry.errors import ErrorCode, InputError
from basketry.reading import grids
from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.blocks import (
    RecordBlock,
    iter_blocks,
    iter_window_blocks,
    parse_block,
)
from basketry.reading.delimited.quoting import resolve_quoting
from basketry.reading.delimited.records import CsvDialect, Records
from basketry.reading.delimited.scanning import BlockScanner, ScannedBlock
from basketry.reading.delimited.splitting import PADDING, FieldIndex
from basketry.reading.encoding.cells import (
    BatchColumn,
    build_lists_without_nulls,
    to_frame,
    to_series,
)
from basketry.reading.inference.sample import Row
from basketry.reading.tables import ITEMS_COLUMN, BatchLoader, RowBatch
from basketry.runtime import policy


@dataclass(frozen=True)
class DelimitedBody:
    """The rows of a file after its first `skip_lines` lines, and how their fields map to columns.

    A block is loaded by the kernels if the file is large and they accept the block, and otherwise
    by the `csv` module. Both give the same batch.
    """

    file: Utf8File
    dialect: CsvDialect
    """The dialect of the sample. `resolved_dialect` has the quoting of the whole file."""
    skip_lines: int
    header: Row
    field_indices: Mapping[str, int]
    """The index in a row of the field of each column, except `ITEMS_COLUMN`."""
    width: int | None = None
    """The maximum number of fields in a row, or None if rows are ragged."""
    is_last_field_unsplit: bool = False
    """Whether the last column extends to the end of the row, including any separators."""
    excluded_item_fields: Sequence[int] = ()
    """The ascending indices of the fields that `ITEMS_COLUMN` omits."""
    included_item_fields: Sequence[int] = ()
    """If not empty, the indices of the only fields in `ITEMS_COLUMN`."""
    can_have_totals_row: bool = False

    @cached_property
    def resolved_dialect(self) -> CsvDialect:
        """The dialect by which quotes are parsed.

        It can take a pass over the file, so it is not computed until a quote occurs.
        """
        return resolve_quoting(self.file, self.dialect, self.skip_lines)

    def iter_loaders(self, columns: Sequence[str]) -> Iterator[BatchLoader]:
        """Yield a loader of `columns` for each block of the file."""
        return self._build_loaders(self._iter_blocks(), columns)

    def read_windows(self, window_count: int) -> pl.DataFrame:
        """Return the rows of `window_count` windows. One that starts inside a quoted field is skipped."""
        blocks = iter_window_blocks(self.file, self.dialect, self.skip_lines, window_count)
        frames: list[pl.DataFrame] = []
        for load_batch in self._build_loaders(blocks, list(self.field_indices)):
            with suppress(InputError) if frames else nullcontext():
                frames.append(to_frame(load_batch().columns))
        return pl.concat(frames)

    def _iter_blocks(self) -> Iterator[RecordBlock]:
        return iter_blocks(self.file, self.dialect, self.skip_lines, lambda: self.resolved_dialect)

    def _build_loaders(
        self, blocks: Iterator[RecordBlock], columns: Sequence[str]
    ) -> Iterator[BatchLoader]:
        uses_kernels = policy.should_compile(policy.TEXT_BYTES, self.file.estimated_size)
        get_scanner = cache(self._create_scanner)

        def load_block(block: RecordBlock, scanner: BlockScanner | None) -> RowBatch:
            if block.text[: -len(PADDING)].min(initial=1) == 0:
                self.file.raise_decode_error()
            batch = self._load_with_kernels(scanner, block, columns) if scanner else None
            return batch or self._load_with_csv(block, columns)

        return (
            partial(load_block, block, get_scanner(block.dialect) if uses_kernels else None)
            for block in blocks
        )

    def _create_scanner(self, dialect: CsvDialect) -> BlockScanner | None:
        """Return a scanner, or None if the kernels do not support this body.

        They can take the items only from one field to the end of the row.
        """
        excluded = list(self.excluded_item_fields)
        if self.included_item_fields or excluded != list(range(len(excluded))):
            return None
        max_fields = self.width if self.is_last_field_unsplit and self.width else sys.maxsize
        return BlockScanner.from_dialect(dialect, self.header, max_fields)

    def _load_with_kernels(
        self, scanner: BlockScanner, block: RecordBlock, columns: Sequence[str]
    ) -> RowBatch | None:
        """Return `columns` of `block`, or None if the block needs the `csv` module."""
        if not is_utf8(block.text):
            self.file.raise_decode_error()
        if (scanned := scanner.scan(block.text)) is None:
            return None
        index, dropped = self._drop_non_data_rows(scanned, block.dialect)
        if self.width and index.widths.max(initial=0) > self.width:
            return None
        cells: dict[str, BatchColumn] = {
            name: scanner.encode(index, self.field_indices[name])
            if name in self.field_indices
            else scanner.encode(index, len(self.excluded_item_fields), is_list=True)
            for name in columns
        }
        return RowBatch(cells, index.row_count, dropped)

    def _drop_non_data_rows(
        self, scanned: ScannedBlock, dialect: CsvDialect
    ) -> tuple[FieldIndex, Counter[str]]:
        """Return the index of the data rows, and the number of dropped rows by reason.

        Only the suspect rows and the last row are parsed, and tested as in `_load_with_csv`.
        """
        index, dropped = scanned.field_index, Counter({grids.BLANK_ROWS: scanned.empty_line_count})
        parse_row = cache(lambda text: dialect.parse(f"{text}\n")[0])
        reasons = [
            grids.find_drop_reason(parse_row(text), self.header)
            for text in index.decode_rows(scanned.suspect_rows)
        ]
        dropped.update(filter(None, reasons))
        is_dropped = np.array([reason is not None for reason in reasons], np.bool_)
        index = index.drop_rows(scanned.suspect_rows[is_dropped])
        if self.can_have_totals_row and index.row_count:
            last_row = np.array([index.row_count - 1])
            if self._is_totals_row(parse_row(*index.decode_rows(last_row))):
                index, dropped[grids.TOTALS_ROWS] = index.drop_rows(last_row), 1
        return index, dropped

    def _is_totals_row(self, record: Row) -> bool:
        """Return whether `record`, the last data row of a block, is the totals row of the file."""
        return (
            self.can_have_totals_row
            and grids.is_totals_label(record[0])
            and record[0].strip(SPACES) == self._totals_label
        )

    @cached_property
    def _totals_label(self) -> str | None:
        """The first cell of the totals row, if there is one. It takes a pass over the file."""
        body = DelimitedBody(self.file, self.dialect, self.skip_lines, self.header, {"first": 0})
        loaders = body._build_loaders(self._iter_blocks(), ["first"])
        first_column = pl.concat(to_series(load().columns["first"]) for load in loaders)
        return first_column[-1] if grids.has_totals_row(first_column) else None

    def _load_with_csv(self, block: RecordBlock, columns: Sequence[str]) -> RowBatch:
        """Return `columns` of the data rows of `block`, parsed by the `csv` module."""
        records = parse_block(self.file, block)
        reasons = [grids.find_drop_reason(record, self.header) for record in records]
        dropped = Counter(filter(None, reasons))
        records = [record for record, reason in zip(records, reasons, strict=True) if not reason]
        if records and self._is_totals_row(records[-1]):
            records, dropped[grids.TOTALS_ROWS] = records[:-1], 1
        if self.width is not None:
            self._handle_excess_fields(records, self.width)
        cells: dict[str, BatchColumn] = {}
        for name in columns:
            if name in self.field_indices:
                cells[name] = _build_text_column(records, self.field_indices[name])
            else:
                cells[ITEMS_COLUMN] = _build_list_column(self._select_item_fields(records))
        return RowBatch(cells, len(records), dropped)

    def _handle_excess_fields(self, records: Records, width: int) -> None:
        """Join fields beyond `width` into an unsplit last field, in place, or require them blank."""
        separator = self.dialect.separator
        for record in (record for record in records if len(record) > width):
            if self.is_last_field_unsplit:
                record[width - 1 :] = [separator.join(record[width - 1 :])]
            elif "".join(record[width:]).strip(SPACES):
                raise InputError(
                    f"{self.file.name} has {width} columns, but {len(record)} fields in the row: "
                    f"{separator.join(record)[:200]}\n"
                    f"Enclose each field that contains {separator!r} in quotes.",
                    code=ErrorCode.MALFORMED_SOURCE,
                )

    def _select_item_fields(self, records: Records) -> Records:
        """Return `records` with only their item fields: the included ones, or all but the excluded."""
        if included := self.included_item_fields:
            return [[row[index] for index in included if index < len(row)] for row in records]
        if excluded := self.excluded_item_fields:
            return [
                [field for index, field in enumerate(row) if index not in excluded]
                for row in records
            ]
        return records


def _build_text_column(records: Records, index: int) -> pl.Series:
    """Return the trimmed field at `index` of each record, or null where it is blank or absent."""
    fields = [record[index].strip(SPACES) if index < len(record) else "" for record in records]
    return pl.Series([field or None for field in fields], dtype=pl.String)


def _build_list_column(records: Records) -> pl.Series:
    """Return a list column with the trimmed, non-blank fields of each record."""
    sizes = np.fromiter(map(len, records), np.int64, len(records))
    fields = strip_cells(pl.Series(list(chain.from_iterable(records)), dtype=pl.String))
    return build_lists_without_nulls(ItemLists.from_sizes(sizes, np.arange(len(fields))), fields)
