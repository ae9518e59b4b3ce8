// A network that the server has laid out (see networks.py), drawn by Plotly. Drag to move, Ctrl and
// the wheel to zoom, and click a node for its details. Captions are our own elements, so that they
// stay text and the keyboard reaches them.

import { loadPlotly } from "./charts.js";
import { attempt, call, element, save } from "./common.js";

const GREY = "#94a0b2", CLEAR = "rgba(0, 0, 0, 0)";
// Of the nodes in view, the largest REACHABLE get a caption, and CAPTIONS of those show at most.
const REACHABLE = 80, CAPTIONS = 30;
// Up to so many edges get arrows and widths, and up to so many nodes are few enough to name.
const DETAILED = 600;
// Without WebGL, only so many edges are drawn at once. The heaviest come first.
const SVG_EDGES = 10_000;
const CONFIG = { displayModeBar: false, responsive: true, scrollZoom: true, doubleClick: false };

// Plotly reads its texts as markup.
const plain = (text) => String(text).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt()};`);
const mean = (nodes, axis) => nodes.reduce((sum, node) => sum + node[axis], 0) / nodes.length;

// WebGL in software is slower than SVG.
function hasGraphicsCard() {
  const gl = element("canvas").getContext("webgl"), info = gl?.getExtension("WEBGL_debug_renderer_info");
  return Boolean(gl) && !/swiftshader|llvmpipe|basic render/i.test(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
}

export async function drawNetwork(box, drawing) {
  const { nodes, edges, colours, labels = [] } = drawing;
  const type = drawing.webgl && hasGraphicsCard() ? "scattergl" : "scatter";
  const visible = type === "scatter" ? edges.slice(0, SVG_EDGES) : edges;
  const colour = (kind) => (Object.hasOwn(colours, kind) ? colours[kind] : GREY);
  const byId = new Map(nodes.map((node, place) => [node.id, Object.assign(node, { place, degree: 0 })]));
  const ends = (edge) => [byId.get(edge.source), byId.get(edge.target)];
  for (const node of edges.flatMap(ends)) node.degree++;
  const weight = (node) => node.size ?? node.degree;
  const ranked = nodes.toSorted((a, b) => weight(b) - weight(a));
  const least = Math.max(2, 11 - 2 * Math.log10(nodes.length));
  for (const node of nodes) node.width = least + 13 * Math.sqrt(weight(node) / (weight(ranked[0]) || 1));
  const groups = Map.groupBy(nodes, (node) => node.group);
  const titles = labels.filter(({ group }) => groups.has(group)).map((label) => {
    const link = element("a", { href: label.href, dir: "auto" }, label.caption), members = groups.get(label.group);
    link.style.setProperty("--tone", colour(label.group));
    return { shown: link, x: mean(members, "x"), y: mean(members, "y"), width: 0 };
  });

  function lines(drawn, type) {
    const isDetailed = edges.length <= DETAILED;
    const thickness = (edge) => (isDetailed ? Math.min(4, Math.ceil(Math.log(edge.weight || 1) / 1.5) || 0) + 1 : 0.6);
    const greyFirst = drawn.toSorted((a, b) => (colour(b.kind) === GREY) - (colour(a.kind) === GREY));
    return [...Map.groupBy(greyFirst, (edge) => `${colour(edge.kind)} ${thickness(edge)}`).values()].map((alike) => {
      const along = (value) => alike.flatMap((edge) => [...ends(edge).map(value), null]), color = colour(alike[0].kind);
      const arrows = isDetailed && !drawing.undirected && {
        mode: "lines+markers",
        marker: { symbol: "arrow", angleref: "previous", color, size: along((_, end) => 10 * end).map(Number), standoff: along((node) => node.width / 2).map(Number) },
      };
      return {
        type, mode: "lines", hoverinfo: "skip", x: along((node) => node.x), y: along((node) => node.y), ...arrows,
        line: { color, width: thickness(alike[0]) },
        opacity: isDetailed ? 0.55 : Math.min(0.45, (color === GREY ? (type === "scatter" ? 12 : 4) : 30) / Math.sqrt(visible.length)),
      };
    });
  }

  /** The traces, in which all but a `chosen` node's neighbours fade. */
  function traces(type, chosen) {
    const own = chosen && edges.filter((edge) => edge.source === chosen.id || edge.target === chosen.id);
    return [
      ...(chosen ? lines(own, type).map((trace) => ({ ...trace, opacity: 0.7 })) : lines(visible, type)),
      {
        type, mode: "markers", name: "nodes", hoverinfo: "text", hovertext: nodes.map((node) => plain(node.caption)),
        x: nodes.map((node) => node.x), y: nodes.map((node) => node.y),
        marker: { color: nodes.map((node) => colour(node.kind)), size: nodes.map((node) => node.width), opacity: 1, line: { width: 0 } },
        selectedpoints: chosen ? [chosen, ...own.flatMap(ends)].map((node) => node.place) : null,
        unselected: { marker: { opacity: 0.15 } },
      },
    ];
  }

  const plot = element("div", { className: "plot" }), captions = element("div", { className: "captions" });
  const about = element("div", { className: "about panel", hidden: true });
  const whole = () => ({ "xaxis.range": [-0.1, 1.1], "yaxis.range": [-0.13, 1.08] });
  const layout = {
    xaxis: { visible: false, range: whole()["xaxis.range"] }, yaxis: { visible: false, range: whole()["yaxis.range"] },
    margin: { t: 0, r: 0, b: 0, l: 0 }, paper_bgcolor: CLEAR, plot_bgcolor: CLEAR,
    showlegend: false, dragmode: "pan", hovermode: "closest",
  };
  let chosen, captioned = [];

  function choose(node) {
    about.hidden = !(chosen = node);
    if (node) about.replaceChildren(tool("×", "Close", () => choose(undefined)), ...described(node));
    return Plotly.react(plot, traces(type, node), plot.layout);
  }

  function button(node) {
    const onclick = ({ detail: clicks }) => (choose(node), clicks || about.querySelector("a")?.focus());
    return element("button", { type: "button", dir: "auto", onclick }, node.caption);
  }

  /** Caption the largest nodes in view, where there is room. The others show theirs on focus. */
  function caption() {
    const { xaxis, yaxis, width, height } = plot._fullLayout;
    const isInView = ({ x, y }) => xaxis.l2p(x) > 0 && xaxis.l2p(x) < width && yaxis.l2p(y) > 0 && yaxis.l2p(y) < height;
    const inView = ranked.filter(isInView), room = titles.length && inView.length > DETAILED ? 0 : CAPTIONS;
    const parts = [...titles.filter(isInView), ...inView.slice(0, room && REACHABLE)];
    const elements = parts.map((part) => (part.shown ??= button(part)));
    if (elements.some((one, place) => one !== captions.children[place]) || elements.length !== captions.children.length) {
      captions.replaceChildren(...elements);
    }
    const halves = elements.map((one) => one.offsetWidth / 2);
    captioned = [];
    parts.forEach((part, place) => {
      part.half = halves[place];
      part.left = Math.min(Math.max(xaxis.l2p(part.x), part.half), width - part.half);
      part.top = yaxis.l2p(part.y) + (part.width ? part.width / 2 : -9);
      const isCrowded = captioned.length >= titles.length + room || captioned.some((other) =>
        Math.abs(other.top - part.top) < 18 && Math.abs(other.left - part.left) < other.half + part.half);
      if (!part.shown.classList.toggle("crowded", isCrowded)) captioned.push(part);
      part.shown.style.translate = `${part.left - part.half}px ${part.top}px`;
    });
  }

  function zoom(factor) {
    const scaled = ([low, high]) => [-1, 1].map((side) => (low + high) / 2 + (side * (high - low)) / 2 / factor);
    Plotly.relayout(plot, { "xaxis.range": scaled(plot.layout.xaxis.range), "yaxis.range": scaled(plot.layout.yaxis.range) });
  }

  const DOWNLOADS = {
    async gexf() {
      const reply = drawing.gexf ? call("GET", drawing.gexf) : call("POST", "/parts/gexf", JSON.parse(box.dataset.network));
      save(await (await reply).blob(), "network.gexf");
    },
    svg() {
      const annotations = captioned.map(({ shown, x, y, width }) => (
        { text: plain(shown.textContent), x, y, yshift: width && -width / 2 - 8, showarrow: false, bgcolor: width ? CLEAR : "#fff" }
      ));
      const figure = { data: traces("scatter", chosen), layout: { ...plot.layout, annotations, paper_bgcolor: "#fff" } };
      return Plotly.downloadImage(figure, { format: "svg", filename: "network", width: box.clientWidth, height: box.clientHeight });
    },
  };
  const downloads = box.nextElementSibling;
  downloads.onclick = ({ target }) => target.value && attempt(downloads, DOWNLOADS[target.value]);

  const tool = (text, ariaLabel, onclick) => element("button", { type: "button", ariaLabel, onclick }, text);
  const tools = element(
    "div", { className: "tools row" },
    tool("+", "Zoom in", () => zoom(1.5)), tool("−", "Zoom out", () => zoom(1 / 1.5)),
    tool("Fit", "Fit", () => Plotly.relayout(plot, whole())),
  );
  const keys = (parts, className) => [...new Set(parts.map((part) => part.kind))].filter(Boolean).sort().map((kind) => {
    const key = element("span", { className }, kind);
    key.style.setProperty("--tone", colour(kind));
    return key;
  });
  const legend = element("div", { className: "legend row counts" }, ...(titles.length ? [] : [...keys(nodes, ""), ...keys(edges, "tie")]));

  await loadPlotly();
  box.replaceChildren(plot, captions, legend, tools, about);
  box.addEventListener("keydown", ({ key }) => key === "Escape" && chosen && (chosen.shown?.focus(), choose(undefined)));
  // Without Ctrl, the wheel scrolls the page.
  box.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), { capture: true, passive: true });
  // A hidden box has no size to fit to until it is shown.
  new ResizeObserver(async () => {
    if (!box.clientWidth) return;
    if (plot.data) return Plotly.Plots.resize(plot);
    await Plotly.newPlot(plot, traces(type), layout, CONFIG);
    plot.on("plotly_click", ({ points }) => choose(nodes[points[0].pointIndex]));
    for (const moved of ["plotly_relayouting", "plotly_relayout", "plotly_afterplot"]) plot.on(moved, caption);
    caption();
  }).observe(box);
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
