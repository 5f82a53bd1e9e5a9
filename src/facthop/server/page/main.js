// Shows the view that the address names, and what the server is busy with.

import { get, post } from "./api.js";
import { askView } from "./asking.js";
import * as browsing from "./browsing.js";
import { empty, failure, fill, form, h } from "./dom.js";
import { api } from "./reference.js";

const VIEWS = { __proto__: null, ask: askView, api, ...browsing };
const main = document.querySelector("main");
let [turn, lastStatus, needsToken] = [0, "", false];

async function render() {
  const mine = ++turn;
  const [name, ...rest] = location.hash.slice(1).split("/");
  const view = name in VIEWS ? name : "ask";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view === "entity" ? "entities" : view}` ? "page" : null;
  }
  main.setAttribute("aria-busy", "true");
  const make = async () => (needsToken ? tokenForm() : VIEWS[view](decodeURIComponent(rest.join("/"))));
  const made = await make().catch((error) => failure(error, render));
  if (mine !== turn) return;
  if (made !== main.firstChild) fill(main, made); // or someone who is typing would lose their place
  main.removeAttribute("aria-busy");
}

function tokenForm() {
  const save = ({ token }) => {
    sessionStorage.setItem("token", token);
    location.reload();
  };
  const input = h("input", { name: "token", type: "password", "aria-label": "Token", pattern: "[!-~]+", required: true });
  const title = sessionStorage.getItem("token") ? "That token is wrong" : "This base needs a token";
  const entry = form({ class: "row" }, save, input, h("button", { class: "primary" }, "Open"));
  return empty(title, "Enter the FACTHOP_TOKEN that the server was started with.", entry);
}

function banners({ models, message, work = [], error }) {
  const loading = "Questions are answered as soon as the models are ready; you can browse meanwhile.";
  const bar = (words, amounts) => h("label", { class: "banner" }, h("span", {}, words), h("progress", amounts));
  return [
    error && failure({ message: error }),
    models === "loading" && bar(`${message || "Loading the models."} ${loading}`),
    models === "failed" && failure({ message }, () => post("load")),
    work.map(({ stage, done, total }) => bar(`${stage}. You can keep asking.`, { value: done, max: total })),
  ];
}

async function watch() {
  const status = await get("status").catch((error) => (error.status === 401 ? null : { error: error.message }));
  if ((needsToken = !status)) return render();
  if (!status.error) document.body.classList.toggle("writable", !status.read_only);
  if (JSON.stringify(status) !== lastStatus) fill(document.getElementById("banners"), banners(status));
  lastStatus = JSON.stringify(status);
  setTimeout(watch, document.hidden ? 5000 : 700);
}

const focus = () => (main.querySelector(".ask input, [type=password]") ?? main).focus({ preventScroll: true });

addEventListener("hashchange", () => render().then(focus));
addEventListener("basechange", render);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, dialog")) return;
  event.preventDefault();
  location.hash = "ask";
  focus();
});
watch().then(render).then(focus);
