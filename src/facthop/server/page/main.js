// Shows the view that the address names.

import * as browsing from "./browsing.js";
import { dismiss, empty, failure, fill, form, h } from "./dom.js";
import { entity } from "./entity.js";
import { history } from "./history.js";
import { forgetLengths } from "./lists.js";
import { redraw } from "./focus.js";
import { api } from "./reference.js";
import { follow, onChange } from "./status.js";
import { askView } from "./thread.js";

const VIEWS = { __proto__: null, ask: askView, api, entity, history, ...browsing };
const main = document.querySelector("main");
let [turn, isIn, shownView] = [0, false, null];

async function render() {
  const mine = ++turn;
  const [, name, rest, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)/);
  const view = name in VIEWS ? name : "ask";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.split("?")[0] === `#${view === "entity" ? "entities" : view}` ? "page" : null;
  }
  const isAnother = shownView !== `${view}/${rest}`;
  if (isAnother) main.setAttribute("aria-busy", "true");
  const make = async () => (isIn ? VIEWS[view](new URLSearchParams(query), decodeURIComponent(rest)) : tokenForm());
  const made = await make().catch((error) => failure(error, render));
  if (mine !== turn) return;
  if (made !== main.firstChild) (isAnother ? fill : redraw)(main, made);
  if (isAnother) main.parentElement.scrollTo(0, 0);
  shownView = `${view}/${rest}`;
  main.removeAttribute("aria-busy");
}

function tokenForm() {
  const save = ({ token }) => {
    sessionStorage.setItem("token", token);
    location.reload();
  };
  const input = h("input", {
    name: "token",
    type: "password",
    "aria-label": "Token",
    pattern: "[!-~]+",
    required: true,
  });
  const title = sessionStorage.getItem("token") ? "That token is wrong" : "This base needs a token";
  const entry = form({ class: "row" }, save, input, h("button", { class: "primary" }, "Open"));
  return empty(title, "Enter the secret that the server was started with.", entry);
}

async function open() {
  await render();
  main.querySelector(".turn:last-child")?.scrollIntoView();
  (main.querySelector(".ask input, [type=password]") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  for (const topic of ["edit", "error"]) dismiss(topic);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  forgetLengths();
  open();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, dialog")) return;
  event.preventDefault();
  if (shownView === "ask/") main.querySelector(".ask input")?.focus();
  else document.querySelector("nav a").click();
});
onChange(render);
isIn = await follow();
open();
