"""Open a CSV, TSV or FIMI file as a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from basketry.reading import grids
from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.body import DelimitedBody
from basketry.reading.delimited.sniffing import sniff_head
from basketry.reading.inference.header_position import HeaderPosition, locate_header
from basketry.reading.inference.layout_rules import has_keys_in_runs
from basketry.reading.inference.planning import Plan, infer_plan
from basketry.reading.inference.sample import HeadSample
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import BASKET_LEVEL_OPTIONS, ReadOptions
from basketry.reading.tables import ITEMS_COLUMN, Table, find_column, find_columns


def open_delimited(file: Utf8File, options: ReadOptions) -> OpenedTable:
    """Infer the dialect, the header and the layout of `file`, and return it as a lazy table.

    Quoting is decided for the whole file before any quote is loaded: here if the sample has quotes,
    because its fields depend on that decision, and otherwise at the first block that has one.
    """
    opened, body = _open_from_sample(file, options, allows_quoting=True)
    has_quotes = body.dialect.has_single_quotes or any('"' in line for line in file.sample_lines)
    if has_quotes and body.resolved_dialect != body.dialect:
        opened, _ = _open_from_sample(file, options, allows_quoting=False)
    return opened


def _open_from_sample(
    file: Utf8File, options: ReadOptions, *, allows_quoting: bool
) -> tuple[OpenedTable, DelimitedBody]:
    """Return the table and the plan that `file.sample_lines` imply, and the body of that table."""
    head = sniff_head(file, options, allows_quoting=allows_quoting)
    header_position = locate_header(file.name, head.rows, options)
    header = grids.get_header(head.rows, header_position)
    sample = grids.build_sample(file.name, head.rows, header_position, options.names)
    # A stray field must not become a column.
    width = len(options.names or header) or _find_modal_width(sample)
    if options.layout == "text":
        sample = replace(sample, names=sample.names[:width])
    plan = _infer_plan(sample, header_position, head.dialect.separator, options)

    skip_lines = head.count_lines_before(header_position.first_data_row)
    body = DelimitedBody(
        file, head.dialect, skip_lines, header, {}, can_have_totals_row=bool(header)
    )
    if is_ragged := plan.is_ragged:
        body = _map_ragged_fields(body, sample, plan)
        ragged_options = replace(plan.options, item_list=ITEMS_COLUMN, columns=None)
        plan = replace(
            plan, options=ragged_options, ragged_columns=plan.options.get_column_names("columns")
        )
    else:
        body = _map_rectangular_fields(body, sample.names[:width], plan.options)
    table = Table(
        file.name,
        [*body.field_indices, ITEMS_COLUMN] if is_ragged else list(body.field_indices),
        body.iter_loaders,
        body.read_windows,
        is_from_file=True,
        dropped=grids.count_leading_rows(head.rows, header_position),
        is_ragged=is_ragged,
    )
    return OpenedTable(table, plan), body


def _find_modal_width(sample: HeadSample) -> int:
    """Return the most common number of fields in a row of `sample`."""
    widths = Counter(map(len, sample.rows))
    return widths.most_common(1)[0][0] if widths else len(sample.names)


def _infer_plan(
    sample: HeadSample, header_position: HeaderPosition, separator: str, options: ReadOptions
) -> Plan:
    """Return the plan for `sample`, with the layout and the decimal mark that `separator` implies."""
    is_fimi = separator == " " and not sample.has_header and not has_keys_in_runs(sample)
    plan = infer_plan(
        sample, replace(options, layout=options.layout or "lists") if is_fimi else options
    )
    if options.decimal is None and separator != ";" and plan.options.layout != "long":
        plan = replace(plan, options=replace(plan.options, decimal="."))
    choices = [f"separator {separator!r}"] if len(sample.names) > 1 else []
    return replace(plan, choices=[*choices, grids.describe_header(header_position), *plan.choices])


def _map_ragged_fields(body: DelimitedBody, sample: HeadSample, plan: Plan) -> DelimitedBody:
    """Return `body` with a column for each basket-level role, and the other fields as items."""
    role_columns = [
        find_column(sample.source, sample.names, name)
        for name in plan.options.get_column_names(*BASKET_LEVEL_OPTIONS)
    ]
    item_columns = find_columns(
        sample.source, sample.names, plan.options.get_column_names("columns")
    )
    return replace(
        body,
        field_indices={name: sample.names.index(name) for name in role_columns},
        excluded_item_fields=sorted(
            set(map(sample.names.index, [*role_columns, *plan.ignored_columns]))
        ),
        included_item_fields=list(map(sample.names.index, item_columns)),
    )


def _map_rectangular_fields(
    body: DelimitedBody, names: Sequence[str], options: ReadOptions
) -> DelimitedBody:
    """Return `body` with one field for each of `names`.

    A last column of free text, or of items joined by the file's separator, is not split.
    """
    text_columns = [
        find_column(body.file.name, names, name)
        for name in options.get_column_names("text", "item_list")
    ]
    can_contain_separator = options.has("text") or options.item_separator == body.dialect.separator
    is_unsplit = can_contain_separator and text_columns == list(names[-1:])
    return replace(
        body,
        dialect=replace(body.dialect, skips_spaces=not (is_unsplit and options.has("text"))),
        field_indices={name: index for index, name in enumerate(names)},
        width=len(names),
        is_last_field_unsplit=is_unsplit,
    )
