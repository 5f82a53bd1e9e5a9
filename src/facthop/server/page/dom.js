// Every element is made here, and strings only ever become text nodes, so no document's text can be markup.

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

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const button = (label, onclick, kind = "") => h("button", { type: "button", class: kind, onclick }, label);

export const quiet = (...words) => h("p", { class: "quiet" }, words);

export const empty = (title, advice, ...actions) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), actions);

export const failure = (error, retry) =>
  h("div", { class: "failure", role: "alert" }, h("p", {}, error.message), retry && button("Try again", retry));

export const entityLink = (name, kind) => h("a", { class: kind, href: `#entity/${encodeURIComponent(name)}` }, name);

export function form(attributes, onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { ...attributes, onsubmit: submit }, children);
}

// A notice stays until it is closed, or another on the same topic replaces it.
export function notify(topic, words, ...actions) {
  document.getElementById(`notice-${topic}`)?.remove();
  const notice = h("div", { class: "notice", id: `notice-${topic}` }, h("div", {}, words), actions);
  notice.append(h("button", { class: "plain", "aria-label": "Dismiss", onclick: () => notice.remove() }, "✕"));
  document.getElementById("notices").append(notice);
  return notice;
}

export const announceChange = () => dispatchEvent(new Event("basechange"));
