// Load the data that serialization.py embedded. An item is an index into `data.labels`.
import { getElement } from "./dom.js";

/** Return the text that the element `id` holds as Base64-encoded gzip. */
export async function decompressElement(id) {
  const binary = atob(getElement(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** Add `columnsByName` to `table`, `values` to each derived measure, and row `offsets` to each item column. */
function prepareTable(table, basketCount) {
  table.columnsByName = new Map(table.columns.map((column) => [column.name, column]));
  const [counts, antecedentCounts, consequentCounts] = ["count", "antecedent_count", "consequent_count"].map(
    (name) => table.columnsByName.get(name)?.values,
  );
  const measures = {
    support: (count) => count / basketCount,
    confidence: (count, row) => count / antecedentCounts[row],
    lift: (count, row) => (count * basketCount) / (antecedentCounts[row] * consequentCounts[row]),
  };
  for (const column of table.columns) {
    column.values ??= counts.map(measures[column.name]).map((value) => (Number.isNaN(value) ? null : value));
    if (column.kind !== "items") continue;
    column.offsets = new Int32Array(table.length + 1);
    for (let row = 0; row < table.length; row++) column.offsets[row + 1] = column.offsets[row] + column.sizes[row];
  }
}

export const getRowItems = (column, row) => column.values.slice(column.offsets[row], column.offsets[row + 1]);

export const listRowIndices = (table) => Array.from({ length: table.length }, (_, row) => row);

/** Fold accents, case and whitespace. */
const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/\s+/g, " ").trim();

export async function loadData() {
  const data = JSON.parse(await decompressElement("data"));
  for (const table of [data.rows, data.items, data.companions, data.substitutes]) {
    if (table) prepareTable(table, data.basketCount);
  }
  // The table `items` is serialized first, so its row index equals the item.
  data.codes = data.items?.columnsByName.get("code").values ?? [];
  data.searchKeys = data.labels.map((label, item) => [label, data.codes[item] ?? label].map(normalizeText));
  return data;
}

/** Return the items whose label or code equals `text` as `exact`, and the others with all its words as `partial`. */
export function searchItems(data, text) {
  const query = normalizeText(text);
  const words = query.split(" ");
  const [exact, partial] = [[], []];
  data.searchKeys.forEach((keys, item) => {
    if (keys.includes(query)) exact.push(item);
    else if (words.every((word) => keys.some((key) => key.includes(word)))) partial.push(item);
  });
  return { exact, partial };
}
