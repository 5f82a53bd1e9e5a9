// Follows the server: what it is busy with, and when the base changes.

import { get, post } from "./api.js";
import { failure, fill, h } from "./dom.js";

const listeners = [];
let [shown, known, latest] = ["", null, null];

// The cause is "edit" or "add" for this page's own changes, and otherwise "outside".
export const onChange = (listener) => listeners.push(listener);

export async function announceChange(cause) {
  known = (await get("status").catch(() => null))?.revision ?? known;
  await Promise.all(listeners.map((listener) => listener(cause)));
}

// Until some of the work is done, the bar shows only that it goes on.
function banners({ models, message, work = [], warning, error }) {
  const loading = "Questions are answered as soon as the models are ready; you can browse meanwhile.";
  const bar = (words, amounts) => h("label", { class: "banner" }, h("span", {}, words), h("progress", amounts));
  return [
    error && failure({ message: error }),
    warning && failure({ message: `A watched folder is out of step. ${warning}` }),
    models === "loading" && bar(`${message || "Loading the models."} ${loading}`),
    models === "failed" && failure({ message, status: 503 }, () => post("load")),
    work.map(({ stage, done, total }) =>
      bar(`${stage}. You can keep asking.`, done ? { value: done, max: total } : {}),
    ),
  ];
}

// Resolves to whether the server lets this page in.
export async function follow() {
  const status = await get("status").catch((error) => (error.status === 401 ? null : { error: error.message }));
  if (!status) return false;
  const { revision = latest, ...state } = status;
  if (!state.error) document.body.classList.toggle("writable", !state.read_only);
  if (JSON.stringify(state) !== shown) fill(document.getElementById("banners"), banners(state));
  const hasSettled = revision === latest && !state.error && !state.work.length;
  [shown, latest, known] = [JSON.stringify(state), revision, known ?? revision];
  if (hasSettled && revision !== known) announceChange("outside");
  setTimeout(() => follow().then((isIn) => isIn || location.reload()), document.hidden ? 5000 : 500);
  return true;
}
