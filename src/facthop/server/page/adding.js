// Adds and imports files, and says what became of each.

import { post } from "./api.js";
import { button, dismiss, folded, h, notify } from "./dom.js";
import { keepFile } from "./pdf.js";
import { announceChange } from "./status.js";
import { counted, plain } from "./wording.js";

const LARGEST_UPLOAD = 199e6;
const [FILES_AT_ONCE, BYTES_AT_ONCE, CHOICES_SHOWN] = [50, 20e6, 3];
let adds = 0;
const stored = (name) => `uploads/${name}`.normalize();
const lines = (texts) =>
  h(
    "ul",
    {},
    [...texts].map((text) => h("li", {}, text)),
  );

// A skipped file stays listed, through later adds and a reload, until it is added or the list is dismissed.
const skipped = new Map(JSON.parse(sessionStorage.getItem("skipped") ?? "[]"));

function listSkipped() {
  try {
    sessionStorage.setItem("skipped", JSON.stringify([...skipped]));
  } catch {
    // The list is too long to keep for a reload.
  }
  if (!skipped.size) return dismiss("skipped");
  // The rarest reason comes first, so that a damaged report is not lost among a hundred photos.
  const groups = [...Map.groupBy(skipped.keys(), (name) => plain(skipped.get(name)).replace(/\.$/, ""))];
  groups.sort(([, some], [, others]) => some.length - others.length);
  const reasons = groups.map(
    ([reason, names]) => `Skipped ${names.join(", ")}: ${names.length > 1 ? "each " : ""}${reason}.`,
  );
  const notice = notify("skipped", [h("b", {}, `${counted(skipped.size, "file")} could not be added`), lines(reasons)]);
  notice.addEventListener("dismiss", () => {
    skipped.clear();
    listSkipped();
  });
}
listSkipped();

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const pair of files) {
    if (batch.length === FILES_AT_ONCE || (batch.length && bytes + pair[1].size > BYTES_AT_ONCE)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(pair);
    bytes += pair[1].size;
  }
  if (batch.length) yield batch;
}

function upload(route, files) {
  const body = new FormData();
  for (const [name, file] of files) body.append("files", file, name);
  return post(route, body);
}

// A batch that fails whole is sent again file by file, so that one bad file costs no other.
async function* reports(batch, query) {
  try {
    yield await upload(`add?extract=false${query}`, batch);
  } catch (error) {
    if (batch.length > 1 && !(error.status >= 500)) for (const pair of batch) yield* reports([pair], query);
    else for (const [name] of batch) skipped.set(stored(name), error.message.replace(`${stored(name)} `, ""));
  }
}

// Both versions were kept, so the user may choose one for the file to replace.
function askWhich({ name, documents }, [uploadedAs, file]) {
  const replace = (old) => async () => {
    dismiss(`choice-${name}`);
    await add([[uploadedAs, file]], `&replaces=${encodeURIComponent(old)}`);
  };
  const choices = documents.slice(0, CHOICES_SHOWN).map((old) => button(`Replace ${old}`, replace(old)));
  const keep = button(documents.length > 1 ? "Keep all" : "Keep both", () => dismiss(`choice-${name}`));
  notify(`choice-${name}`, [
    h("p", {}, `Is ${uploadedAs} a new version? It was added as ${name}.`),
    h("p", {}, choices, keep),
  ]);
}

const importWords = ({ documents, facts, edits }) =>
  `Imported ${counted(documents, "document")}, ${counted(facts, "fact")} and ${counted(edits, "edit")}.`;

export async function add(given, query = "") {
  for (const [name, file] of given) {
    if (file?.size < LARGEST_UPLOAD) skipped.delete(stored(name));
    else skipped.set(stored(name), file ? "is larger than 200 MB; divide it" : "cannot be read; check its permissions");
  }
  const files = given.filter(([, file]) => file?.size < LARGEST_UPLOAD);
  const [counts, imports, remarks] = [{ added: 0, updated: 0, unchanged: 0 }, [], new Set()];
  function tell(more) {
    const others = ["updated", "unchanged"].filter((kind) => counts[kind]).map((kind) => `, ${counts[kind]} ${kind}`);
    const summary =
      (counts.added || others.length || !imports.length) &&
      `Added ${counted(counts.added, "document")}${others.join("")}.`;
    const notes =
      remarks.size > 0 && folded("remarks", counted(remarks.size, "remark"), lines(remarks), remarks.size < 3);
    notify("add", [h("p", {}, [summary, ...imports.map(importWords), more].filter(Boolean).join(" ")), notes]);
    listSkipped();
  }
  const mine = ++adds;
  notify("add", `Adding ${counted(given.length, "file")}…`);
  let asked = 0;
  for (const batch of batches(files)) {
    for await (const done of reports(batch, query)) {
      for (const kind in counts) counts[kind] += done[kind].length;
      imports.push(...done.imported);
      for (const { name, reason } of done.problems) skipped.set(name, reason);
      for (const { source } of done.contradictions) remarks.add(`An edit overrides words of ${source.document}.`);
      for (const { name, reason } of done.warnings) remarks.add(`${name}: ${plain(reason)}.`);
      for (const [name, file] of batch)
        keepFile(done.ambiguous.find((each) => each.file === stored(name))?.name ?? stored(name), file);
      for (const unclear of done.ambiguous) {
        const sent = batch.find(([name]) => stored(name) === unclear.file);
        if (sent && asked++ < CHOICES_SHOWN) askWhich(unclear, sent);
      }
    }
    tell("You can ask already, while the facts are read.");
  }
  const hasDocuments = Object.values(counts).some(Boolean);
  if (hasDocuments || imports.length) await announceChange(imports.length ? "edit" : "add");
  if (!hasDocuments) return tell();
  try {
    const { passages, problems } = await post("extract");
    for (const { name, reason } of problems) remarks.add(`${name}: ${plain(reason)}.`);
    if (mine === adds || problems.length) tell(); // or it would take the place of a later add's notice
    if (passages) await announceChange("add");
  } catch (error) {
    tell(plain(error.message));
  }
}

export async function importGraph(files) {
  notify("add", "Importing…");
  try {
    notify("add", importWords(await upload("import", files)));
    await announceChange("edit");
  } catch (error) {
    notify("add", plain(error.message));
  }
}
