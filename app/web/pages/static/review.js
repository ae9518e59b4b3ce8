import { attempt, call, show } from "./common.js";

const form = document.querySelector("#verdict"), account = document.querySelector("#account");
const queue = [...document.querySelectorAll("#queue a")];
let current;

function go(place) {
  queue[current]?.removeAttribute("aria-current");
  const entry = queue[(current = Math.max(0, Math.min(place, queue.length)))];
  account.hidden = !entry;
  document.querySelector("#finished").hidden = Boolean(entry);
  if (!entry) return;
  entry.ariaCurrent = "true";
  entry.parentElement.scrollTop = entry.offsetTop - queue[0].offsetTop - 200;
  show(account, `/parts/account?${new URLSearchParams({ ...entry.dataset })}`);
}

form.onsubmit = (event) => {
  event.preventDefault();
  const label = event.submitter.value, entry = queue[current];
  if (label === "skip" || label === "back") return go(current + (label === "skip" ? 1 : -1));
  // A key pressed twice must not label an account that nobody has seen.
  if (!entry || !account.querySelector(".profile")) return;
  attempt(form, async () => {
    await call("POST", "/api/v1/labels", { labels: [{ user_id: entry.dataset.id, label }] });
    Object.assign(entry.lastElementChild, { className: "tag", textContent: label }).dataset.kind = label;
    if (entry === queue[current]) go(current + 1);
  });
};

queue.forEach((entry, place) => (entry.onclick = (event) => (event.preventDefault(), go(place))));
go(0);
