// Makes edits, takes them back and puts them back.

import { get, post } from "./api.js";
import { button, failure, field, fill, form, h, notify, quiet } from "./dom.js";
import { statement } from "./quotes.js";
import { announceChange, onChange } from "./status.js";
import { listed } from "./wording.js";

let changes = null;
onChange(() => (changes = null));

// The requests count as one edit: a failure takes back the earlier ones, and so does Undo.
export async function edit(words, requests, whenSaved = () => {}) {
  const made = [];
  try {
    for (const [route, body] of requests) made.unshift((await post(route, body)).edit.id);
  } catch (error) {
    for (const id of made) await post("undo", { edit: id });
    throw error;
  }
  notify(
    "edit",
    words,
    button("Undo", () => undo(made)),
  );
  whenSaved();
  await announceChange("edit");
}

// Redo does not stand where Undo stood, so that one click too many changes nothing.
export async function undo(ids) {
  try {
    for (const id of ids) await post("undo", { edit: id });
    notify("edit", [button("Redo", () => redo(ids), "leading"), "The edit is undone."]);
  } finally {
    await announceChange("edit");
  }
}

export async function redo(ids) {
  try {
    for (const id of ids) await post("redo", { edit: id });
    notify(
      "edit",
      "The edit is back.",
      button("Undo", () => undo(ids)),
    );
  } finally {
    await announceChange("edit");
  }
}

export const replaced = ({ old_values: old }) => old.length > 0 && ["Was ", h("del", {}, listed(old))];

// What an edited fact was before, and its Undo. `key` is that of the element that then gets the focus.
export function editedNote(fact, key, whenUndone = () => {}) {
  const note = h("div", { class: "edited" });
  const takeBack = (id) => async () => {
    whenUndone();
    document.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
    await undo([id]);
  };
  (changes ??= get("changes")).then(
    (all) => {
      const inForce = all.filter((each) => each.gives && !each.is_undone);
      const own = inForce.findLast((each) => each.gives === fact.id);
      const made = own ?? inForce.findLast(({ edit }) => edit.value === fact.value && edit.relation === fact.relation);
      if (!made) return;
      fill(
        note,
        h("span", {}, replaced(made) || "Added by you"),
        button("Undo this edit", takeBack(made.edit.id), "link writes"),
      );
    },
    () => (changes = null),
  );
  return note;
}

// The facts under another subject or relation that these requests would override. Saving reports any failure.
async function othersOf(requests) {
  const tried = ([route, body]) => (route === "set" ? post(route, { ...body, dry_run: true }).catch(() => ({})) : {});
  return (await Promise.all(requests.map(tried))).flatMap(({ others = [] }) => others);
}

// Corrects the answer to just this question, whatever its steps are.
export function answerCorrection({ question, understood, answers }) {
  const asked = { question: understood ?? question };
  const mark = () => edit("Marked as wrong.", [["correct", { ...asked, wrong: answers.join("; ") }]]);
  return editForm(
    {},
    ({ answer }) => ["Saved your answer.", ["correct", { ...asked, answer }]],
    () => {},
    h(
      "div",
      { class: "row" },
      field("answer", "The right answer"),
      h("button", {}, "Save answer"),
      answers.length > 0 && button("Only mark it wrong", mark),
    ),
  );
}

// A form whose failure is shown in it. A subject that is spelt like a known one is saved only on a second request.
export function editForm(attributes, requestsOf, whenSaved, ...children) {
  const said = h("div");
  async function save(given, element, isSeen = false) {
    const [words, ...requests] = requestsOf(given);
    if (!requests.length) return fill(said, quiet(words));
    const others = isSeen ? [] : await othersOf(requests);
    if (others.length) {
      const list = h("ul", {}, others.map((fact) => h("li", {}, statement(fact))));
      const anyway = button("Save it", () => save(given, element, true));
      return fill(said, h("div", { role: "alert" }, h("p", {}, "This would also override:"), list, anyway));
    }
    const saved = () => {
      element.reset();
      whenSaved();
    };
    await edit(words, requests, saved).catch((error) => {
      const anyway = () => save({ ...given, new: true }, element);
      fill(said, failure(error), error.message.includes("--new") && button("Save as a new subject", anyway));
    });
  }
  return form({ ...attributes, class: `writes ${attributes.class ?? ""}` }, save, children, said);
}

export function correction(fact, whenSaved) {
  const retraction = ["retract", { fact_id: fact.id }];
  function requestsOf(given) {
    return ["subject", "relation", "value"].every((part) => given[part] === fact[part])
      ? ["Change a field first."]
      : [["Saved ", statement(given)], ["set", { ...given, corrects: fact.id }]];
  }
  const part = (name, label) => field(name, label, { value: fact[name] });
  const retract = button("Retract", () => edit(["Retracted ", statement(fact)], [retraction], whenSaved));
  return editForm(
    { class: "foot" },
    requestsOf,
    whenSaved,
    h("b", {}, "Is this wrong? Correct it."),
    h("div", { class: "row" }, part("subject", "Subject"), part("relation", "Relation"), part("value", "Value")),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Save correction"), retract),
  );
}
