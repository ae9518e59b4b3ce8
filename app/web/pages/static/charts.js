// Plotly is large, so it is fetched, and each chart drawn, only as one comes into view.

import { element, meta } from "./common.js";

const GRID = "rgba(128, 140, 160, .18)";
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { format: "svg", filename: "chart" },
};
let plotly;

function loadPlotly() {
  return (plotly ??= new Promise((onload, onerror) => {
    document.head.append(element("script", { src: meta("plotly"), onload, onerror }));
  }));
}

function template(box) {
  const { color, fontFamily } = getComputedStyle(box);
  const { backgroundColor } = getComputedStyle(box.closest(".panel"));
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

export function drawChart(box, { data, layout }) {
  const watcher = new IntersectionObserver(async (seen) => {
    if (!seen.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    await loadPlotly();
    if (box.isConnected) Plotly.newPlot(box, data, { ...layout, template: template(box) }, CONFIG);
  }, { rootMargin: "100px" });
  watcher.observe(box);
}
