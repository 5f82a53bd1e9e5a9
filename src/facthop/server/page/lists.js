// Lists that say how long they are, show more on request, and are filtered by the address.

import { getSome, withQuery } from "./api.js";
import { button, failure, fill, form, h, quiet } from "./dom.js";

const [PAGE, PAUSE] = [100, 250];
const lengths = new Map(); // so that a list that is drawn again is as long as it was

export const forgetLengths = () => lengths.clear();
export const item = (words, ...actions) => h("li", {}, h("div", {}, words), actions);
export const list = (...items) => h("ul", { class: "list" }, items);

function extensible(key, holder, shown, next) {
  const [count, more] = [quiet(), button("Show more", extend, "", `${key} more`)];
  const foot = h("div", { class: "more" }, count, more);
  function append({ rows, total }) {
    const first = holder.children.length;
    holder.append(...rows.map((row, at) => shown(row, first + at)));
    more.hidden = !rows.length || holder.children.length >= total;
    foot.hidden = more.hidden && !first && total < 10;
    fill(count, `${holder.children.length.toLocaleString("en")} of ${total.toLocaleString("en")}`);
  }
  async function extend() {
    const first = holder.children.length;
    append(await next(first));
    lengths.set(key, holder.children.length);
    const added = holder.children[first];
    if (more.hidden) (added?.querySelector("a, button") ?? added)?.focus({ preventScroll: true });
  }
  return [append, [holder, foot]];
}

// Of rows that are at hand.
export function growing(key, rows, shown, holder = list(), step = PAGE) {
  const part = (first, count = step) => ({ rows: rows.slice(first, first + count), total: rows.length });
  const [append, parts] = extensible(key, holder, shown, part);
  append(part(0, Math.max(step, lengths.get(key) ?? 0)));
  return parts;
}

// Of rows that the server has. Resolves to null if there are none.
export async function paged(route, query, shown, holder = list()) {
  const [key, next] = [withQuery(route, query), (offset) => getSome(route, { ...query, limit: PAGE, offset })];
  const [append, parts] = extensible(key, holder, shown, next);
  let some;
  do append((some = await next(holder.children.length)));
  while (some.rows.length && holder.children.length < Math.min(lengths.get(key) ?? 0, some.total));
  return holder.children.length ? [quiet(`${some.total.toLocaleString("en")} in all`), parts] : null;
}

// `fields` gives each filter's label. With a `view`, the filters are kept in its address.
export async function filtered(view, query, fields, load) {
  const given = Object.fromEntries(Object.keys(fields).map((name) => [name, query.get(name) ?? ""]));
  const found = h("div", {}, await load(given));
  const input = ([name, label]) =>
    h("input", { name, type: "search", value: given[name], placeholder: label, "aria-label": label });
  let [turn, timer] = [0, 0];
  async function filter() {
    clearTimeout(timer);
    if (!box.isConnected) return;
    const [mine, wanted] = [++turn, Object.fromEntries(new FormData(box))];
    if (view) history.replaceState(null, "", withQuery(`#${view}`, wanted).replace(/\?$/, ""));
    const made = await load(wanted).catch(failure);
    if (mine === turn) fill(found, made);
  }
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(filter, PAUSE);
  };
  const submit = h("button", { hidden: true }, "Find");
  const box = form(
    { class: "row", role: "search", oninput },
    () => void filter(),
    Object.entries(fields).map(input),
    submit,
  );
  return [box, found];
}
