// Download rows as a CSV file for a spreadsheet.
import { formatCell, isInfinite, isNumeric } from "./formats.js";

/** Quote `text`, and put an apostrophe before it if it would run as a formula. */
const quoteCsvText = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;

function formatCsvField(data, column, row) {
  if (!isNumeric(column)) return quoteCsvText(formatCell(data, column, row));
  const value = column.values[row];
  return isInfinite(value) ? "inf" : (value ?? "");
}

export function downloadCsv(data, rows) {
  const { columns } = data.rows;
  const records = [
    columns.map((column) => quoteCsvText(column.name)),
    ...rows.map((row) => columns.map((column) => formatCsvField(data, column, row))),
  ];
  const file = new Blob(["\ufeff", records.join("\r\n"), "\r\n"], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "basketry.csv" }).click();
}
