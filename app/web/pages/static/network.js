// An interactive network: drag to move, Ctrl and the wheel to zoom, click a node for its details.
// Nodes are {id, caption, kind, href?, properties}; edges are {source, target, kind, weight?}.

import { element } from "./common.js";
import { place } from "./layout.js";

const BLUE = "#3b6fd4", GREY = "#94a0b2", GREEN = "#23a079", AMBER = "#dd9f2a";
const PINK = "#e0648a", VIOLET = "#7c6bd6", TEAL = "#2fa4bd";
const COLOURS = new Map(Object.entries({
  "this account": AMBER, account: GREY, human: BLUE, bot: "#d9534f",
  User: BLUE, Tweet: GREEN, Hashtag: AMBER, Link: VIOLET,
  like: PINK, retweet: GREEN, reply: VIOLET, quote: AMBER, mention: TEAL,
  link: BLUE, hashtags: AMBER, text: PINK,
  LIKED: PINK, RETWEETED: GREEN, REPLIED: VIOLET, QUOTED: AMBER, MENTIONS: TEAL, POSTED: BLUE,
}));
const colour = (kind) => COLOURS.get(kind) ?? GREY;
// A network of more than SMALL nodes shows only CAPTIONS of them by name, until one is pointed at.
const SMALL = 40, CAPTIONS = 20;
const CAPTION_LETTERS = 22, LETTER_WIDTH = 6, LINE_HEIGHT = 13;

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function drawNetwork(box, { nodes, edges, undirected }) {
  const byId = new Map(nodes.map((node) => [node.id, Object.assign(node, { edges: [] })]));
  for (const edge of edges) {
    [edge.from, edge.to] = [byId.get(edge.source), byId.get(edge.target)];
    edge.from.edges.push(edge), edge.to.edges.push(edge);
    edge.shape = shape("line", {
      stroke: colour(edge.kind),
      "stroke-width": Math.min(4, 0.8 + Math.log1p(Math.max(edge.weight - 1, 0) || 0) / 2),
      ...(undirected ? {} : { "marker-end": "url(#arrow)" }),
    });
  }
  const most = Math.max(1, ...nodes.map((node) => node.edges.length));
  for (const node of nodes) {
    const letters = [...String(node.caption)];
    node.short = letters.slice(0, CAPTION_LETTERS).join("") + (letters[CAPTION_LETTERS] ? "…" : "");
    node.radius = (nodes.length > 200 ? 3 : 4.5) + 6 * Math.sqrt(node.edges.length / most);
    node.shape = shape(
      "g", { tabindex: 0, role: "button", "aria-label": node.caption },
      shape("circle", { r: node.radius, fill: colour(node.kind) }),
      shape("text", { y: node.radius + 12 }, node.short),
    );
  }
  const arrow = shape(
    "marker",
    { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto", markerUnits: "userSpaceOnUse" },
    shape("path", { d: "M0 .5L6 3L0 5.5z", fill: GREY }),
  );
  const about = element("div", { className: "about panel", hidden: true });
  const ranked = nodes.toSorted((a, b) => b.edges.length - a.edges.length);
  const svg = shape("svg", {}, arrow, ...[...edges, ...ranked.toReversed()].map((part) => part.shape));
  let chosen;

  function draw() {
    for (const { from, to, shape: line } of edges) {
      const short = (to.radius + 1) / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
      const ends = { x1: from.x, y1: from.y, x2: to.x + (from.x - to.x) * short, y2: to.y + (from.y - to.y) * short };
      for (const [name, value] of Object.entries(ends)) line.setAttribute(name, value);
    }
    // The best-connected nodes get the room for captions.
    const captioned = [];
    for (const node of ranked) {
      node.shape.setAttribute("transform", `translate(${node.x} ${node.y})`);
      const isMinor = nodes.length > SMALL && (captioned.length >= CAPTIONS || node.kind === "Tweet");
      const crowded = isMinor || captioned.some((other) =>
        Math.abs(other.y + other.radius - node.y - node.radius) < LINE_HEIGHT &&
        Math.abs(other.x - node.x) < ((other.short.length + node.short.length) * LETTER_WIDTH) / 2);
      if (!node.shape.classList.toggle("crowded", crowded)) captioned.push(node);
    }
  }

  function move(moved, change) {
    for (const node of moved) [node.x, node.y] = change(node.x, node.y);
    draw();
  }

  function zoom(factor, cx = box.clientWidth / 2, cy = box.clientHeight / 2) {
    move(nodes, (x, y) => [cx + (x - cx) * factor, cy + (y - cy) * factor]);
  }

  function reset() {
    place(nodes, edges, box.clientWidth, box.clientHeight);
    draw();
  }

  function highlight(node) {
    for (const lit of svg.querySelectorAll(".near")) lit.classList.remove("near");
    svg.classList.toggle("picking", Boolean(node));
    const near = node ? [node, ...node.edges.flatMap((edge) => [edge, edge.from, edge.to])] : [];
    for (const part of near) part.shape.classList.add("near");
  }

  function choose(node) {
    chosen?.shape.classList.remove("chosen");
    highlight((chosen = node));
    node?.shape.classList.add("chosen");
    about.hidden = !node;
    if (node) about.replaceChildren(...described(node));
  }

  for (const node of nodes) {
    node.shape.onpointerenter = node.shape.onfocus = () => highlight(node);
    node.shape.onpointerleave = node.shape.onblur = () => highlight(chosen);
    node.shape.onkeydown = (event) => {
      if (event.key === "Enter") choose(node), about.querySelector("a")?.focus();
    };
  }
  box.onkeydown = (event) => event.key === "Escape" && (chosen?.shape.focus(), choose(undefined));
  svg.onpointerdown = (down) => {
    const node = nodes.find((one) => one.shape.contains(down.target));
    let last = down;
    svg.setPointerCapture(down.pointerId);
    svg.onpointermove = (event) => {
      move(node ? [node] : nodes, (x, y) => [x + event.x - last.x, y + event.y - last.y]);
      last = event;
    };
    svg.onlostpointercapture = () => {
      svg.onpointermove = null;
      if (Math.hypot(last.x - down.x, last.y - down.y) < 4) choose(node);
    };
  };
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = box.getBoundingClientRect();
    zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, event.x - left, event.y - top);
  }, { passive: false });

  const tool = (text, ariaLabel, onclick) => element("button", { type: "button", ariaLabel, onclick }, text);
  const tools = element(
    "div", { className: "tools row" },
    tool("+", "Zoom in", () => zoom(1.4)), tool("−", "Zoom out", () => zoom(1 / 1.4)), tool("Fit", "Fit", reset),
  );
  const legend = element("div", { className: "legend row counts" }, ...keys(nodes, ""), ...keys(edges, "tie"));
  box.replaceChildren(svg, legend, tools, about);
  // A hidden box has no size to fit to until it is shown.
  let width = 0;
  new ResizeObserver(() => {
    if (box.clientWidth && box.clientWidth !== width) (width = box.clientWidth), reset();
  }).observe(box);
}

function keys(parts, className) {
  return [...new Set(parts.map((part) => part.kind))].filter(Boolean).sort().map((kind) => {
    const key = element("span", { className }, kind);
    key.style.setProperty("--tone", colour(kind));
    return key;
  });
}

function described({ caption, href, properties }) {
  const facts = Object.entries(properties).filter(([, value]) => value !== null).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", { dir: "auto" }, typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  return [
    element(href ? "a" : "b", { href, dir: "auto", className: "handle" }, caption),
    element("dl", { className: "facts" }, ...facts),
  ];
}
