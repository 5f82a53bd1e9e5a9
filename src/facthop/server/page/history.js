// The edits. One that is undone keeps its row, so that no other moves under the pointer and it can be redone.

import { get } from "./api.js";
import { button, empty, h, quiet } from "./dom.js";
import { redo, replaced, undo } from "./editing.js";
import { growing, item } from "./lists.js";
import { statement } from "./quotes.js";
import { listed } from "./wording.js";

function words(change) {
  const { action, subject, relation, value, documents } = change.edit;
  const [one, other] = [h("b", {}, subject), h("b", {}, value)];
  if (action === "answer" || (action === "set" && change.edit.fact_id))
    return [change.edit.summary.replace(/^./, (letter) => letter.toUpperCase()), "Corrected"];
  if (action === "set") return [statement(change.edit), replaced(change) || "Added"];
  if (action === "retract")
    return [relation ? statement(change.edit) : "A statement that was read in a document", "Retracted"];
  if (action === "merge") return [[one, " and ", other], "Merged"];
  return documents.length ? [[one, " is ", other], `In ${listed(documents)}`] : [[one, " and ", other], "Kept apart"];
}

function row(change) {
  const [[what, how], ids, key] = [words(change), [change.edit.id], `edit ${change.edit.id}`];
  const actions = change.is_undone
    ? [button("Redo", () => redo(ids), "writes", key), h("span", { class: "quiet slot" }, "Undone")]
    : button("Undo", () => undo(ids), "writes slot", key);
  return item(
    h("div", { class: change.is_undone ? "undone" : "" }, what, quiet(how)),
    h("span", { class: "actions" }, actions),
  );
}

export async function history() {
  const changes = (await get("changes")).reverse();
  const none = empty("No edits yet", "Open a hop of an answer to correct it. Every edit can be undone here.");
  return [h("h1", {}, "History"), changes.length ? growing("history", changes, row) : none];
}
