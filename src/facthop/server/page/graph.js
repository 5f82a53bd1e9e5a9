// Draws facts as trees on a CSS grid. A name spans the lanes of its branches, so each link has a straight line of its own.

import { button, entityLink, h, quiet } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const NARROWEST_COLUMN = 112;

const plain = (name) =>
  ` ${name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()} `;
export const mentions = (text, name) => plain(text).includes(plain(name));

function arrange(facts, isStart) {
  const nodes = [];
  const exact = (name) => nodes.findLast((node) => plain(node.name) === plain(name));
  const similar = (name) => nodes.findLast((node) => mentions(node.name, name) || mentions(name, node.name));
  const add = (name, depth) => nodes[nodes.push({ name, depth, links: [] }) - 1];
  for (const fact of facts) {
    const ends = [fact.subject, fact.value];
    const starts = ends.map(isStart);
    let known = ends.map(exact);
    if (starts[0] && !known[0]) known = [];
    else if (!known.some(Boolean) && !starts.some(Boolean)) known = ends.map(similar);
    const backwards = known.some(Boolean) ? !known[0] : starts[1] && !starts[0];
    const near = known[+backwards] ?? add(ends[+backwards], 0);
    near.links.push({ fact, near, far: add(ends[+!backwards], near.depth + 1), backwards });
  }
  let lanes = 0;
  function laidOut(node) {
    node.lane = node.links.length ? lanes : lanes++;
    const parts = node.links.flatMap((link) => [link, ...laidOut(link.far)]);
    node.span = lanes - node.lane;
    return [node, ...parts];
  }
  return { parts: nodes.filter((node) => !node.depth).flatMap(laidOut), lanes };
}

export function graph(facts, most, { key, isStart, isAnswer = () => false, open }) {
  const { parts, lanes } = arrange(facts.slice(0, most), isStart);
  const [links, nodes] = [parts.filter((part) => part.fact), parts.filter((part) => !part.fact)];
  for (const node of nodes) node.element = entityLink(node.name, isAnswer(node.name) ? "node final" : "node");
  for (const [number, link] of links.entries()) {
    const { subject, relation, value, origin } = link.fact;
    link.element = button(
      relation,
      () => open(link.fact),
      origin === "edit" ? "edge edit" : "edge",
      `${key} edge ${number}`,
    );
    link.element.ariaLabel = `${subject}, ${relation}, ${value}: open the source`;
  }
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("aria-hidden", "true");
  const box = h(
    "div",
    { class: "graph", role: "group", "aria-label": "The facts as a graph" },
    lines,
    parts.map((p) => p.element),
  );
  const length = 2 * Math.max(...nodes.map((node) => node.depth)) + 1;
  const draw = () => {
    const downwards = frame.clientWidth < NARROWEST_COLUMN * length && lanes < 3;
    box.classList.toggle("downwards", downwards);
    const place = (element, along, { lane, span }) => {
      element.style.gridRow = downwards ? along + 1 : `${lane + 1} / span ${span}`;
      element.style.gridColumn = downwards ? `${lane + 1} / span ${span}` : along + 1;
    };
    for (const node of nodes) place(node.element, 2 * node.depth, node);
    for (const node of nodes) node.element.classList.toggle("branching", node.links.length > 1);
    for (const link of links) place(link.element, 2 * link.far.depth - 1, link.far);
    lines.replaceChildren(...links.map((link) => line(link, downwards)));
  };
  const frame = h("div", { class: "frame" }, box);
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(frame);
  return [
    frame,
    facts.length > most && quiet(`The drawing has ${most} of the ${facts.length.toLocaleString("en")} facts below.`),
  ];
}

// Points are [along, across], so that one drawing serves both directions.
function line({ near, far, element, backwards }, downwards) {
  const side = ({ offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height }, end) =>
    downwards ? [y + end * height, x + width / 2] : [x + end * width, y + height / 2];
  const [[start], [, across], [end]] = [side(near.element, 1), side(element, 0), side(far.element, 0)];
  const at = (along, aside = 0) => (downwards ? `${across + aside} ${along}` : `${along} ${across + aside}`);
  const [tip, turn] = backwards ? [start, 7] : [end, -7];
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M${at(start)} L${at(end)} M${at(tip + turn, -4)} L${at(tip)} L${at(tip + turn, 4)}`);
  return path;
}
