// One entity: its facts and documents, and the edits that say who it is.

import { get } from "./api.js";
import { field, fill, folded, h, quiet } from "./dom.js";
import { editForm } from "./editing.js";
import { graph } from "./graph.js";
import { growing, item } from "./lists.js";
import { statement } from "./quotes.js";
import { documentLink, factItem, openFact } from "./rows.js";

const [MOST_DRAWN, AT_ONCE] = [8, 50];

export async function entity(_, name) {
  const { facts, incoming, documents } = await get("entity", { name, whole: true });
  const all = [...facts, ...incoming];
  const current = (some, end) => some.filter((fact) => fact.state === "asserted").map((f) => ({ ...f, [end]: name }));
  const linked = [...current(facts, "subject"), ...current(incoming, "value")];
  const distinct = new Map(linked.map((fact) => [[fact.subject, fact.relation, fact.value].join("\n"), fact]));
  const open = ({ id }) => openFact(all.find((fact) => fact.id === id));
  const mention = (document) => item(documentLink(document));
  return [
    h("h1", {}, name),
    distinct.size > 0 &&
      graph([...distinct.values()], MOST_DRAWN, { key: "entity", isStart: (other) => other === name, open }),
    h("div", { class: "writes" }, setting(name), merging(name), splitting(name, documents)),
    h("h2", {}, "Facts"),
    all.length
      ? growing("facts", all, factItem, undefined, AT_ONCE)
      : quiet("None is stored. Asking also reads the documents."),
    documents.length > 0 && [h("h2", {}, "Mentioned in"), growing("mentions", documents, mention, undefined, AT_ONCE)],
  ];
}

const editing = (title, requestsOf, ...children) =>
  folded(
    title,
    title,
    editForm({}, requestsOf, () => {}, children),
  );
const submit = (label) => h("button", { "data-key": label }, label);
const both = (one, other) => [h("b", {}, one), " and ", h("b", {}, other)];

function otherName(name, label) {
  const names = h("datalist", { id: `${name}-names` });
  async function oninput({ target }) {
    const found = await get("entities", { words: target.value, limit: 8 }).catch(() => []);
    fill(
      names,
      found.map((each) => h("option", { value: each.name })),
    );
  }
  return [field(name, label, { list: names.id, oninput }), names];
}

function setting(subject) {
  const requestsOf = (given) => [
    ["Saved ", statement({ subject, ...given })],
    ["set", { subject, ...given }],
  ];
  const row = h(
    "div",
    { class: "row" },
    field("relation", "Relation"),
    field("value", "Value"),
    submit("Set the fact"),
  );
  return editing("Add or correct a fact", requestsOf, row);
}

function merging(name) {
  const requestsOf = ({ same }) => [
    ["Merged ", both(name, same)],
    ["merge", { name, other: same }],
  ];
  const row = h("div", { class: "row" }, otherName("same", `Another name for ${name}`), submit("Merge"));
  return editing("Merge with another name", requestsOf, row);
}

function splitting(name, documents) {
  const box = (value) =>
    h("li", {}, h("label", { class: "choice" }, h("input", { type: "checkbox", name: "document", value }), value));
  const boxes = h("ul", { class: "list" });
  function requestsOf({ apart }) {
    const chosen = [...boxes.querySelectorAll(":checked")].map((each) => each.value);
    return [
      ["Split ", both(name, apart)],
      ["split", { name, other: apart, documents: chosen }],
    ];
  }
  const advice = quiet(
    `If “${name}” means a namesake in some documents, choose them, and give the namesake a new name.`,
  );
  return editing(
    "Split from another",
    requestsOf,
    documents.length > 1 && [advice, growing("namesakes", documents, box, boxes, 10)],
    h("div", { class: "row" }, otherName("apart", "The other’s name"), submit("Split")),
  );
}
