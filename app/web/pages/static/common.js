// Calls to the server, and making elements. Text always enters the page as text.

export const meta = (name) => document.querySelector(`meta[name="${name}"]`).content;
export const csrfHeader = () => ["X-CSRF-Token", meta("csrf-token")];
// With this, a problem also comes as `html`, which advises pages and fields instead of commands.
export const PAGE_HEADER = ["X-Workbench", "true"];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function send(method, url, body) {
  const headers = [csrfHeader(), PAGE_HEADER, ["Content-Type", "application/json"]];
  try {
    return await fetch(url, { method, headers, body });
  } catch {
    throw new Error("The server is not answering; “flockgraph up” starts it.");
  }
}

/** The reply to a call that succeeded; any other throws its problem's details. */
export async function call(method, url, body) {
  const reply = await send(method, url, body === undefined ? body : JSON.stringify(body));
  if (reply.ok) return reply;
  throw problem(reply.status, await reply.text());
}

export function problem(status, text) {
  try {
    const details = JSON.parse(text);
    return Object.assign(new Error(details.detail), details);
  } catch {
    return new Error(`The server answered with status ${status}; try again.`);
  }
}

/** Show `place` as busy while `work` runs, and then its error, if any. One at a time. */
export async function attempt(place, work) {
  if (place.ariaBusy === "true") return;
  place.querySelector(":scope > p.error")?.remove();
  place.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    const message = element("p", { className: "error", role: "alert" }, error.message);
    place.append(message);
    if (error.html) fill(message, error.html);
  } finally {
    place.ariaBusy = null;
  }
}

/** Put in HTML that our own templates escaped, and let main.js bring it to life. */
export function fill(place, html) {
  place.innerHTML = html;
  place.dispatchEvent(new Event("filled", { bubbles: true }));
}

/** Load a part of a page into `place`. Of several under way, only the last one shows. */
export function show(place, url) {
  const box = element("div", { className: "part" });
  place.replaceChildren(box);
  attempt(box, async () => fill(box, await (await call("GET", url)).text()));
}

/** The element with this id in a reply's HTML, or null. */
export async function partOf(reply, id) {
  return new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(id);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Save records as CSV. The server writes it, since it knows what a spreadsheet would spoil. */
export async function saveRows(rows, name) {
  save(await (await call("POST", "/parts/csv", { rows })).blob(), `${name}.csv`);
}

const listed = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
// Pages print 10,000, so fields take it. Any other comma is left for the server to refuse.
const ungrouped = ({ value }) => (/^\s*-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*$/.test(value) ? value.replaceAll(",", "") : value);
const READERS = {
  integer: ungrouped,
  number: ungrouped,
  boolean: (input) => input.checked,
  array: (input) => listed(input.value),
  json: (input) => JSON.parse(input.value),
  choices: (input, before = []) => (input.checked ? [...before, input.value] : before),
  object: (input) => Object.fromEntries(listed(input.value).map((pair) => {
    const [, name, value] = pair.match(/^(.+?)\s*=\s*(.*)$/) ?? [];
    if (!name) throw new Error(`Write ${input.name} as name=value, not “${pair}”.`);
    return [name, value];
  })),
};

/** A form's filled-in fields, each of its `data-kind`. The name `a.b` is `b` inside `a`. */
export function valuesOf(form) {
  const values = {};
  for (const input of form.querySelectorAll("[name]:not([type=file])")) {
    if (input.value.trim() === "") continue;
    const path = input.name.split("."), name = path.pop();
    const holder = path.reduce((outer, key) => (outer[key] ??= {}), values);
    holder[name] = READERS[input.dataset.kind]?.(input, holder[name]) ?? input.value;
  }
  return values;
}
