// The panel that shows a document with the cited words marked, and corrects the fact that rests on them.

import { get, post } from "./api.js";
import { announceChange, button, failure, fill, form, h, notify, quiet } from "./dom.js";

const AROUND = 30000; // characters shown on each side of a quote
const ORIGINS = { edit: "Your edit", import: "Imported" };
const dialog = document.getElementById("source");
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());

export const placeOf = (fact, source) =>
  source ? source.document + (source.page ? `, page ${source.page}` : "") : ORIGINS[fact.origin];

export const statement = ({ subject, relation, value, state = "asserted" }) => [
  h("b", {}, subject),
  h("span", { class: "relation" }, ` → ${relation}${state === "asserted" ? "" : ` (${state})`} → `),
  h("b", {}, value),
];

export async function openSource(fact, source) {
  const text = h("div", { class: "text", tabindex: 0, role: "region", "aria-label": "The document" }, "Opening…");
  const title = h("h2", { id: "source-title" }, placeOf(fact, source));
  const head = h("div", { class: "head" }, title, button("Close", () => dialog.close()));
  fill(dialog, h("div", { class: "panel" }, head, text, fact && correction(fact))).showModal();
  if (!source) return fill(text, quiet("No document states this fact."));
  try {
    const points = Array.from((await get("show", { document: source.document })).text); // positions are code points
    const { start = 0, end = 0 } = source;
    const part = (from, to) => points.slice(Math.max(from, 0), to).join("");
    const isCurrent = !source.quote || part(start, end) === source.quote;
    const mark = end > 0 && h(isCurrent ? "mark" : "span", {}, part(start, end));
    const cut = () => quiet("… “facthop show” prints the whole document.");
    fill(
      text,
      !isCurrent && quiet("This document has changed. Ask again for a current quote."),
      [start > AROUND && cut(), part(start - AROUND, start), mark, part(end, end + AROUND)],
      end + AROUND < points.length && cut(),
    );
    if (mark) mark.scrollIntoView({ block: "center" });
  } catch (error) {
    fill(text, failure(error));
  }
}

function correction(fact) {
  const said = h("div");
  const field = (name, label) => h("label", {}, label, h("input", { name, value: fact[name], required: true }));
  const fields = h(
    "fieldset",
    {},
    h("legend", {}, "Is this wrong? Correct it."),
    h("div", { class: "row" }, field("subject", "Subject"), field("relation", "Relation"), field("value", "Value")),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Save correction"), button("Retract", retract)),
    said,
  );
  const retraction = ["retract", { fact_id: fact.id }];
  async function apply(words, ...requests) {
    fields.disabled = true;
    await edit(words, requests).then(
      () => dialog.close(),
      (error) => fill(said, failure(error)),
    );
    fields.disabled = false;
  }
  function retract() {
    apply(["Retracted ", statement(fact)], retraction);
  }
  function save(given) {
    const words = ["Saved ", statement(given)];
    if (given.subject !== fact.subject || given.relation !== fact.relation) {
      apply(words, retraction, ["set", { ...given, new: true }]);
    } else if (given.value !== fact.value) apply(words, ["set", { ...given, replaces: fact.value }]);
    else fill(said, quiet("Change a field first."));
  }
  return form({ class: "correction writes" }, save, fields);
}

// The requests count as one edit: a failure takes back the earlier ones, and so does Undo.
export async function edit(words, requests) {
  const made = [];
  try {
    for (const [route, body] of requests) made.unshift((await post(route, body)).edit.id);
  } catch (error) {
    for (const id of made) await post("undo", { edit: id });
    throw error;
  }
  notify("edit", words, button("Undo", () => undo(made)));
  announceChange();
}

export async function undo(ids) {
  try {
    for (const id of ids) await post("undo", { edit: id });
    const notice = notify("edit", "The edit is undone.");
    setTimeout(() => notice.remove(), 4000);
  } catch (error) {
    notify("edit", error.message);
  }
  announceChange();
}
