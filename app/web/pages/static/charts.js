// Plotly is large, so it is fetched, and each chart drawn, only as one comes into view.

import { attempt, element, meta, saveRows } from "./common.js";
import { sliceByDragging } from "./slice.js";

const GRID = "rgba(128, 140, 160, .18)";
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["resetScale2d"]],
};
let plotly;

export function loadPlotly() {
  return (plotly ??= new Promise((onload, onerror) => {
    document.head.append(element("script", { src: meta("plotly"), onload, onerror }));
  }));
}

function template(
  box,
  color = getComputedStyle(box).color,
  backgroundColor = getComputedStyle(box.closest(".panel")).backgroundColor,
) {
  const { fontFamily } = getComputedStyle(box);
  const axis = {
    automargin: true, zeroline: false, gridcolor: GRID, linecolor: GRID,
    title: { standoff: 6, font: { size: 11 } },
  };
  return {
    data: { scatter: [{ line: { width: 1.6 }, marker: { size: 5 } }] },
    layout: {
      font: { family: fontFamily, size: 11, color },
      paper_bgcolor: backgroundColor,
      plot_bgcolor: backgroundColor,
      margin: { t: 4, r: 6, b: 4, l: 4, pad: 3 },
      xaxis: { ...axis, showgrid: false, showline: true, tickangle: 0, spikethickness: -2 },
      yaxis: axis,
      hovermode: "x unified",
      hoverlabel: { bordercolor: GRID },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    },
  };
}

/** A row for each point of each series. */
function points(data, layout) {
  const [x, y] = ["x", "y"].map((axis) => layout[`${axis}axis`]?.title?.text || axis);
  return data.flatMap((trace) => (trace.x ?? []).map((value, place) => ({
    series: trace.name, [x]: value, [y]: trace.y[place], note: Array.isArray(trace.text) ? trace.text[place] : undefined,
  })));
}

/** Make the buttons below a chart save it. The picture is for paper, so it is always dark on white. */
function offerDownloads(box, { data, layout, rows }) {
  const buttons = box.nextElementSibling;
  const filename = box.ariaLabel.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  buttons.onclick = ({ target }) => target.value && attempt(buttons, async () => {
    if (target.value === "csv") return saveRows(rows ?? points(data, layout), filename);
    await loadPlotly();
    const onPaper = template(box, "#1b2330", "#fff");
    const figure = { data, layout: { ...(box.layout ?? layout), template: onPaper } };
    await Plotly.downloadImage(figure, { format: "svg", filename, width: 720, height: Math.max(box.clientHeight, 320) });
  });
}

export function drawChart(box, figure) {
  const { data, layout } = figure;
  offerDownloads(box, figure);
  const watcher = new IntersectionObserver(async (seen) => {
    if (!seen.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    await loadPlotly();
    if (!box.isConnected) return;
    sliceByDragging(await Plotly.newPlot(box, data, { ...layout, template: template(box) }, CONFIG));
  }, { rootMargin: "100px" });
  watcher.observe(box);
}

matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  for (const box of document.querySelectorAll(".chart.js-plotly-plot")) Plotly.relayout(box, { template: template(box) });
};
