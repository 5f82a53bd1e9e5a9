// Chooses the documents and folders that a question is limited to. A folder's name ends with a slash.

import { get } from "./api.js";
import { button, fill, h, quiet } from "./dom.js";
import { filtered, growing } from "./lists.js";
import { listed } from "./wording.js";

const dialog = document.getElementById("scope");

export const scopeWords = (within) => (within.length ? listed(within, 2) : "all documents");

// Resolves to the names, of which none means all, or to null if nothing is to change.
export async function chooseScope(within) {
  const documents = (await get("documents")).map((row) => row.document);
  const foldersOf = (name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1));
  const [names, chosen] = [[...new Set([...documents.flatMap(foldersOf), ...documents])].sort(), new Set(within)];
  const choice = (isInTree) => (name) => {
    const onchange = ({ target }) => (target.checked ? chosen.add(name) : chosen.delete(name));
    const box = h("input", { type: "checkbox", checked: chosen.has(name), "aria-label": name, onchange });
    const above = isInTree ? foldersOf(name.slice(0, -1)) : [];
    const words = name.slice(above.at(-1)?.length);
    const label = h("label", { class: "choice" }, box, name.endsWith("/") ? h("b", {}, words) : words);
    label.style.paddingLeft = `${Math.min(above.length, 6)}rem`;
    return h("li", {}, label);
  };
  function load({ words }) {
    const fitting = names.filter((name) => name.toLowerCase().includes(words.trim().toLowerCase()));
    return Promise.resolve(
      fitting.length ? growing("scope", fitting, choice(!words.trim())) : quiet("No document has that in its name."),
    );
  }
  let result = null;
  const finish = (names) => () => {
    result = [...names];
    dialog.close();
  };
  const head = h(
    "div",
    { class: "head" },
    h("h2", { id: "scope-title" }, "Ask only in"),
    button("Close", () => dialog.close()),
  );
  const choices = h("div", { class: "body" }, await filtered(null, new Map(), { words: "Part of a name" }, load));
  const foot = h(
    "div",
    { class: "row foot" },
    button("Use the chosen ones", finish(chosen), "primary"),
    button("Use all", finish([])),
  );
  fill(dialog, h("div", { class: "panel" }, head, choices, foot)).showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return result;
}
