// Facts, quotes and the blocks of a document, as the server describes them.

import { h } from "./dom.js";

const ORIGINS = { edit: "Your edit", import: "Imported" };

export function placeOf(fact, source) {
  if (!source) return ORIGINS[fact.origin] ?? "No source";
  return /^edit \d+$/.test(source.document)
    ? ORIGINS.edit
    : source.document + (source.page ? `, page ${source.page}` : "");
}

export const statement = ({ subject, relation, value, state = "asserted" }) => [
  h("b", {}, subject),
  h("span", { class: "relation" }, ` → ${relation}${state === "asserted" ? "" : ` (${state})`} → `),
  h("b", {}, value),
];

const pieces = ([before, marked, after]) => [before, marked && h("mark", {}, marked), after];
const cell = ({ cells, marked }, at) => h("td", {}, marked.includes(at) ? h("mark", {}, cells[at][1]) : cells[at]?.[1]);
const framed = (...rows) => h("div", { class: "grid" }, h("table", {}, rows));

// A row lacks its empty cells, so the fullest gives the order of the columns. Two columns may have one name.
export function table(rows, caption) {
  const named = (cells) =>
    cells.map(([name], at) => `${cells.slice(0, at).filter(([same]) => same === name).length} ${name}`);
  const names = new Map(rows.map((row) => [row, named(row.cells)]));
  const columns = [...new Set([...names.values()].sort((a, b) => b.length - a.length).flat())];
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map((name) => cell(row, names.get(row).indexOf(name))),
    );
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name.replace(/^\d+ /, ""))),
  );
  return framed(caption && h("caption", {}, caption), h("thead", {}, head), h("tbody", {}, rows.map(line)));
}

const fields = (rows) =>
  framed(
    rows.map((row) => row.cells.map(([label], at) => h("tr", {}, h("th", { scope: "row" }, label), cell(row, at)))),
  );

const GROUPS = { row: table, fields };

export const quoteOf = (block) =>
  block.kind in GROUPS ? GROUPS[block.kind]([block]) : h("q", {}, pieces(block.pieces));

export function blocksOf(blocks) {
  const runs = [];
  for (const block of blocks) {
    if (block.kind in GROUPS && runs.at(-1)?.[0].kind === block.kind) runs.at(-1).push(block);
    else runs.push([block]);
  }
  const prose = (block) =>
    block.pieces.length > 0 && h(block.kind === "heading" ? "h3" : "p", {}, pieces(block.pieces));
  return runs.map((run) => (run[0].kind in GROUPS ? GROUPS[run[0].kind](run) : prose(run[0])));
}
