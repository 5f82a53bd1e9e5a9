// Takes the files that are chosen or dropped, each with its path.

import { add, importGraph } from "./adding.js";

const overlay = document.getElementById("drop");
const menu = document.querySelector(".menu");
const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);
const isShown = ([name]) =>
  !name
    .split("/")
    .slice(1)
    .some((part) => part.startsWith("."));

function picker(id, take) {
  const input = document.getElementById(id);
  input.addEventListener("change", () => {
    take(named(input.files).filter(isShown));
    input.value = "";
  });
  const choose = () => input.click();
  document.querySelector(`[data-picker=${id}]`).addEventListener("click", choose);
  return choose;
}

export const [chooseFiles, chooseFolder] = [picker("files", add), picker("folder", add)];
picker("graph", importGraph);
picker("index", importGraph);

// What cannot be read has null for its file, so that the rest is still added.
async function below(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [[name, await new Promise((...ends) => entry.file(...ends))]];
    const [reader, found] = [entry.createReader(), []];
    for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
      for (const inner of some) if (!inner.name.startsWith(".")) found.push(await below(inner));
    }
    return found.flat();
  } catch {
    return [[name, null]];
  }
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

// The last dragenter or dragover decides who takes the drop. Unless it is cancelled, the browser opens the files.
function acceptDrag(event) {
  if (!hasFiles(event)) return;
  event.preventDefault();
  overlay.hidden = false;
}

addEventListener("click", (event) => (menu.open &&= Boolean(event.target.closest(".menu summary"))));
addEventListener("keydown", (event) => (menu.open &&= event.key !== "Escape"));
addEventListener("dragenter", acceptDrag);
addEventListener("dragover", acceptDrag);
addEventListener("dragleave", (event) => (overlay.hidden ||= !event.relatedTarget));
addEventListener("drop", async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  overlay.hidden = true;
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const lists = items
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
    .map(([entry, file]) => (entry?.isDirectory ? below(entry) : named([file])));
  add((await Promise.all(lists)).flat());
});
