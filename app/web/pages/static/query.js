import { attempt, call, element, fill, save, valuesOf } from "./common.js";
import { Editor } from "./editor.js";

const HISTORY = "queries", HISTORY_LENGTH = 40, RESULT = "/parts/result";
const form = document.querySelector("#query"), result = document.querySelector("#result");
const dialog = document.querySelector("dialog"), editor = new Editor(form);
const opened = JSON.parse(form.dataset.opened);

const earlier = () => JSON.parse(localStorage.getItem(HISTORY) ?? "[]");
const view = () => result.querySelector(".tabs:not([hidden]) [aria-pressed=true]")?.value ?? opened?.view ?? "network";

function listHistory() {
  const entries = earlier().map((query) =>
    element("button", { className: "code", onclick: () => (editor.set(query), keepWork(), editor.area.focus()) }, query.cypher.replace(/\s+/g, " ")));
  const none = element("p", { className: "note" }, "The queries that you run are kept here, in this browser.");
  document.querySelector("#history").replaceChildren(...(entries.length ? entries : [none]));
}

function remember(query) {
  const others = earlier().filter((old) => JSON.stringify(old) !== JSON.stringify(query));
  localStorage.setItem(HISTORY, JSON.stringify([query, ...others].slice(0, HISTORY_LENGTH)));
  listHistory();
}

/** Keep the work in this entry of the browser's history, for Back and reload. */
function keepWork(shown = false) {
  try {
    history.replaceState({ query: editor.get(), shown }, "");
  } catch {
    // A parameter is half-typed JSON, or the browser wants fewer calls. The last state stands.
  }
}

/** Send a query, by default the editor's, to `url`, and point at its error if it has one. */
function ask(url, then, given) {
  attempt(form, async () => {
    const query = given ?? editor.get();
    try {
      await then(await call("POST", url, { ...query, view: view() }), query);
    } catch (error) {
      result.replaceChildren();
      if (error.line) editor.point(error.line, error.column);
      throw error;
    }
  });
}

let shownQuery;

function run(url, given) {
  ask(url, async (reply, query) => {
    fill(result, await reply.text());
    result.scrollIntoView({ block: "nearest" });
    remember((shownQuery = query));
    if (!given) keepWork(true);
  }, given);
}

function download(format, given) {
  ask(`/parts/download?format=${format}`, async (reply) => {
    // The file outlives this page's message, so its name says it too.
    const isCut = reply.headers.get("X-Truncated") === "true";
    save(await reply.blob(), `${opened?.name ?? "query"}${isCut ? "-truncated" : ""}.${format}`);
    if (isCut) throw new Error("The download stops at a limit; raise the query's own, return fewer columns, or take it in parts with SKIP and LIMIT.");
  }, given);
}

form.oninput = () => keepWork();
form.onsubmit = (event) => (event.preventDefault(), run(RESULT));
for (const button of form.querySelectorAll("[data-download]")) {
  button.onclick = () => form.reportValidity() && download(button.dataset.download);
}

// No address holds a query, so the table's links send it again.
result.addEventListener("click", (event) => {
  const link = event.target.closest(".listing > .takeaway > a");
  if (!link) return;
  event.preventDefault();
  event.stopPropagation();
  if (link.rel) run(link.href, shownQuery);
  else download("csv", shownQuery);
});

form.querySelector("#save")?.addEventListener("click", () => form.reportValidity() && dialog.showModal());
dialog.onsubmit = (event) => {
  if (event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  attempt(event.target, async () => {
    const { name, ...about } = valuesOf(event.target);
    const store = (replace) => call("PUT", `/api/v1/saved/${name}?replace=${replace}`, { ...editor.get(), ...about, view: view() });
    try {
      await store(false);
    } catch (error) {
      const taken = error.status === 409 && await (await call("GET", `/api/v1/saved/${name}`)).json();
      if (!taken || taken.library) throw error;
      if (!confirm(`Replace “${taken.title}”, which is saved as ${name}, for everyone?`)) return;
      await store(true);
    }
    location.assign(`/query?saved=${name}`);
  });
};

listHistory();
editor.set(history.state?.query ?? opened ?? earlier()[0] ?? { cypher: "", parameters: [] });
if (history.state?.shown) run(RESULT);
