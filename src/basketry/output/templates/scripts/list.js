// The list of all rows, with its filters, sorting, pagination and download.
import { appendElement, getElement } from "./dom.js";
import { downloadCsv } from "./download.js";
import { formatInteger, isNumeric } from "./formats.js";
import { createFilters, selectRows } from "./query.js";
import { initializeTable, renderRows } from "./table.js";
import { getViewState, subscribeToViewState, updateViewState } from "./view-state.js";

const PAGE_SIZE = 25;
const HIDDEN_COLUMNS = ["antecedent_count", "consequent_count", "size", "range"];
const PRIMARY_FILTERS = ["count", "confidence", "lift", "extra_revenue", "effect", "group", "relation"];
let listStateKeys = [];

/** Clear the filters and the page number. Show only the row with index `row`, or every row if it is null. */
export function resetList(row) {
  updateViewState({ ...Object.fromEntries(listStateKeys.map((key) => [key, null])), row });
}

/** Append and return the <input> or <select> of a filter. */
function appendFilterControl({ key, label, type, choices }) {
  const isPrimary = (type === "search" && key !== "range") || PRIMARY_FILTERS.includes(key);
  const wrapper = appendElement(getElement(isPrimary ? "filters" : "more-filters"), "label", label);
  const control = appendElement(wrapper, choices ? "select" : "input", "", choices ? {} : { type, step: "any" });
  for (const choice of choices ? ["", ...choices] : []) {
    appendElement(control, "option", choice || "any", { value: choice });
  }
  control.name = key;
  control.oninput = () => updateViewState({ [key]: control.value, page: null, row: null }, choices ? null : control);
  return control;
}

/** Turn `headerCell` into a button that sorts by `column`, best first, and reverses on the next click. */
function addSortButton(headerCell, column) {
  headerCell.replaceChildren();
  headerCell.dataset.heading = column.heading;
  appendElement(headerCell, "button", column.heading, { type: "button" }).onclick = () => {
    const state = getViewState();
    const isAscendingByDefault = !isNumeric(column) || column.kind === "p_value";
    const isAscending = state.get("sort") === column.name ? !state.has("up") : isAscendingByDefault;
    updateViewState({ sort: column.name, up: isAscending ? 1 : null, page: null });
  };
}

/** Return the status line: the range of visible rows, and the active filters. */
function formatListStatus(data, controls, offset, visibleCount, matchCount) {
  const [first, last, total] = [offset + 1, offset + visibleCount, matchCount].map(formatInteger);
  const range = matchCount ? `${first} to ${last} of ${total}` : "No row matches";
  const isTruncated = data.rows.length < data.totalRowCount;
  const warning = isTruncated ? ` in the first ${formatInteger(data.rows.length)} rows; more may match` : "";
  const conditions = controls
    .filter((control) => control.value)
    .map((control) => `${control.labels[0].firstChild.data}: ${control.value}`);
  return [`${range}${warning}`, ...conditions].join(" · ");
}

export function initializeList(data) {
  const columns = data.rows.columns.filter((column) => !HIDDEN_COLUMNS.includes(column.name));
  const filters = createFilters(data, data.rows.columns);
  const controls = filters.map(appendFilterControl);
  const headerCells = initializeTable(getElement("rows"), columns);
  let matchingRows = [];
  let pageNumber = 1;
  listStateKeys = [...filters.map(({ key }) => key), "page"];
  for (const [index, column] of columns.entries()) addSortButton(headerCells[index], column);
  getElement("previous").onclick = () => updateViewState({ page: pageNumber - 1 });
  getElement("next").onclick = () => updateViewState({ page: pageNumber + 1 });
  getElement("clear").onclick = () => resetList(null);
  getElement("download").onclick = () => downloadCsv(data, matchingRows);

  subscribeToViewState((state) => {
    for (const control of controls) {
      const value = state.get(control.name) ?? "";
      if (control.value !== value) control.value = value;
    }
    const direction = state.has("up") ? "ascending" : "descending";
    for (const [index, { name }] of columns.entries()) {
      headerCells[index].ariaSort = name === state.get("sort") ? direction : null;
    }
    matchingRows = selectRows(data, filters, state);
    const pageCount = Math.ceil(matchingRows.length / PAGE_SIZE);
    pageNumber = Math.max(Math.min(Number.parseInt(state.get("page"), 10) || 1, pageCount), 1);
    const offset = (pageNumber - 1) * PAGE_SIZE;
    const visibleRows = matchingRows.slice(offset, offset + PAGE_SIZE);
    renderRows(getElement("rows"), data, columns, visibleRows);
    getElement("list-status").textContent = formatListStatus(data, controls, offset, visibleRows.length, matchingRows.length);
    getElement("previous").disabled = pageNumber === 1;
    getElement("next").disabled = pageNumber >= pageCount;
  });
}
