"""Decide whether the quotes of a file enclose fields or are ordinary characters."""

import sys
from dataclasses import replace

from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.blocks import QuotingError, RecordBlock, iter_blocks, parse_block
from basketry.reading.delimited.records import CsvDialect
from basketry.reading.delimited.scanning import BlockScanner
from basketry.runtime import parallel, policy


def resolve_quoting(file: Utf8File, dialect: CsvDialect, skip_lines: int) -> CsvDialect:
    """Return `dialect`, with quoting disabled if it is optional and `file` has unbalanced quotes."""
    is_undecided = dialect.has_quoting and dialect.is_quoting_optional
    if is_undecided and has_unbalanced_quotes(file, dialect, skip_lines):
        return replace(dialect, has_quoting=False, has_single_quotes=False)
    return dialect


def has_unbalanced_quotes(file: Utf8File, dialect: CsvDialect, skip_lines: int = 0) -> bool:
    """Return whether any field after `skip_lines` lines starts with a quote and does not end with one.

    This takes a pass over the file, in which only the blocks with a quote are parsed.
    """
    scanner = None
    if policy.should_compile(policy.TEXT_BYTES, file.estimated_size):
        scanner = BlockScanner.from_dialect(dialect, header=[], max_fields=sys.maxsize)

    def check_block(block: RecordBlock) -> None:
        if scanner is None or scanner.scan(block.text) is None:
            parse_block(file, block)

    blocks = iter_blocks(file, dialect, skip_lines)
    try:
        parallel.map_tasks(check_block, (block for block in blocks if block.can_contain_quotes))
    except QuotingError:
        return True
    return False
