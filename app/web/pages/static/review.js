import { attempt, call, show } from "./common.js";

const form = document.querySelector("#verdict"), account = document.querySelector("#account");
const queue = [...document.querySelectorAll("#queue a")];
const { task, entity, coder } = form.dataset;
let current;

function go(place) {
  queue[current]?.removeAttribute("aria-current");
  const entry = queue[(current = Math.max(0, Math.min(place, queue.length)))];
  account.hidden = !entry;
  document.querySelector("#finished").hidden = Boolean(entry);
  if (!entry) return;
  entry.ariaCurrent = "true";
  entry.parentElement.scrollTop = entry.offsetTop - queue[0].offsetTop - 200;
  show(account, `/parts/review-item?${new URLSearchParams({ ...entry.dataset, entity })}`);
}

/** Give the entry a label, or with none take the coder's own off, and go to `place`. */
function send(entry, label, place) {
  const item = { task, coder, [`${entity}_id`]: entry.dataset.id }, from = current;
  attempt(form, async () => {
    if (label) await call("POST", "/api/v1/labels", { ...item, label });
    else await call("DELETE", `/api/v1/labels?${new URLSearchParams(item)}`);
    Object.assign(entry.lastElementChild, { className: label ? "tag" : "when", textContent: label }).dataset.kind = label;
    show(document.querySelector("#progress"), `/parts/review-progress?${new URLSearchParams({ task })}`);
    if (current === from) go(place);
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  const { id, value } = event.submitter, last = queue[current - 1];
  if (id === "skip") go(current + 1);
  else if (id === "undo") last?.querySelector(".tag") ? send(last, "", current - 1) : go(current - 1);
  // A key pressed twice must not label what nobody has seen.
  else if (queue[current] && account.querySelector(".profile")) send(queue[current], value, current + 1);
};

queue.forEach((entry, place) => (entry.onclick = (event) => (event.preventDefault(), go(place))));
go(0);
