// The views that list what the base holds.

import { get, post, request } from "./api.js";
import { chooseFiles, chooseFolder } from "./file_picker.js";
import { button, empty, entityLink, h, quiet } from "./dom.js";
import { edit } from "./editing.js";
import { filtered, growing, item, list, paged } from "./lists.js";
import { statement } from "./quotes.js";
import { documentLink, factItem, sourceLink } from "./rows.js";
import { announceChange } from "./status.js";
import { counted } from "./wording.js";

async function download() {
  const href = URL.createObjectURL(await (await request("api/export")).blob());
  h("a", { href, download: "facthop.jsonl" }).click();
}

export async function documents(query) {
  const remove = (name) => async () => {
    if (!confirm(`Forget ${name} and all that came from it? This cannot be undone.`)) return;
    await post("remove", { documents: [name] });
    await announceChange("edit");
  };
  const row = ({ document: name, title, characters }) =>
    item(
      [documentLink(name, title || name), quiet(`${name} · ${counted(characters, "character")}`)],
      h(
        "span",
        { class: "actions" },
        h("a", { href: `#ask?${new URLSearchParams({ in: name })}`, "aria-label": `Ask about ${name}` }, "Ask"),
        button("Remove", remove(name), "link writes", `remove ${name}`),
      ),
    );
  const { documents: count, passages_to_extract: waiting } = await get("info");
  const extract = () => post("extract").then(() => announceChange("add"));
  const actions = [
    waiting > 0 && button(`Extract facts from ${counted(waiting, "passage")}`, extract, "writes", "extract"),
    button("Export the base", download, "", "export"),
  ];
  const load = async (wanted) =>
    (await paged("documents", wanted, row)) ?? quiet("No document has that in its name or title.");
  const choices = [button("Choose files", chooseFiles, "writes"), button("Choose a folder", chooseFolder, "writes")];
  return [
    h("div", { class: "head" }, h("h1", {}, "Documents"), actions),
    count
      ? await filtered("documents", query, { words: "Part of a name or title" }, load)
      : empty("No documents yet", "Drop files or folders on this page.", choices),
  ];
}

export async function entities(query) {
  const load = async (wanted) =>
    (await paged("entities", wanted, ({ name }) => entityLink(name, "node"), h("div", { class: "cloud" }))) ??
    empty("No such entity", "Try a shorter part of the name, or add documents.");
  return [h("h1", {}, "Entities"), await filtered("entities", query, { words: "Part of a name" }, load)];
}

export async function facts(query) {
  const load = async (wanted) =>
    (await paged("facts", { ...wanted, partial: true }, factItem)) ??
    empty("No stored fact matches", "Try fewer words. Asking also reads the documents.");
  const fields = { subject: "Subject", relation: "Relation", value: "Value" };
  return [h("h1", {}, "Facts"), await filtered("facts", query, fields, load)];
}

export async function conflicts() {
  function side(fact) {
    const given = { subject: fact.subject, relation: fact.relation, value: fact.value };
    const keep = button(
      "Keep this",
      () => edit(["Saved ", statement(given)], [["set", given]]),
      "writes",
      `keep ${fact.id}`,
    );
    return item([h("p", {}, h("b", {}, fact.value)), sourceLink(fact)], keep);
  }
  const shown = ({ subject, relation, facts }) =>
    h("section", {}, h("h2", {}, `${subject} → ${relation}`), list(facts.map(side)));
  const found = await get("conflicts");
  const none = empty("No stored facts disagree", "When two documents give different values, choose between them here.");
  return [h("h1", {}, "Conflicts"), found.length ? growing("conflicts", found, shown, h("div")) : none];
}
