// An answer with its hops and quotes, and the work that leads to it.

import { chooseFiles } from "./file_picker.js";
import { button, folded, h, quiet } from "./dom.js";
import { answerCorrection, editedNote } from "./editing.js";
import { graph, mentions } from "./graph.js";
import { growing } from "./lists.js";
import { placeOf, quoteOf, statement, table } from "./quotes.js";
import { openSource } from "./source.js";
import { actionWords, counted, listed, noteWords } from "./wording.js";

const [MOST_DRAWN, HOPS_AT_ONCE, LONGEST_HEADLINE, FEW] = [12, 20, 48, 3];

export function workOf(work, isLive) {
  const item = ({ action, values, documents }) => {
    const found = action.tool === "query" ? "" : values && (listed(values) || listed(documents) || "nothing found");
    const words = actionWords(action);
    return words && h("li", { class: values ? "done" : "" }, words, found && h("span", { class: "found" }, found));
  };
  const waits = isLive && work.every((step) => step.values || !actionWords(step.action));
  return h("ol", { class: "work" }, work.map(item), waits && h("li", {}, work.length ? "Reading" : "Starting"));
}

const isProse = (text) => text.length > LONGEST_HEADLINE || text.includes("\n") || /\S \S+ \S+[.!?:]$/.test(text);

// A line that names a cited section is its heading.
function prose(text, steps) {
  const sections = new Set(steps.flatMap(({ source }) => source?.section ?? []));
  const isHeading = (line) => text.includes("\n") && sections.has(line.split(" › ").at(-1)) && !/[.:]$/.test(line);
  const kindOf = (line) => (isHeading(line) ? "section" : /^\s*([-*•]|\d+[.)]) /.test(line) && "listed");
  return text.split("\n").map((line) => [h("div", { class: kindOf(line) }, line), "\n"]);
}

// Only a short value is set as a headline.
function members({ answers, computation, steps }) {
  if (computation?.result) return h("div", { class: "answer" }, grid(computation.result));
  if (!answers.length) return h("p", { class: "answer headline unknown" }, "Unknown");
  if (!isProse(answers.join("; "))) return h("p", { class: "answer headline" }, answers.join("; "));
  if (answers.length === 1) return h("div", { class: "answer prose" }, prose(answers[0], steps));
  return h(
    "ul",
    { class: "answer prose" },
    answers.map((member) => h("li", {}, member)),
  );
}

export function answerOf({ answer, work, guess }, key, isLast, guessAnyway) {
  const { answers, confidence, steps, conflicts, computation } = answer;
  const note = answer.note !== `Not found: ${answer.understood ?? answer.question}` && noteWords(answer.note);
  const places = [...new Set(steps.map(({ fact, source }) => placeOf(fact, source && { document: source.document })))];
  const isEdited = steps.some(({ fact }) => fact?.origin === "edit");
  const isRepeated = !isEdited && (computation || (answers.length === 1 && isProse(answers[0]) && steps.length > FEW));
  const evidence = [!computation && drawing(answer, key), hops(steps, key)];
  return [
    members(answer),
    answers.length > 0 && quiet(`${guess ? "A guess · confidence" : "Confidence"} ${Math.round(100 * confidence)}%`),
    note && h("p", {}, note),
    computation && computed(computation),
    !answers.length && next(answer, key, isLast, !guess && guessAnyway),
    steps.length > 0 && folded(`${key} sources`, `Sources: ${listed(places)}`, evidence, isLast && !isRepeated),
    conflicts.length > 0 && [
      h("h2", {}, "Another document disagrees"),
      quiet("Open the one that is wrong, and correct or retract it."),
      hops(conflicts, `${key} conflict`, "ul"),
    ],
    answer.replaced.length > 0 && [h("h2", {}, "This replaced"), hops(answer.replaced, `${key} replaced`, "ul")],
    h("div", { class: "writes" }, folded(`${key} wrong`, "Wrong answer?", answerCorrection(answer))),
    work.length > 1 && folded(`${key} work`, "Searches and hops", workOf(work, false)),
  ];
}

function drawing({ steps, question, understood, answers }, key) {
  const facts = steps.map((step) => step.fact).filter(Boolean);
  const options = {
    key,
    isStart: (name) => mentions(understood ?? question, name),
    isAnswer: (name) => answers.includes(name),
    open: (fact) => openSource(fact, [steps.find((step) => step.fact === fact).source]),
  };
  return facts.length > 0 && graph(facts, MOST_DRAWN, options);
}

function hops(steps, key, tag = "ol") {
  const hop = ({ fact, source }, number) => {
    const parts = [
      fact && h("span", {}, statement(fact)),
      source && quoteOf(source.shown),
      h("span", { class: source ? "place" : `place ${fact.origin}` }, placeOf(fact, source)),
    ];
    const own = `${key} hop ${number}`;
    const edited = fact?.origin === "edit" && editedNote(fact, own);
    return h(
      "li",
      {},
      button(parts, () => openSource(fact, [source]), "hop", own),
      edited,
    );
  };
  return growing(`${key} hops`, steps, hop, h(tag, { class: "hops" }), HOPS_AT_ONCE);
}

function computed({ sentences, tables }) {
  return [
    h(
      "ol",
      { class: "program" },
      sentences.map((sentence) => h("li", {}, sentence)),
    ),
    tables.map(grid),
  ];
}

function grid({ title, columns, rows, used, count }) {
  const blocks = rows.map((row) => ({ cells: row.map((text, at) => [columns[at], text]), marked: used }));
  return [table(blocks, title), count > rows.length && quiet(`… and ${counted(count - rows.length, "more row")}.`)];
}

function next({ passages }, key, isLast, guessAnyway) {
  const sources = passages.map((hit) => ({ source: { ...hit, quote: hit.text } }));
  return [
    h("p", {}, "The evidence is not enough. Use the names that your documents use, or add one that has the answer."),
    h(
      "div",
      { class: "row" },
      button("Add files", chooseFiles, "writes"),
      guessAnyway && button("Guess anyway", guessAnyway),
    ),
    sources.length > 0 &&
      folded(`${key} closest`, "The closest passages", hops(sources, `${key} passage`, "ul"), isLast),
  ];
}
