// One product's companions and substitutes. They are computed from the baskets, not from the result's rows.
import { listRowIndices, searchItems } from "./data.js";
import { appendElement, getElement } from "./dom.js";
import { formatCount, formatInteger } from "./formats.js";
import { initializeTable, renderRows } from "./table.js";
import { subscribeToViewState, updateViewState } from "./view-state.js";

const MAX_SEARCH_RESULTS = 8;

const getItemCount = (data, item) => data.items.columnsByName.get("count").values[item];

/** Whether `item` is in the table `items`. A label that occurs only in the rows, such as a category, is not. */
const isProduct = (data, item) => item >= 0 && item < data.items.length;

/** Return the label of `item`, followed by its code unless the label already has it. */
function formatProductTitle(data, item) {
  const [label, code] = [data.labels[item], data.codes[item]];
  return label === code || label.endsWith(`(${code})`) ? label : `${label} (${code})`;
}

function selectProduct(data, item) {
  updateViewState({ product: data.labels[item] });
}

/** Return the products that match the search field: exact matches first, each kind by descending count. */
function findMatchingProducts(data) {
  const { exact, partial } = searchItems(data, getElement("product-search").value);
  return [exact, partial].flatMap((items) =>
    items.filter((item) => isProduct(data, item)).sort((a, b) => getItemCount(data, b) - getItemCount(data, a)),
  );
}

function renderSearchResults(data) {
  const items = findMatchingProducts(data);
  const container = getElement("product-matches");
  container.replaceChildren();
  for (const item of items.slice(0, MAX_SEARCH_RESULTS)) {
    const onclick = () => selectProduct(data, item);
    appendElement(container, "button", formatProductTitle(data, item), { type: "button", onclick });
  }
  const omittedCount = items.length - MAX_SEARCH_RESULTS;
  const overflowText = omittedCount > 0 ? `and ${formatInteger(omittedCount)} more` : "";
  appendElement(container, "span", items.length ? overflowText : "Nothing has that name or code.", { className: "muted" });
}

/** Append a table of `rows`. Its first column holds one item per row, as a button that selects that product. */
function appendProductTable(data, id, columns, rows) {
  const table = appendElement(getElement("product-details"), "table", "", { id });
  initializeTable(table, columns);
  renderRows(table, data, columns, rows);
  for (const [index, { cells }] of [...table.tBodies[0].rows].entries()) {
    const label = cells[0].textContent;
    cells[0].replaceChildren();
    appendElement(cells[0], "button", label, { type: "button", className: "link" }).onclick = () => {
      selectProduct(data, columns[0].values[rows[index]]);
      getElement("product").focus({ preventScroll: true });
    };
  }
}

function appendCompanions(data, item) {
  const { companions, unit } = data;
  const [itemColumn, ...otherColumns] = companions.columns;
  const rows = listRowIndices(companions).filter((row) => itemColumn.values[row] === item);
  if (!rows.length) {
    const text = `Nothing is in more of its ${unit}s than of similar ${unit}s, or there are too few to tell.`;
    appendElement(getElement("product-details"), "p", text);
    return;
  }
  const headings = { companion: "goes with", count: `${unit}s with both`, confidence: `share of its ${unit}s` };
  const columns = otherColumns.map((column) => ({ ...column, heading: headings[column.name] ?? column.heading }));
  appendProductTable(data, "companions", columns, rows);
}

/** Append the substitutes of `item`. Each pair is stored once, so `item` may be on either side. */
function appendSubstitutes(data, item) {
  const container = getElement("product-details");
  const [left, right, ...countColumns] = data.substitutes.columns;
  const rows = listRowIndices(data.substitutes).filter((row) => left.values[row] === item || right.values[row] === item);
  if (!rows.length) {
    appendElement(container, "p", "No substitute was found for it.", { className: "muted" });
    return;
  }
  const substitutes = left.values.map((leftItem, row) => (leftItem === item ? right.values[row] : leftItem));
  const headings = { customers: "customers who buy both", count: "baskets with both", expected_count: "their habits would give" };
  const columns = countColumns.map((column) => ({ ...column, heading: headings[column.name] }));
  appendElement(container, "h3", "Bought instead");
  appendProductTable(data, "substitutes", [{ ...right, values: substitutes }, ...columns], rows);
}

/** Return a product of the result's first row, or else the first search result. */
function getDefaultProduct(data) {
  const itemColumns = data.rows.length ? data.rows.columns.filter((column) => column.kind === "items") : [];
  const firstRowItems = itemColumns.map((column) => column.values[0]);
  return firstRowItems.findLast((item) => isProduct(data, item)) ?? findMatchingProducts(data)[0];
}

export function initializeProductSection(data) {
  const defaultItem = getDefaultProduct(data);
  getElement("product-search").oninput = () => renderSearchResults(data);
  getElement("product-search").onkeydown = (event) => {
    if (event.key === "Enter") getElement("product-matches").querySelector("button")?.click();
  };
  renderSearchResults(data);

  let renderedItem = null;
  subscribeToViewState((state) => {
    const requestedItem = data.labels.indexOf(state.get("product"));
    const item = isProduct(data, requestedItem) ? requestedItem : defaultItem;
    if (item === renderedItem || item === undefined) return;
    renderedItem = item;
    const heading = `${formatProductTitle(data, item)} is in ${formatCount(getItemCount(data, item), data.unit)}`;
    getElement("product-details").replaceChildren();
    appendElement(getElement("product-details"), "h3", heading);
    appendCompanions(data, item);
    if (data.substitutes) appendSubstitutes(data, item);
  });
}
