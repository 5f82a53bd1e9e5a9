// The views that list what the base holds.

import { chooseFiles } from "./adding.js";
import { get, post, request } from "./api.js";
import { announceChange, button, counted, empty, entityLink, failure, fill, form, h, notify, quiet } from "./dom.js";
import { graph } from "./graph.js";
import { edit, openSource, placeOf, statement, undo } from "./source.js";

const [PAGE, MOST_DRAWN] = [100, 16];
const attempt = (work) => () => work().catch((error) => notify("error", error.message));
const item = (words, ...actions) => h("li", {}, h("div", {}, words), actions);
const list = (items) => h("ul", { class: "list" }, items);
const openFact = (fact) => openSource(fact, fact.sources[0]);
const sourceLink = (fact) => button(placeOf(fact, fact.sources[0]), () => openFact(fact), "link");
const factItem = (fact) => item(statement(fact), sourceLink(fact));
const documentLink = (name) => button(name, () => openSource(null, { document: name }), "link");

async function paged(route, query, shown, otherwise) {
  const items = list([]);
  const more = button("Show more", attempt(load));
  async function load() {
    const rows = await get(route, { ...query, limit: PAGE + 1, offset: items.children.length });
    items.append(...rows.slice(0, PAGE).map(shown));
    more.hidden = rows.length <= PAGE;
  }
  await load();
  return items.children.length ? [items, more] : otherwise;
}

async function filtered(fields, load) {
  const found = h("div", { "aria-live": "polite" }, await load({}));
  const inputs = Object.entries(fields).map(([name, label]) =>
    h("input", { name, type: "search", placeholder: label, "aria-label": label }),
  );
  const filter = async (query) => fill(found, await load(query).catch(failure));
  return [form({ class: "row", role: "search" }, filter, inputs, h("button", {}, "Find")), found];
}

async function download() {
  const href = URL.createObjectURL(await (await request("api/export")).blob());
  h("a", { href, download: "facthop.jsonl" }).click();
}

export async function documents() {
  const remove = (name) => async () => {
    if (!confirm(`Forget ${name} and all that came from it? This cannot be undone.`)) return;
    await post("remove", { documents: [name] });
    announceChange();
  };
  const extract = () => post("extract").then(announceChange);
  const row = ({ document: name, title, characters }) =>
    item(
      [documentLink(name), quiet(`${title} · ${counted(characters, "character")}`)],
      button("Remove", attempt(remove(name)), "writes"),
    );
  const none = empty("No documents yet", "Drop files on this page.", button("Choose files", chooseFiles, "writes"));
  const waiting = (await get("info")).passages_to_extract;
  const actions = [
    waiting > 0 && button(`Extract facts from ${counted(waiting, "passage")}`, attempt(extract), "writes"),
    button("Export the base", attempt(download)),
  ];
  return [h("div", { class: "head" }, h("h1", {}, "Documents"), actions), await paged("documents", {}, row, none)];
}

export async function entities() {
  async function load(query) {
    const found = await get("entities", query);
    if (!found.length) return empty("No such entity", "Try a part of the name, or add documents.");
    return h("div", { class: "cloud" }, found.map(({ name }) => entityLink(name, "node")));
  }
  return [h("h1", {}, "Entities"), await filtered({ words: "Name" }, load)];
}

export async function entity(name) {
  const { facts, incoming, documents } = await get("entity", { name });
  const all = [...facts, ...incoming];
  const current = (some, end) => some.filter((fact) => fact.state === "asserted").map((f) => ({ ...f, [end]: name }));
  const linked = [...current(facts, "subject"), ...current(incoming, "value")];
  const distinct = new Map(linked.map((fact) => [[fact.subject, fact.relation, fact.value].join("\n"), fact]));
  const drawn = [...distinct.values()].slice(0, MOST_DRAWN);
  const open = ({ id }) => openFact(all.find((fact) => fact.id === id));
  const save = (given) =>
    attempt(() => edit(["Saved ", statement({ subject: name, ...given })], [["set", { subject: name, ...given }]]))();
  const field = (label) => h("input", { name: label, placeholder: label, "aria-label": label, required: true });
  return [
    h("h1", {}, name),
    drawn.length > 0 && graph(drawn, { isStart: (other) => other === name, open }),
    h("h2", {}, "Facts"),
    all.length ? list(all.map(factItem)) : quiet("None is stored. Asking also reads the documents."),
    form({ class: "row writes" }, save, field("relation"), field("value"), h("button", {}, "Set a fact")),
    documents.length > 0 && [h("h2", {}, "Mentioned in"), list(documents.map((each) => item(documentLink(each))))],
  ];
}

export async function facts() {
  const none = () => empty("No stored fact matches", "Try the subject's full name. Asking also reads the documents.");
  const load = (query) => paged("facts", query, factItem, none());
  return [h("h1", {}, "Facts"), await filtered({ subject: "Subject", relation: "Relation" }, load)];
}

export async function conflicts() {
  function keep({ subject, relation, value }) {
    const given = { subject, relation, value };
    return button("Keep this", attempt(() => edit(["Saved ", statement(given)], [["set", given]])), "writes");
  }
  const side = (fact) => item([h("p", {}, h("b", {}, fact.value)), sourceLink(fact)], keep(fact));
  const shown = (await get("conflicts")).map(({ subject, relation, facts }) => [
    h("h2", {}, `${subject} → ${relation}`),
    list(facts.map(side)),
  ]);
  const none = empty("No stored facts disagree", "When two documents give different values, choose between them here.");
  return [h("h1", {}, "Conflicts"), shown.length ? shown : none];
}

export async function history() {
  const words = (done) => (done.relation ? statement(done) : (done.fact_id ?? `${done.subject} and ${done.value}`));
  const row = (done) =>
    item(
      [words(done), quiet(`Edit ${done.id} · ${done.action}${done.replaces ? `, replacing ${done.replaces}` : ""}`)],
      button("Undo", () => undo([done.id]), "writes"),
    );
  const edits = (await get("history")).reverse();
  const none = empty("No edits yet", "Open a hop of an answer to correct it. Every edit can be undone here.");
  return [h("h1", {}, "History"), edits.length ? list(edits.map(row)) : none];
}
