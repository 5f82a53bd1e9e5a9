// Adds the files that are chosen or dropped.

import { post } from "./api.js";
import { announceChange, button, counted, h, notify } from "./dom.js";

const LARGEST_UPLOAD = 199e6;
const [FILES_AT_ONCE, BYTES_AT_ONCE, PROBLEMS_SHOWN, CHOICES_SHOWN] = [50, 20e6, 5, 3];
const picker = document.getElementById("files");
const overlay = document.getElementById("drop");

export const chooseFiles = () => picker.click();

function* batches(files) {
  let [body, count, bytes] = [new FormData(), 0, 0];
  for (const [name, file] of files) {
    if (count === FILES_AT_ONCE || (count && bytes + file.size > BYTES_AT_ONCE)) {
      yield body;
      [body, count, bytes] = [new FormData(), 0, 0];
    }
    body.append("files", file, name);
    [count, bytes] = [count + 1, bytes + file.size];
  }
  if (count) yield body;
}

// Both versions were kept, so the user may choose one for the file to replace.
function askWhich({ name, documents }, [uploadedAs, file]) {
  const replace = (old) => async () => {
    notice.remove();
    await add([[uploadedAs, file]], `&replaces=${encodeURIComponent(old)}`);
  };
  const choices = documents.slice(0, CHOICES_SHOWN).map((old) => button(`Replace ${old}`, replace(old)));
  const keep = button(documents.length > 1 ? "Keep all" : "Keep both", () => notice.remove());
  const words = [h("p", {}, `Is ${uploadedAs} a new version? It was added as ${name}.`), h("p", {}, choices, keep)];
  const notice = notify(`choice-${name}`, words);
}

async function add(files, query = "") {
  const fits = ([, file]) => file.size < LARGEST_UPLOAD;
  const reason = "is larger than 200 MB; add it with “facthop add”";
  const problems = files.filter((file) => !fits(file)).map(([name]) => ({ name, reason }));
  const counts = { added: 0, updated: 0, unchanged: 0 };
  const report = (...more) => {
    const others = ["updated", "unchanged"].filter((kind) => counts[kind]).map((kind) => `, ${counts[kind]} ${kind}`);
    const lines = problems.slice(0, PROBLEMS_SHOWN).map(({ name, reason }) => `Skipped ${name}: ${reason}.`);
    if (problems.length > PROBLEMS_SHOWN) lines.push(`${problems.length - PROBLEMS_SHOWN} more were skipped.`);
    const summary = `Added ${counted(counts.added, "document")}${others.join("")}.`;
    notify("add", [summary, ...lines, ...more].map((line) => h("p", {}, line)));
    announceChange();
  };
  notify("add", `Adding ${counted(files.length, "file")}…`);
  try {
    const remarks = new Set();
    let asked = 0;
    for (const body of batches(files.filter(fits))) {
      const done = await post(`add?extract=false${query}`, body);
      for (const kind in counts) counts[kind] += done[kind].length;
      problems.push(...done.problems);
      for (const { source } of done.contradictions) remarks.add(`An edit overrides words of ${source.document}.`);
      for (const unclear of done.ambiguous) {
        const sent = files.find(([name]) => `uploads/${name}`.normalize() === unclear.file);
        if (sent && asked++ < CHOICES_SHOWN) askWhich(unclear, sent);
      }
      for (const { name, reason } of done.warnings) remarks.add(`${name}: ${reason}.`);
      report("You can ask already, while the facts are read.");
    }
    problems.push(...(await post("extract")).problems);
    report(...remarks);
  } catch (error) {
    report(error.message);
  }
}

async function below(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of some) found.push(...(await below(inner)));
  }
  return found;
}

const named = (files) => [...files].map((file) => [file.name, file]);
const hasFiles = (event) => event.dataTransfer.types.includes("Files");

document.getElementById("add").addEventListener("click", chooseFiles);
picker.addEventListener("change", () => {
  add(named(picker.files));
  picker.value = "";
});
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  overlay.hidden = false;
});
addEventListener("dragleave", (event) => (overlay.hidden ||= !event.relatedTarget));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  overlay.hidden = true;
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return add(named(event.dataTransfer.files));
  Promise.all(entries.map(below)).then(
    (lists) => add(lists.flat()),
    (error) => notify("add", `Cannot read those files (${error.message}). Choose them with “Add files”.`),
  );
});
