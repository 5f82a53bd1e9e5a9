// Every element is made here, and strings only ever become text nodes, so no document's text can be markup.

import { plain } from "./wording.js";

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// The element takes no second action until the first is done. It is not disabled, since that would lose the focus.
async function once(element, act) {
  if (element.ariaDisabled === "true") return;
  element.ariaDisabled = "true";
  try {
    await act();
  } catch (error) {
    notify("error", plain(error.message));
  } finally {
    element.ariaDisabled = null;
  }
}

// The second click of a double click is ignored, as another button may have come under the pointer by then.
// `key` names the button across redrawings.
export function button(label, act, kind = "", key = null) {
  const onclick = (event) => event.detail > 1 || once(event.currentTarget, act);
  return h("button", { type: "button", class: kind, "data-key": key, onclick }, label);
}

export function form(attributes, onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    once(element, () => onsubmit(Object.fromEntries(new FormData(element)), element));
  };
  const element = h("form", { ...attributes, onsubmit: submit }, children);
  return element;
}

export const field = (name, label, more = {}) =>
  h("label", { class: "field" }, label, h("input", { name, required: true, autocomplete: "off", ...more }));

export const quiet = (...words) => h("p", { class: "quiet" }, words);

export const empty = (title, advice, ...actions) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), h("div", { class: "row" }, actions));

export const folded = (key, title, content, open = false) =>
  h("details", { "data-key": key, open }, h("summary", { "data-key": `${key} title` }, title), content);

// What the page cannot mend is for the server's owner, who needs the whole message.
export function failure({ message, status }, retry) {
  const isCut = status >= 500 && plain(message) !== message;
  const words = [h("p", {}, plain(message)), isCut && folded("failure", "For whoever runs the server", message)];
  return h("div", { class: "failure", role: "alert" }, h("div", {}, words), retry && button("Try again", retry));
}

export const entityLink = (name, kind) => h("a", { class: kind, href: `#entity/${encodeURIComponent(name)}` }, name);

// A notice stays until it is closed, or another on the same topic takes its place.
export function notify(topic, words, ...actions) {
  const old = document.getElementById(`notice-${topic}`);
  const notice = h("div", { class: "notice", id: `notice-${topic}`, tabindex: -1 }, h("div", {}, words), actions);
  const close = () => {
    notice.dispatchEvent(new Event("dismiss"));
    dismiss(topic);
  };
  notice.append(h("button", { class: "plain", "aria-label": "Dismiss", onclick: close }, "✕"));
  const hadFocus = old?.contains(document.activeElement);
  if (old) old.replaceWith(notice);
  else document.getElementById("notices").append(notice);
  if (hadFocus) notice.focus();
  return notice;
}

export function dismiss(topic) {
  const notice = document.getElementById(`notice-${topic}`);
  if (notice?.contains(document.activeElement)) document.querySelector("main").focus({ preventScroll: true });
  notice?.remove();
}
