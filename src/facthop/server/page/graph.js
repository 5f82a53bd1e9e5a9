// Draws facts as a graph. A CSS grid places the names and relations, and lines are then fitted between them.

import { entityLink, h } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const NARROWEST_COLUMN = 112;

const plain = (name) => ` ${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
export const mentions = (text, name) => plain(text).includes(plain(name));

// Each link gets a lane. A chain stays in one lane, and a branch opens the next.
function arrange(facts, isStart) {
  const nodes = [];
  let lanes = 0;
  const exact = (name) => nodes.findLast((node) => plain(node.name) === plain(name));
  const similar = (name) => nodes.findLast((node) => mentions(node.name, name) || mentions(name, node.name));
  const add = (name, depth, lane) => nodes[nodes.push({ name, depth, lane }) - 1];
  const links = facts.map((fact) => {
    const ends = [fact.subject, fact.value];
    const starts = ends.map(isStart);
    let known = ends.map(exact);
    if (starts[0] && !known[0]) known = [];
    else if (!known.some(Boolean) && !starts.some(Boolean)) known = ends.map(similar);
    const backwards = known.some(Boolean) ? !known[0] : starts[1] && !starts[0];
    const near = known[+backwards] ?? add(ends[+backwards], 0, lanes++);
    const lane = near.hasLink ? lanes++ : near.lane;
    near.hasLink = true;
    return { fact, near, far: add(ends[+!backwards], near.depth + 1, lane), backwards };
  });
  return { nodes, links, lanes };
}

export function graph(facts, { isStart, isAnswer = () => false, open }) {
  const { nodes, links, lanes } = arrange(facts, isStart);
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("aria-hidden", "true");
  const box = h("div", { class: "graph", role: "group", "aria-label": "The facts as a graph" }, lines);
  const shown = (node) =>
    node.element ? [] : [(node.element = entityLink(node.name, isAnswer(node.name) ? "node final" : "node"))];
  for (const link of links) {
    const { subject, relation, value, origin } = link.fact;
    const about = { class: origin === "edit" ? "edge edit" : "edge", "aria-label": `${subject}, ${relation}, ${value}: open the source` };
    link.element = h("button", { ...about, onclick: () => open(link.fact) }, relation);
    box.append(...shown(link.near), link.element, ...shown(link.far));
  }
  const length = 2 * Math.max(...nodes.map((node) => node.depth)) + 1;
  const draw = () => {
    const downwards = frame.clientWidth < NARROWEST_COLUMN * length && lanes < 3;
    box.classList.toggle("downwards", downwards);
    const place = (element, along, lane) => {
      element.style.gridArea = downwards ? `${along + 1} / ${lane + 1}` : `${lane + 1} / ${along + 1}`;
    };
    for (const node of nodes) place(node.element, 2 * node.depth, node.lane);
    for (const link of links) place(link.element, 2 * link.far.depth - 1, link.far.lane);
    lines.replaceChildren(...links.map((link) => line(link, downwards)));
  };
  const frame = h("div", { class: "frame" }, box);
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(frame);
  return frame;
}

// Points are [along, across], so that one drawing serves both directions.
function line({ near, far, element, backwards }, downwards) {
  const side = ({ offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height }, end) =>
    downwards ? [y + end * height, x + width / 2] : [x + end * width, y + height / 2];
  const at = (along, across) => (downwards ? `${across} ${along}` : `${along} ${across}`);
  const [start, label, end] = [side(near.element, 1), side(element, 0), side(far.element, 0)];
  const [tip, turn, middle] = [backwards ? [label[0] - 10, label[1]] : end, backwards ? 7 : -7, start[0] + 12];
  const path = document.createElementNS(SVG, "path");
  path.setAttribute(
    "d",
    `M${at(...start)} C${at(middle, start[1])} ${at(start[0], label[1])} ${at(middle + 8, label[1])} L${at(...end)}
     M${at(tip[0] + turn, tip[1] - 4)} L${at(...tip)} L${at(tip[0] + turn, tip[1] + 4)}`,
  );
  return path;
}
