// The view that asks a question and shows the answer with its hops.

import { chooseFiles } from "./adding.js";
import { get, post } from "./api.js";
import { button, counted, empty, failure, fill, form, h, quiet } from "./dom.js";
import { graph, mentions } from "./graph.js";
import { openSource, placeOf, statement } from "./source.js";

const [MOST_DRAWN, MOST_LISTED] = [12, 100];
const input = h("input", {
  name: "question",
  "aria-label": "Question",
  placeholder: "Ask about your documents",
  autocomplete: "off",
  maxlength: 10000,
  required: true,
});
const result = h("section", { id: "result", "aria-live": "polite" });
const view = h(
  "div",
  {},
  form({ class: "ask", role: "search" }, ask, input, h("button", { class: "primary" }, "Ask")),
  result,
);
let [last, isStale, turn] = [null, true, 0];

addEventListener("basechange", () => (isStale = true));

export function askView() {
  if (isStale && last) ask(last);
  else if (!last) show(welcome);
  return view;
}

// Only the newest request may fill the view.
async function show(make) {
  const mine = ++turn;
  result.setAttribute("aria-busy", "true");
  const made = await make().catch((error) => failure(error, () => show(make)));
  if (mine === turn) fill(result, made).removeAttribute("aria-busy");
}

async function welcome() {
  const { documents, facts } = await get("info");
  const holds = `This base holds ${counted(documents, "document")} and ${counted(facts, "fact")}.`;
  if (documents || facts) return quiet(`${holds} Ask for a name, a date, a number, a list or a comparison.`);
  const advice = "Drop files or folders on this page: Markdown, text, HTML, PDF, Word or tables. Then ask about them.";
  return empty("This base is empty", advice, button("Choose files", chooseFiles, "primary writes"));
}

function ask(asked) {
  [last, isStale] = [asked, false];
  show(async () => {
    const answer = await post("ask", asked);
    return [headline(answer, asked), hops(answer), disputes(answer), answer.answer === null && next(answer, asked)];
  });
}

function headline({ answers, confidence, reasoner, note }, { guess }) {
  const about = `${guess ? "A guess · confidence" : "Confidence"} ${Math.round(100 * confidence)}% · ${reasoner}`;
  const title = h("h1", { class: answers.length ? "answer" : "answer unknown" }, answers.join("; ") || "Unknown");
  return [title, answers.length > 0 && quiet(about), note && h("p", {}, note)];
}

function hops({ steps, question, answers, program }) {
  const drawn = steps.filter((step) => step.fact).slice(0, MOST_DRAWN);
  const options = {
    isStart: (name) => mentions(question, name),
    isAnswer: (name) => answers.includes(name),
    open: (fact) => openSource(fact, drawn.find((step) => step.fact === fact).source),
  };
  return [
    drawn.length > 0 && graph(drawn.map((step) => step.fact), options),
    h("ol", { class: "hops" }, steps.slice(0, MOST_LISTED).map(hop)),
    steps.length > MOST_LISTED && quiet(`… and ${steps.length - MOST_LISTED} more, which the API lists.`),
    program.length > 0 && h("details", {}, h("summary", {}, "The program"), h("pre", {}, program.join("\n"))),
  ];
}

function hop({ fact, source }) {
  const at = source && fact ? source.quote.indexOf(fact.value) : -1;
  const marked = ({ quote }) =>
    at < 0 ? quote : [quote.slice(0, at), h("mark", {}, fact.value), quote.slice(at + fact.value.length)];
  const parts = [
    fact && h("span", {}, statement(fact)),
    source && h("q", {}, marked(source)),
    h("span", { class: source ? "place" : `place ${fact.origin}` }, placeOf(fact, source)),
  ];
  return h("li", {}, button(parts, () => openSource(fact, source), "hop"));
}

function disputes({ conflicts }) {
  const advice = quiet("Open the hop that is wrong, and correct or retract it.");
  const list = h("ul", { class: "hops" }, conflicts.map(hop));
  return conflicts.length > 0 && [h("h2", {}, "Another document disagrees"), advice, list];
}

function next({ passages }, { question, guess }) {
  const sources = passages.map((hit) => ({ source: { ...hit, quote: hit.text } }));
  const actions = [
    button("Add files", chooseFiles, "writes"),
    !guess && button("Guess anyway", () => ask({ question, guess: true })),
  ];
  return [
    h("p", {}, "The evidence is not enough. Use the names that your documents use, or add one that has the answer."),
    h("div", { class: "row" }, actions),
    sources.length > 0 && [h("h2", {}, "The closest passages"), h("ul", { class: "hops" }, sources.map(hop))],
  ];
}
