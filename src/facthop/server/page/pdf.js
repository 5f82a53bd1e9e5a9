// A page of a PDF with the cited words marked. The server keeps no upload, so those that this page has are sent again.

import { post, withQuery } from "./api.js";
import { button, fill, h, quiet } from "./dom.js";
import { plain } from "./wording.js";

const files = new Map();

export const keepFile = (document, file) => /\.pdf$/i.test(document) && files.set(document, file);

function mark([left, top, right, bottom]) {
  const element = h("mark");
  const share = (amount) => `${100 * amount}%`;
  element.style.inset = [top, 1 - right, 1 - bottom, left].map(share).join(" ");
  return element;
}

// `asText` shows the text in its place, below some words.
export async function pdfView(holder, source, asText, number = source.page ?? 1) {
  const { document, start, end } = source;
  const body = files.has(document) ? new FormData() : null;
  body?.append("file", files.get(document));
  const failed = (error) => files.delete(document) && { reason: error.status ? plain(error.message) : "" };
  const { image, pages, marks, reason } = await post(withQuery("page", { document, number, start, end }), body).catch(
    failed,
  );
  if (!image) {
    const onchange = ({ target }) => files.set(document, target.files[0]) && pdfView(holder, source, asText);
    const picker = h("input", { type: "file", accept: ".pdf", hidden: true, "aria-label": "The PDF file", onchange });
    const choose = button("Choose it, to see the page", () => picker.click(), "link");
    return asText(h("div", { class: "aside" }, quiet(reason || "The PDF file is not at hand.", " ", choose), picker));
  }
  async function turn(by) {
    await pdfView(holder, source, asText, number + by);
    holder.parentElement?.focus();
  }
  const picture = h("img", { src: `data:image/png;base64,${image}`, alt: `Page ${number} of ${document}` });
  await picture.decode();
  const turning = [
    number > 1 && button("Previous page", () => turn(-1), "link"),
    quiet(`Page ${number} of ${pages}`),
    number < pages && button("Next page", () => turn(1), "link"),
  ];
  const isLost = end > 0 && number === source.page && !marks.length;
  const lost = isLost && quiet(`These words could not be marked on the page: “${source.quote}”`);
  fill(holder, h("div", { class: "tools" }, turning), lost, h("div", { class: "sheet" }, picture, marks.map(mark)));
  (holder.querySelector("mark") ?? holder).scrollIntoView({
    block: marks.length ? "center" : "start",
    inline: "nearest",
  });
}
