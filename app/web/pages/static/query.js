import { attempt, call, element, fill, save, valuesOf } from "./common.js";
import { Editor } from "./editor.js";

const HISTORY = "queries", HISTORY_LENGTH = 40;
const form = document.querySelector("#query"), result = document.querySelector("#result");
const dialog = document.querySelector("dialog"), editor = new Editor(form);
const opened = JSON.parse(form.dataset.opened);

const history = () => JSON.parse(localStorage.getItem(HISTORY) ?? "[]");
const view = () => result.querySelector(".tabs:not([hidden]) [aria-pressed=true]")?.value ?? opened?.view ?? "network";

function listHistory() {
  const entries = history().map((query) =>
    element("button", { className: "code", onclick: () => (editor.set(query), editor.area.focus()) }, query.cypher.replace(/\s+/g, " ")));
  const none = element("p", { className: "note" }, "The queries that you run are kept here, in this browser.");
  document.querySelector("#history").replaceChildren(...(entries.length ? entries : [none]));
}

function remember(query) {
  const others = history().filter((old) => JSON.stringify(old) !== JSON.stringify(query));
  localStorage.setItem(HISTORY, JSON.stringify([query, ...others].slice(0, HISTORY_LENGTH)));
  listHistory();
}

/** Send the editor's query to `url`, and point at its error if it has one. */
function ask(url, then) {
  attempt(form, async () => {
    const query = editor.get();
    try {
      await then(await call("POST", url, { ...query, view: view() }), query);
    } catch (error) {
      result.replaceChildren();
      if (error.line) editor.point(error.line, error.column);
      throw error;
    }
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  ask("/parts/result", async (reply, query) => {
    fill(result, await reply.text());
    result.scrollIntoView({ block: "nearest" });
    remember(query);
  });
};

for (const button of form.querySelectorAll("[data-download]")) {
  const format = button.dataset.download;
  button.onclick = () => form.reportValidity() && ask(`/parts/download?format=${format}`, async (reply) => {
    // The file outlives this page's message, so its name says it too.
    const isCut = reply.headers.get("X-Truncated") === "true";
    save(await reply.blob(), `${opened?.name ?? "query"}${isCut ? "-truncated" : ""}.${format}`);
    if (isCut) throw new Error("The download stops at a limit; “flockgraph export” writes every row.");
  });
}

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
editor.set(opened ?? history()[0] ?? { cypher: "", parameters: [] });
