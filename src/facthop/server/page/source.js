// The panel that shows cited words where they stand, and corrects the fact that rests on them.

import { get } from "./api.js";
import { button, failure, fill, h, quiet } from "./dom.js";
import { correction, editedNote } from "./editing.js";
import { pdfView } from "./pdf.js";
import { keyOf, refocus } from "./focus.js";
import { blocksOf, placeOf } from "./quotes.js";

const PASSAGES = 30;
const dialog = document.getElementById("source");
let opener = null;

// What opened it may have been drawn again meanwhile.
function close() {
  dialog.close();
  if (!opener?.isConnected || document.activeElement === document.body) refocus(opener && keyOf(opener));
}
dialog.addEventListener("mousedown", (event) => event.target === dialog && event.detail < 2 && close());
dialog.addEventListener("cancel", close);

export function openSource(fact, given) {
  const sources = given.filter(Boolean);
  const [title, tools] = [h("h2", { id: "source-title" }), h("div", { class: "tools" })];
  const body = h("div", { class: "body text", tabindex: 0, role: "region", "aria-label": "The document" });
  const head = h("div", { class: "head" }, title, button("Close", close));
  function show(number, asText) {
    const [source, holder] = [sources[number], h("div", {}, quiet("Opening…"))];
    const isPdf = source?.page || /\.pdf$/i.test(source?.document);
    const step = (label, by) =>
      button(label, () => show((number + by + sources.length) % sources.length, asText), "link", label);
    const used = tools.contains(document.activeElement) && document.activeElement.dataset.key;
    fill(title, placeOf(fact, source));
    fill(
      tools,
      sources.length > 1 && [
        step("Previous source", -1),
        quiet(`${number + 1} of ${sources.length}`),
        step("Next source", 1),
      ],
      isPdf && button(asText ? "Show the page" : "Show as text", () => show(number, !asText), "link switch", "switch"),
    );
    tools.querySelector(`[data-key="${used}"]`)?.focus();
    fill(body, holder);
    if (!source)
      return fill(
        holder,
        quiet("No document states this fact."),
        fact.origin === "edit" && editedNote(fact, "", close),
      );
    const text = (...above) => textView(holder, source, fact, above);
    (isPdf && !asText ? pdfView(holder, source, text) : text()).catch((error) => fill(holder, failure(error)));
  }
  opener = document.activeElement;
  fill(dialog, h("div", { class: "panel" }, head, tools, body, fact && correction(fact, close))).showModal();
  show(0, false);
}

async function textView(holder, { document, start, end, quote }, fact, above) {
  const range = { before: PASSAGES, after: PASSAGES };
  let cited = { start, end, relation: fact?.relation, value: fact?.value };
  async function draw() {
    const found = await get("excerpt", { document, ...cited, ...range });
    if (quote && cited.end && found.quote !== quote) {
      [cited, above] = [{ start }, [quiet("This document has changed. Ask again for a current quote.")]];
      return draw();
    }
    const earlier = found.has_earlier && button("Show earlier", () => more("before"));
    fill(holder, above, earlier, blocksOf(found.blocks), found.has_later && button("Show later", () => more("after")));
  }
  async function more(side) {
    const frame = holder.parentElement;
    const below = frame.scrollHeight - frame.scrollTop;
    range[side] *= 3;
    await draw();
    if (side === "before") frame.scrollTop = frame.scrollHeight - below;
    frame.focus({ preventScroll: true });
  }
  await draw();
  holder.querySelector("mark")?.scrollIntoView({ block: "center", inline: "nearest" });
}
