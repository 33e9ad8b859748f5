// Format values for display, as `format_cell` does in Python.
import { getRowItems } from "./data.js";

const INFINITY_SENTINEL = 1e308;
// Ties round to even, as they do in the sentences that Python formats.
const createFormatter = (options) => new Intl.NumberFormat("en", { roundingMode: "halfEven", ...options }).format;
export const formatInteger = createFormatter({ maximumFractionDigits: 0 });
const formatTwoDecimals = createFormatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const formatThreeDigits = createFormatter({ maximumSignificantDigits: 3 });
const formatLargePercent = createFormatter({ style: "percent", maximumFractionDigits: 1 });
const formatSmallPercent = createFormatter({ style: "percent", maximumSignificantDigits: 2 });

function formatPercent(fraction) {
  if (fraction >= 0.9995 && fraction < 1) return ">99.9%";
  return fraction >= 0.01 ? formatLargePercent(fraction) : formatSmallPercent(fraction);
}

const FORMATTERS_BY_KIND = {
  text: String,
  count: formatInteger,
  money: (value) => (Math.abs(value) >= 10 ? formatInteger(value) : formatTwoDecimals(value)),
  ratio: (value) => (Math.abs(value) >= 1 ? formatTwoDecimals(value) : formatThreeDigits(value)),
  p_value: (value) => (value ? value.toPrecision(2) : "<1e-300"),
  fraction: formatPercent,
};

export const isNumeric = (column) => column.kind !== "items" && column.kind !== "text";

export const isInfinite = (value) => typeof value === "number" && Math.abs(value) >= INFINITY_SENTINEL;

export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatCell(data, column, row) {
  if (column.startsEvent) {
    const getSeparator = (index) => (column.startsEvent[column.offsets[row] + index] ? " → " : " + ");
    return getRowItems(column, row)
      .map((item, index) => (index ? getSeparator(index) : "") + data.labels[item])
      .join("");
  }
  if (column.kind === "items") return getRowItems(column, row).map((item) => data.labels[item]).join(" + ");
  const value = column.values[row];
  if (value === null) return "";
  return isInfinite(value) ? column.infinityText : FORMATTERS_BY_KIND[column.kind](value);
}
