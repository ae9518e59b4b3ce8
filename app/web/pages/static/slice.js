// The slice bar. The slice lives in the address, and every link and form passes it on.

import { attempt, call, element, fill, partOf, valuesOf } from "./common.js";

const bar = () => document.querySelector("[data-slice]");
const FIELDS = bar()?.dataset.slice.split(" ") ?? [];
// A place in a list, or one stored run, says nothing about another slice.
const OF_ONE_SLICE = /^(run|(.*_)?offset)$/;
// Such a page is redrawn in place, since loading Plotly again would take longer than the server does.
const REDRAWS = Boolean(document.querySelector("[data-redraws]"));

let shown = location.search, awaited;

const current = () => [...new URLSearchParams(location.search)].filter(([name, value]) => value && FIELDS.includes(name));
const without = (names) => Object.fromEntries(names.map((name) => [name, null]));

/** `address` with the page's slice, unless it has one of its own or leads to no page of ours. */
export function withSlice(address) {
  const url = URL.parse(address, location);
  const isPage = url?.origin === location.origin && !/^\/(api|static)\//.test(url.pathname) && !address.startsWith("#");
  if (!isPage || !current().length || FIELDS.some((name) => url.searchParams.has(name))) return address;
  for (const pair of current()) url.searchParams.append(...pair);
  return url.pathname + url.search + url.hash;
}

/** This page's address, with `changes` in place of those filters. */
function changed(changes) {
  const url = new URL(location), query = url.searchParams;
  for (const name of [...query.keys()]) if (OF_ONE_SLICE.test(name) || name in changes) query.delete(name);
  for (const [name, values] of Object.entries(changes)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  return url.href;
}

async function go(address) {
  if (!REDRAWS) return location.assign(address);
  const main = document.querySelector("main");
  awaited = address;
  main.ariaBusy = "true";
  const fresh = await call("GET", address).then((reply) => partOf(reply, "main"), () => null);
  if (awaited !== address) return;
  main.ariaBusy = null;
  if (!fresh) return location.assign(address); // That shows what is wrong.
  history.pushState(null, "", address);
  shown = location.search;
  for (const chart of main.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  fill(main, fresh.innerHTML);
  for (const part of document.querySelectorAll(".frame > :not(main)")) passOnSlice(part);
}

/** On a page that the slice narrows, dragging across a timeline sets the period. */
export function sliceByDragging(chart) {
  if (chart.layout.xaxis?.type !== "date" || !bar()?.hasAttribute("data-narrowed")) return;
  chart.on("plotly_relayout", (moved) => {
    if (!moved["xaxis.range[0]"] || !moved["xaxis.range[1]"]) return;
    // A point stands for the step that starts at it, so the period is that of the points within.
    const starts = chart.data[0].x.map(Date.parse), step = starts[1] - starts[0];
    const [from, to] = [0, 1].map((end) => chart._fullLayout.xaxis.r2l(moved[`xaxis.range[${end}]`]));
    const within = starts.filter((start) => from <= start && start <= to);
    const iso = (time) => new Date(time).toISOString().replace(".000", "");
    if (step && within.length) go(changed({ since: iso(within[0]), until: iso(within.at(-1) + step) }));
  });
}

/** Give the slice to the links and the GET forms in `root`, in place of any that it gave before. */
export function passOnSlice(root) {
  for (const link of [root, ...root.querySelectorAll("a[href]")].filter((one) => one.matches?.("a[href]"))) {
    const written = (link.written ??= link.getAttribute("href"));
    if (!link.closest("[data-slice]")) link.setAttribute("href", withSlice(written));
    // The bar's links drop filters, and keep the page's other parameters, such as a search's words.
    else link.href = changed(without(FIELDS.filter((name) => !new URL(written, location).searchParams.get(name))));
  }
  for (const form of root.querySelectorAll("form[action]:not([method=post i]), form[method=get i]")) {
    form.passedOn?.forEach((input) => input.remove());
    form.append(...(form.passedOn = current().map(([name, value]) => element("input", { type: "hidden", name, value }))));
  }
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-slice] [aria-controls]"), link = event.target.closest("main a:not([rel], [download])");
  if (opener) {
    const forms = document.querySelector("#slice-forms");
    opener.ariaExpanded = !(forms.hidden = !forms.hidden);
    forms.querySelector("input").focus();
  }
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (REDRAWS && isPlain && link?.pathname === location.pathname && !link.closest(".takeaway")) {
    event.preventDefault();
    go(link.href);
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target, { saveSlice } = form.dataset;
  if (!form.closest("[data-slice]")) return;
  event.preventDefault();
  attempt(form, async () => {
    if (saveSlice) {
      const reply = await call("POST", "/api/v1/slices", { ...JSON.parse(saveSlice), ...valuesOf(form) });
      return go(changed({ ...without(FIELDS), slice: (await reply.json()).name }));
    }
    // A field that was left alone keeps its values, which may have commas of their own.
    const edited = [...form.elements].filter((input) => input.name && input.value !== input.defaultValue);
    const values = valuesOf(form);
    await go(changed(Object.fromEntries(edited.map(({ name }) => [name, values[name]]))));
  });
});

// Back and Forward. A link within the page, such as the one that skips to the content, also ends here.
if (REDRAWS) addEventListener("popstate", () => location.search !== shown && location.reload());
