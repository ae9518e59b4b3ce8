// A text area over a coloured copy of its text, and a field for each $parameter in it.

import { element } from "./common.js";

const KEYWORDS = `match optional where with return order by limit skip offset unwind as and or xor not in is
  null true false distinct call yield union all case when then else end asc desc contains starts ends
  exists explain`.split(/\s+/).join("|");
const TOKEN = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
  /(?<string>'(?:[^'\\]|\\[^])*'?|"(?:[^"\\]|\\[^])*"?)/.source,
  /(?<parameter>\$(?:[\p{L}\p{N}_]+|`[^`]+`))/u.source,
  /(?<label>(?<=[:|])\p{L}\w*)/u.source,
  `(?<keyword>(?<![.\\w])(?:${KEYWORDS})\\b)`,
  /(?<plain>`[^`]*`|\w+|[^])/.source,
].join("|"), "giu");
const SUBJECTS = ["user", "tweet", "hashtag", "link"];
// A new parameter's type, by its name. The server infers that of any other.
const GUESSES = new Map([
  ...SUBJECTS.map((type) => [type, type]), ["limit", "integer"], ["since", "time"], ["until", "time"],
]);

export class Editor {
  #fields = new Map();

  constructor(form) {
    Object.assign(this, { form, area: form.querySelector("textarea") });
    this.area.oninput = () => this.#paint();
  }

  /** The query as it would be saved: each parameter's value is its default. */
  get() {
    const parameters = [...this.form.querySelector(".parameters").children].map((field) => {
      const { name } = field.dataset, text = field.querySelector("input").value;
      const type = field.querySelector("select").value, description = field.querySelector("small").textContent;
      return { name, type, description, default: text && type === "any" ? parsed(name, text) : text || null };
    });
    return { cypher: this.area.value, parameters };
  }

  set({ cypher, parameters }) {
    this.area.value = cypher;
    this.#fields = new Map(parameters.map((parameter) => [parameter.name, this.#field(parameter)]));
    this.#paint();
  }

  /** Mark an error. Lines and columns count from 1, in code points. */
  point(line, column) {
    const lines = this.area.value.split("\n");
    const at = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n").length;
    this.#paint(Math.min(at, this.area.value.trimEnd().length - 1));
    this.area.focus();
    this.area.setSelectionRange(at, at);
  }

  #paint(wrong = -1) {
    const names = new Set(), copy = document.createDocumentFragment();
    for (const { 0: text, groups, index } of `${this.area.value}\n`.matchAll(TOKEN)) {
      const isWrong = index <= wrong && wrong < index + text.length;
      const className = Object.keys(groups).find((name) => groups[name]);
      if (groups.parameter) names.add(text.slice(1).replaceAll("`", ""));
      copy.append(groups.plain && !isWrong ? text : element(isWrong ? "mark" : "span", { className }, text));
    }
    this.form.querySelector("pre").replaceChildren(copy);
    this.form.querySelector(".parameters").replaceChildren(...[...names].map((name) => {
      if (!this.#fields.has(name)) this.#fields.set(name, this.#field({ name, type: GUESSES.get(name) ?? "auto" }));
      return this.#fields.get(name);
    }));
  }

  #field({ name, type, default: value = null, description = "" }) {
    const field = this.form.querySelector("template").content.firstElementChild.cloneNode(true);
    const text = value === null ? "" : type === "any" ? JSON.stringify(value) : value;
    const placeholder = SUBJECTS.includes(type) ? "the busiest" : "";
    field.dataset.name = name;
    field.querySelector("span").textContent = `$${name}`;
    Object.assign(field.querySelector("input"), { value: text, ariaLabel: `$${name}`, placeholder });
    field.querySelector("select").value = type;
    field.querySelector("small").textContent = description;
    return field;
  }
}

function parsed(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`$${name} is not JSON; write it like ["a", "b"], or choose another type.`);
  }
}
