import { attempt, element, send } from "./common.js";

const MAX_SHOWN = 100_000;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function addressOf(form) {
  const filled = (place) => [...form.querySelectorAll(`[data-in="${place}"]`)].filter((input) => input.value);
  const path = filled("path").reduce(
    (text, input) => text.replace(`{${input.name}}`, encodeURIComponent(input.value)), form.dataset.path);
  const url = new URL(path, location);
  for (const input of filled("query")) url.searchParams.set(input.name, input.value);
  return url.href;
}

function indented(text) {
  // Numbers stay as they were sent, since JavaScript would round long ones.
  const exact = (_, value, { source } = {}) => (typeof value === "number" && source ? JSON.rawJSON(source) : value);
  try {
    return JSON.stringify(JSON.parse(text, exact), null, 2);
  } catch {
    return text;
  }
}

for (const form of document.querySelectorAll("form[data-path]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, async () => {
      const { method } = form.dataset, url = addressOf(form), body = form.querySelector("textarea")?.value;
      const reply = await send(method, url, body), text = indented(await reply.text());
      const data = body ? ` -H 'Content-Type: application/json' -d ${quoted(body.replace(/\n\s*/g, " "))}` : "";
      form.querySelector("output").replaceChildren(
        element("b", { className: reply.ok ? "" : "error" }, `Status ${reply.status}`),
        element("pre", { tabIndex: 0 }, text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text),
        element("pre", {}, `curl -X ${method} ${quoted(url)} -H "Authorization: Bearer $TOKEN"${data}`),
      );
    });
  };
}
