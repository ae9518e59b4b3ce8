import { PAGE_HEADER, attempt, csrfHeader, fill, problem, valuesOf } from "./common.js";

const form = document.querySelector("#upload"), result = document.querySelector("#loaded");
const drop = form.querySelector(".drop"), bar = form.querySelector("progress");

// Unlike fetch, XMLHttpRequest tells how much has been sent.
function upload(url, body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader(...csrfHeader());
    request.setRequestHeader(...PAGE_HEADER);
    request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    request.onerror = () => reject(new Error("The upload broke off; send the files again."));
    request.onload = () =>
      request.status === 200 ? resolve(request.response) : reject(problem(request.status, request.response));
    request.send(body);
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const files = [...form.elements.file.files], body = new FormData();
    if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.maxBytes) {
      throw new Error("These files are over the limit of an upload; send them one at a time, or packed as zip or gzip. Only “flockgraph load” takes any size.");
    }
    for (const file of files) body.append("file", file);
    result.replaceChildren();
    Object.assign(bar, { hidden: false, value: 0 });
    const options = { ...valuesOf(form), columns: form.elements.columns.value };
    const sent = upload(`/parts/upload?${new URLSearchParams(options)}`, body);
    fill(result, await sent.finally(() => (bar.hidden = true)));
  });
};

// A field chosen above a column of the preview goes into the form, for the next load.
result.onchange = ({ target: select }) => {
  const chosen = valuesOf(form).columns ?? {}, { column, chosen: field } = select.dataset;
  if (field && (chosen[field] ?? column) === column) chosen[field] = "";
  if (select.value) chosen[select.value] = column;
  select.dataset.chosen = select.value;
  form.elements.columns.value = Object.entries(chosen).map((pair) => pair.join("=")).join(", ");
};

drop.ondragover = (event) => (event.preventDefault(), drop.classList.add("over"));
drop.ondragleave = () => drop.classList.remove("over");
drop.ondrop = (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  form.elements.file.files = event.dataTransfer.files;
};
