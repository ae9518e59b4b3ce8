// What every page does. Templates ask for it with data- attributes.

import { drawChart } from "./charts.js";
import { attempt, call, element, fill, partOf, saveRows, show, valuesOf } from "./common.js";
import { drawNetwork } from "./network.js";
import { passOnSlice, withSlice } from "./slice.js";

const POLL_MS = 1000;

const BEHAVIOURS = {
  chart: (box, figure) => drawChart(box, JSON.parse(figure)),
  network: (box, drawing) => drawNetwork(box, JSON.parse(drawing)),
  part: (box, url) => show(box, withSlice(url)),
  show(button, url) {
    const place = document.querySelector(button.dataset.into);
    button.onclick = () => (show(place, withSlice(url)), place.scrollIntoView({ block: "nearest" }));
  },
  // The first child holds the buttons, and each further one is a button's panel.
  tabs(box) {
    const [head, ...panels] = box.children, buttons = [...head.querySelectorAll("button")];
    head.onclick = ({ target }) => buttons.includes(target) && buttons.forEach((button, place) => {
      button.ariaPressed = button === target;
      panels[place].hidden = button !== target;
    });
  },
  rows(button, rows) {
    button.onclick = () => attempt(button.parentElement, () => saveRows(JSON.parse(rows), button.value));
  },
  // A message names a field. Where this page has it, the name leads there.
  field(name, key) {
    const fields = (name.closest("form") ?? document.querySelector("main")).querySelectorAll(`[name="${key}"]:not([type=hidden])`);
    const field = [...fields].at(-1);
    if (!field) return;
    const onclick = (event) => (event.preventDefault(), field.closest("details")?.setAttribute("open", ""), field.focus());
    name.replaceWith(element("a", { href: "#", onclick }, name.cloneNode(true)));
  },
  // What another tab has loaded meanwhile shows on coming back to this one.
  revisit(box) {
    document.onvisibilitychange = () => {
      if (document.hidden || box.dataset.again || !box.isConnected) return;
      box.dataset.again = location.href;
      refresh(box);
    };
  },
  again: (box) => setTimeout(refresh, POLL_MS, box),
};

function enliven(root) {
  passOnSlice(root);
  for (const [name, behave] of Object.entries(BEHAVIOURS)) {
    for (const box of root.querySelectorAll(`[data-${name}]`)) behave(box, box.dataset[name]);
  }
}

/** Replace `box` by its namesake on the page at `data-again`, for as long as that asks for it. */
async function refresh(box, shown = box.innerHTML) {
  if (!box.isConnected) return;
  const reply = document.hidden ? null : await call("GET", withSlice(box.dataset.again)).catch(() => null);
  if (reply?.status === 200) {
    const fresh = await partOf(reply, box.id);
    if (!fresh) return location.reload();
    if (fresh.innerHTML !== shown) {
      const controls = () => [...box.querySelectorAll("a, button")];
      const focused = controls().indexOf(document.activeElement);
      fill(box, (shown = fresh.innerHTML));
      controls()[focused]?.focus({ preventScroll: true });
    }
    if (!(box.dataset.again = fresh.dataset.again ?? "")) return;
  }
  setTimeout(refresh, POLL_MS, box, shown);
}

document.addEventListener("filled", (event) => enliven(event.target));

// A list turns its page in place. One that is being renewed would turn back, so its link is followed.
document.addEventListener("click", (event) => {
  const link = event.target.closest(".listing > .takeaway > [rel]");
  if (!link || link.closest("[data-again]:not([data-again=''])")) return;
  event.preventDefault();
  const list = link.closest(".listing");
  attempt(list, async () => {
    const fresh = await partOf(await call("GET", link.href), list.id);
    if (!fresh) return location.reload();
    if (link.pathname === location.pathname) history.replaceState(history.state, "", link.href);
    fill(list, fresh.innerHTML);
    list.querySelector(`:scope > .takeaway > [rel=${link.rel}]`)?.focus({ preventScroll: true });
    if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
  });
});

// A form with data-call="METHOD URL" sends its fields, or its data-body, as JSON.
document.addEventListener("submit", (event) => {
  const form = event.target, { call: target, body, into, confirm: question, then } = form.dataset;
  if (!target) return;
  event.preventDefault();
  if (question && !confirm(question)) return;
  attempt(form, async () => {
    const reply = await call(...target.split(" "), body ? JSON.parse(body) : valuesOf(form));
    if (reply.status === 202) location.assign(withSlice(`/jobs/${(await reply.json()).id}`));
    else if (into) fill(document.querySelector(into), await reply.text());
    else if (then?.includes("{name}")) location.assign(withSlice(then.replace("{name}", encodeURIComponent((await reply.json()).name))));
    else if (then) location.assign(withSlice(then));
    else location.reload();
  });
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.select(), control.focus();
  else control.click();
});

enliven(document);
