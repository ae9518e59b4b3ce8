// The slice bar. The slice lives in the address, and every link and form passes it on.

import { attempt, call, element, valuesOf } from "./common.js";

const bar = document.querySelector("[data-slice]");
const FIELDS = bar?.dataset.slice.split(" ") ?? [];
// A place in a list, or one stored run, says nothing about another slice.
const OF_ONE_SLICE = /^(run|(.*_)?offset)$/;
// In milliseconds, what the ends of a dragged period are rounded to.
const UNITS = [86_400_000, 3_600_000, 60_000, 1000];
const current = [...new URLSearchParams(location.search)].filter(([name, value]) => value && FIELDS.includes(name));

/** `address` with the page's slice, unless it has one of its own or leads to no page of ours. */
export function withSlice(address) {
  const url = new URL(address, location);
  const isOurs = url.origin === location.origin && !url.pathname.startsWith("/static/") && !address.startsWith("#");
  const isCall = url.pathname.startsWith("/api/");
  if (!current.length || !isOurs || isCall || FIELDS.some((name) => url.searchParams.has(name))) return address;
  for (const pair of current) url.searchParams.append(...pair);
  return url.pathname + url.search + url.hash;
}

/** This page's address, with `changes` in place of those filters. */
function changed(changes) {
  const url = new URL(location);
  for (const name of [...url.searchParams.keys()]) if (OF_ONE_SLICE.test(name)) url.searchParams.delete(name);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url;
}

const narrow = (changes) => location.assign(changed(changes));
const without = (names) => Object.fromEntries(names.map((name) => [name, null]));

/** On a page that the slice narrows, dragging across a timeline sets the period. */
export function sliceByDragging(chart) {
  if (chart.layout.xaxis?.type !== "date" || !bar?.hasAttribute("data-narrowed")) return;
  Plotly.relayout(chart, { "yaxis.fixedrange": true });
  chart.on("plotly_relayout", (moved) => {
    if (!moved["xaxis.range[0]"] || !moved["xaxis.range[1]"]) return;
    const { r2l } = chart._fullLayout.xaxis, [from, to] = [0, 1].map((end) => r2l(moved[`xaxis.range[${end}]`]));
    const unit = UNITS.find((size) => to - from >= 3 * size) ?? 1;
    const rounded = (time) => new Date(Math.round(time / unit) * unit).toISOString().replace(".000", "");
    narrow({ since: rounded(from), until: rounded(to) });
  });
}

export function passOnSlice(root) {
  for (const link of root.querySelectorAll("a[href]:not([data-stay])")) {
    link.setAttribute("href", withSlice(link.getAttribute("href")));
  }
  for (const form of root.querySelectorAll("form[action]:not([method=post i]), form[method=get i]")) {
    form.append(...current.map(([name, value]) => element("input", { type: "hidden", name, value })));
  }
}

if (bar) {
  const opener = bar.querySelector("[aria-controls]"), forms = bar.querySelector("#slice-forms");
  opener.onclick = () => {
    opener.ariaExpanded = !(forms.hidden = !forms.hidden);
    forms.querySelector("input").focus();
  };
  // These keep the page's other parameters, such as a search's words.
  for (const link of bar.querySelectorAll("[data-stay]")) {
    const kept = new URL(link.href).searchParams;
    link.href = changed(without(FIELDS.filter((name) => !kept.get(name))));
  }
  bar.onsubmit = (event) => {
    event.preventDefault();
    const form = event.target, { saveSlice } = form.dataset;
    if (!saveSlice) {
      // A field that was left alone keeps its values, which may have commas of their own.
      const edited = [...form.elements].filter((input) => input.name && input.value !== input.defaultValue);
      const values = valuesOf(form);
      return narrow(Object.fromEntries(edited.map(({ name }) => [name, values[name]])));
    }
    attempt(form, async () => {
      const reply = await call("POST", "/api/v1/slices", { ...JSON.parse(saveSlice), ...valuesOf(form) });
      narrow({ ...without(FIELDS), slice: (await reply.json()).name });
    });
  };
}
