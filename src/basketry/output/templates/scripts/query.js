// Filter and sort the rows by the view state.
import { listRowIndices, searchItems } from "./data.js";
import { formatCell, isNumeric } from "./formats.js";

const MAX_CHOICES = 200;
const RELATIVE_TOLERANCE = 1e-12;
const collator = new Intl.Collator(undefined, { numeric: true });
const sortedRowsCache = new Map();

/** Create a filter for rows in which any of `columns` has a matching item. Exact matches exclude partial ones. */
function createItemFilter(data, key, label, columns) {
  function createPredicate(text) {
    const { exact, partial } = searchItems(data, text);
    const isMatch = new Uint8Array(data.labels.length);
    for (const item of exact.length ? exact : partial) isMatch[item] = 1;
    return (row) =>
      columns.some(({ offsets, values }) => {
        for (let index = offsets[row]; index < offsets[row + 1]; index++) if (isMatch[values[index]]) return true;
        return false;
      });
  }
  return { key, label, type: "search", createPredicate };
}

/** Create a lower bound on a column, or an upper bound where smaller is better. A fraction is typed in percent. */
function createNumberFilter({ name, heading, kind, values }) {
  const sign = kind === "p_value" || name === "family" || name === "rank" ? -1 : 1;
  function createPredicate(text) {
    const bound = (sign * Number(text)) / (kind === "fraction" ? 100 : 1);
    return (row) => values[row] !== null && sign * values[row] >= bound - RELATIVE_TOLERANCE * Math.abs(bound);
  }
  const label = `${heading}${kind === "fraction" ? " %" : ""}, at ${sign > 0 ? "least" : "most"}`;
  return { key: name, label, type: "number", createPredicate };
}

/** Create a choice among a column's distinct values, or a substring search if there are too many. */
function createTextFilter({ name, heading, values }) {
  const choices = [...new Set(values)].filter(Boolean);
  if (choices.length > MAX_CHOICES || name === "examples") {
    const createPredicate = (text) => (row) => values[row].toLowerCase().includes(text.toLowerCase());
    return { key: name, label: heading, type: "search", createPredicate };
  }
  const createPredicate = (text) => (row) => values[row] === text;
  return { key: name, label: heading, choices: choices.sort(collator.compare), createPredicate };
}

/** Return the filters of `columns`. Each has a view state `key`, and `createPredicate(text)` for row indices. */
export function createFilters(data, columns) {
  const itemColumns = columns.filter((column) => column.kind === "items");
  const otherColumns = columns.filter((column) => column.kind !== "items");
  return [
    ...(itemColumns.length > 1 ? [createItemFilter(data, "any", "on either side", itemColumns)] : []),
    ...itemColumns.map((column) => createItemFilter(data, column.name, column.heading, [column])),
    ...otherColumns.map((column) => (isNumeric(column) ? createNumberFilter(column) : createTextFilter(column))),
  ];
}

/** Return the row indices sorted by `column`, ascending if `sign` is 1 and descending if it is -1. Nulls are last. */
function sortRows(data, column, sign) {
  const rows = listRowIndices(data.rows);
  if (isNumeric(column)) {
    const keys = Float64Array.from(column.values, (value) => (value === null ? Number.MAX_VALUE : sign * value));
    return rows.sort((a, b) => keys[a] - keys[b]);
  }
  const texts = rows.map((row) => formatCell(data, column, row));
  const ranks = new Map([...new Set(texts)].sort(collator.compare).map((text, rank) => [text, sign * rank]));
  const keys = texts.map((text) => ranks.get(text));
  return rows.sort((a, b) => keys[a] - keys[b]);
}

/** Return the indices of the rows that pass the `filters` that are set in `state`, in its sort order. */
export function selectRows(data, filters, state) {
  const column = data.rows.columnsByName.get(state.get("sort"));
  const sign = state.has("up") ? 1 : -1;
  const cacheKey = `${sign} ${column?.name}`;
  if (!sortedRowsCache.has(cacheKey)) {
    sortedRowsCache.set(cacheKey, column ? sortRows(data, column, sign) : listRowIndices(data.rows));
  }
  const predicates = filters
    .filter(({ key }) => state.has(key))
    .map(({ key, createPredicate }) => createPredicate(state.get(key)));
  if (state.has("row")) predicates.push((row) => row === Number(state.get("row")));
  return sortedRowsCache.get(cacheKey).filter((row) => predicates.every((predicate) => predicate(row)));
}
