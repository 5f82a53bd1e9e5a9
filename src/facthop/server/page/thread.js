// The conversation. The address holds each question and how it was understood, so that each can be asked again alone.

import { answerOf, workOf } from "./answer.js";
import { get, lines } from "./api.js";
import { chooseFiles, chooseFolder } from "./file_picker.js";
import { button, dismiss, empty, failure, fill, form, h, quiet } from "./dom.js";
import { redraw } from "./focus.js";
import { chooseScope, scopeWords } from "./scope.js";
import { onChange } from "./status.js";
import { counted } from "./wording.js";

const [TURNS_SENT, LONGEST_SENT] = [8, 2000];
const input = h("input", {
  name: "question",
  "aria-label": "Question",
  autocomplete: "off",
  maxlength: 10000,
  required: true,
});
const scopeButton = button("", async () => setScope((await chooseScope(scope)) ?? scope), "link");
const afresh = h("a", { href: "#ask" }, "New conversation");
const [list, welcome] = [h("div", { "aria-live": "polite" }), h("div")];
const box = form({ class: "ask", role: "search" }, submit, input, h("button", { class: "primary" }, "Ask"));
const composer = h("div", { class: "composer" }, box, h("div", { class: "under" }, scopeButton, afresh));
const view = h("div", { class: "thread" }, list, composer, welcome);

// A turn's `understood` is null until that is known, and empty if the question stands alone.
let [turns, scope, running] = [[], [], null];
const answered = new Map();
const keyOf = ({ question, understood, within, guess }) => JSON.stringify([question, understood, within, guess]);

function address() {
  const pairs = turns.flatMap(({ question, understood, within, guess }, number) => [
    ["q", question],
    ...(understood !== null && number ? [["as", understood]] : []),
    ...within.map((name) => ["in", name]),
    ...(guess ? [["guess", "yes"]] : []),
  ]);
  return pairs.length ? `#ask?${new URLSearchParams(pairs)}` : "#ask";
}

function turnsIn(query) {
  const found = [{ within: [] }];
  for (const [name, value] of query) {
    if (name === "q")
      found.push({ question: value, understood: found.length > 1 ? null : "", within: [], guess: false });
    else if (name === "as") found.at(-1).understood = value;
    else if (name === "in") found.at(-1).within.push(value);
    else if (name === "guess") found.at(-1).guess = true;
  }
  return [found.slice(1), found.at(-1).within];
}

export async function askView(query) {
  const [wanted, within] = turnsIn(query);
  const isSame = (turn, n) =>
    turns[n] && keyOf({ ...turns[n], understood: turn.understood ?? turns[n].understood }) === keyOf(turn);
  if (wanted.length !== turns.length || !wanted.every(isSame) || (!wanted.length && within.length)) {
    turns = wanted.map((turn, n) => (isSame(turn, n) ? turns[n] : { ...turn, ...answered.get(keyOf(turn)) }));
    setScope(within);
    draw();
  }
  if (!turns.length) redraw(welcome, await holdings());
  return view;
}

async function holdings() {
  const { documents, facts } = await get("info");
  const holds = `This base holds ${counted(documents, "document")} and ${counted(facts, "fact")}.`;
  if (documents || facts) return quiet(`${holds} Ask a question, and then follow it up.`);
  const advice = "Drop files or folders on this page: Markdown, text, HTML, PDF, Word or tables. Then ask about them.";
  const actions = [
    button("Choose files", chooseFiles, "primary writes"),
    button("Choose a folder", chooseFolder, "writes"),
  ];
  return empty("This base is empty", advice, actions);
}

function setScope(within) {
  scope = within;
  fill(scopeButton, `Asking ${scopeWords(scope)}`);
}

function submit({ question }) {
  if (!question.trim()) return;
  input.value = "";
  turns.push({ question, understood: turns.length ? null : "", within: scope, guess: false, isNew: true });
  go();
  turns.at(-1).element.scrollIntoView();
}

function go() {
  for (const topic of ["edit", "error"]) dismiss(topic);
  history.pushState(null, "", address());
  draw();
}

function askAgain(turn, changes) {
  const { question, understood, within, guess, element } = turn;
  turns = turns.map((each) => (each === turn ? { question, understood, within, guess, element, ...changes } : each));
  go();
  input.focus({ preventScroll: true });
}

function draw() {
  turns.forEach(drawTurn);
  redraw(
    list,
    turns.map((turn) => turn.element),
  );
  view.classList.toggle("begun", turns.length > 0);
  afresh.hidden = !(welcome.hidden = turns.length > 0);
  input.placeholder = turns.length ? "Ask a follow-up" : "Ask about your documents";
  document.querySelector("nav a").href = address();
  document.title = turns.length ? `${turns[0].question} · facthop` : "facthop";
  advance();
}

function drawTurn(turn) {
  const { question, within, answer, error, isStale, isOld } = turn;
  const [key, isLast] = [`turn ${turns.indexOf(turn)}`, turn === turns.at(-1)];
  const understood = answer?.understood ?? turn.understood ?? turn.heard; // the first has any name that was mended
  const again = (changes) => () => askAgain(turn, changes);
  turn.element ??= h("article", { class: "turn" });
  turn.element.classList.toggle("stale", Boolean(answer && isStale));
  if (turn.wasLast && !isLast) for (const part of turn.element.querySelectorAll("details")) part.open = false;
  turn.wasLast = isLast;
  const asWritten = turn.understood !== "" && button("Ask it as I wrote it", again({ understood: "" }), "link");
  redraw(
    turn.element,
    h("h1", { class: "question" }, question),
    understood && h("p", { class: "quiet understood" }, "Understood as: ", h("b", {}, understood), " ", asWritten),
    within.length > 0 && quiet(`Only in ${scopeWords(within)}`),
    error && failure(error, again({})),
    !error && !answer && workOf(turn.work ?? [], true),
    answer && answerOf(turn, key, isLast, again({ guess: true })),
    answer && isOld && !isStale && quiet("The base has changed since. ", button("Ask again", again({}), "link")),
  );
}

// One question at a time. A follow-up waits for the answers above it; otherwise the newest comes first.
function advance() {
  const waiting = turns.filter((turn) => !turn.error && (!turn.answer || turn.isStale));
  const wanted = waiting.some((turn) => turn.understood === null)
    ? waiting.find((turn) => !turn.answer)
    : waiting.at(-1);
  if (running?.turn === wanted) return;
  running?.abort();
  running = wanted && Object.assign(new AbortController(), { turn: wanted });
  if (running) run(wanted, running.signal);
}

async function run(turn, signal) {
  const { question, understood, within, guess } = turn;
  const earlier = understood === null ? turns.slice(0, turns.indexOf(turn)).slice(-TURNS_SENT) : [];
  const sent = earlier.map((each) => ({
    question: each.answer?.understood || each.understood || each.question,
    answer: each.answer?.answers.join("; ").slice(0, LONGEST_SENT) || null,
  }));
  const [work, body] = [[], { question: understood || question, history: sent, within, guess }];
  try {
    for await (const event of lines("ask/live", body, signal)) {
      if (signal.aborted) return;
      if (event.error) throw new Error(event.error.message);
      if (event.answer) {
        Object.assign(turn, { answer: event.answer, work, isStale: false, isOld: false });
        turn.understood ??= event.answer.understood ?? "";
        answered.set(keyOf(turn), { answer: event.answer, work });
        break;
      }
      const begun = work.findLast((step) => JSON.stringify(step.action) === JSON.stringify(event.action));
      if (event.values && begun) Object.assign(begun, event);
      else work.push(event);
      if (event.question && event.question !== question.normalize()) turn.heard = event.question;
      if (!turn.answer) drawTurn(Object.assign(turn, { work }));
    }
  } catch (error) {
    if (signal.aborted) return;
    Object.assign(turn, { error, answer: null });
  }
  running = null;
  if (view.isConnected && /^(#ask|$)/.test(location.hash)) history.replaceState(null, "", address());
  document.querySelector("nav a").href = address();
  drawTurn(turn);
  if (turn.isNew && turn === turns.at(-1) && view.isConnected) turn.element.scrollIntoView();
  turn.isNew = false;
  advance();
}

// After a correction every answer follows. After an add the last does, and others are asked again on request.
onChange((cause) => {
  answered.clear();
  for (const turn of turns) {
    turn.isOld = true;
    turn.isStale ||= cause === "edit" || (cause === "add" && turn === turns.at(-1));
  }
  if (running?.turn.isStale) {
    running.abort();
    running = null;
  }
  turns.forEach(drawTurn);
  advance();
});
setScope([]);
draw();
