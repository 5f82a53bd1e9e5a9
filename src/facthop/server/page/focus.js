// Keeps the user's place while a part of the page is drawn again: what is typed, what is unfolded, and the focus.

import { fill } from "./dom.js";

export const keyOf = (element) =>
  element.dataset.key ??
  (element.name ? `${element.name} ${element.type === "checkbox" ? element.value : ""}` : element.getAttribute("href"));

const keyed = (root) => new Map([...root.querySelectorAll("[data-key], input, a")].map((each) => [keyOf(each), each]));

// If its element is gone, the focus goes to the notice of what was done.
export function refocus(key) {
  const main = document.querySelector("main");
  const target = keyed(main).get(key) ?? document.getElementById("notice-edit") ?? main;
  target.focus({ preventScroll: true });
  return target;
}

export function redraw(root, ...children) {
  const [before, active] = [keyed(root), document.activeElement];
  const hadFocus = root !== active && root.contains(active);
  const [key, from, to] = [hadFocus && keyOf(active), active.selectionStart, active.selectionEnd];
  fill(root, children);
  for (const [name, element] of keyed(root)) {
    const old = before.get(name);
    if (!old || old === element) continue;
    if (element.tagName === "DETAILS" && old.open) element.open = true;
    else if (element.type === "checkbox") element.checked = old.checked;
    else if (element.tagName === "INPUT" && element.value !== old.value) {
      element.value = old.value;
      element.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  if (!hadFocus) return;
  const target = refocus(key);
  if (from != null && target.selectionStart != null) target.setSelectionRange(from, to);
}
