// Render tables. Each cell has its column's heading in `data-heading`, which the phone layout shows above it.
import { appendElement } from "./dom.js";
import { formatCell, isNumeric } from "./formats.js";

function getCellClass(column) {
  if (isNumeric(column)) return "number";
  return column.name === "examples" ? "long-text" : column.kind;
}

/** Give `table` a header and an empty body, and return the header cells. */
export function initializeTable(table, columns) {
  const headerRow = table.createTHead().insertRow();
  table.createTBody();
  return columns.map((column) =>
    appendElement(headerRow, "th", column.heading, { className: getCellClass(column), scope: "col" }),
  );
}

/** Replace the body of `table` with the values of `columns` at the indices `rows`. */
export function renderRows(table, data, columns, rows) {
  table.tBodies[0].replaceChildren();
  for (const row of rows) {
    const tableRow = table.tBodies[0].insertRow();
    for (const column of columns) {
      const cell = appendElement(tableRow, "td", formatCell(data, column, row), { className: getCellClass(column) });
      Object.assign(cell.dataset, { heading: column.heading, column: column.name });
    }
  }
}
