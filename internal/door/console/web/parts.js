import { api, cameFrom, linkWith, onServer, problemOf, refreshNow } from "./api.js";
import { fill, h, plain } from "./dom.js";
import { capital, clock, prose, words } from "./format.js";

/** @type {Record<string, string>} */
const tones = {
  succeeded: "good",
  approved: "good",
  used: "good",
  failed: "bad",
  cancelled: "bad",
  denied: "bad",
  blocked: "bad",
  error: "bad",
  unknown: "warn",
  paused: "warn",
  interrupted: "warn",
  running: "info",
  pending: "info",
  approval_required: "info",
};

/** @param {Child} label @param {string} tone */
export const pill = (label, tone) => h("span", { class: `pill ${tone}` }, label);

/** @param {string} state an outcome, or the status of an approval or a decision */
export const statePill = (state) => pill(words(state), tones[state] ?? "plain");

/** @param {string} method @param {string} target */
export const requestLine = (method, target) => h("span", { class: "request-line" }, h("b", {}, method), " ", target);

/** @param {string} [tenant] */
export const tenantTag = (tenant) => tenant && h("span", { class: "tag", title: "Tenant" }, tenant);

/** @param {Child} title @param {Child} lead @param {...Child} beside */
export const heading = (title, lead, ...beside) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, lead)), beside);

/** @param {string} name @param {string} label @param {() => unknown} act @param {string} [look] */
export function button(name, label, act, look = "") {
  const element = h("button", { class: `button ${look}`, type: "button", name }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * Leads to the list that the person came from, as they left it.
 * @param {string} hash @param {string} title are for one who came from none
 */
export const backLink = (hash, title) =>
  h("a", { class: "back", href: cameFrom.hash ?? hash }, `← ${cameFrom.title ?? title}`);

/** A person who signs in to a server has no terminal there. @param {string} command */
const setUpWith = (command) =>
  onServer
    ? h("p", { class: "muted" }, "Whoever runs this server can set that up.")
    : [
        h("p", { class: "muted" }, "You can do that in a terminal:"),
        h("pre", {}, command),
        button("copy", "Copy", () => navigator.clipboard.writeText(command)),
      ];

/**
 * @param {string} title @param {string} text
 * @param {string | HTMLElement} [next] is a button, or the command for what only a terminal can set up
 */
export const empty = (title, text, next) =>
  h(
    "div",
    { class: "card empty" },
    h("h2", {}, title),
    h("p", { class: "muted" }, prose(text)),
    typeof next === "string" ? setUpWith(next) : next,
  );

/** @param {Problem} problem */
export const problemBox = (problem) =>
  h(
    "div",
    { class: "notice bad", role: "alert" },
    h("strong", {}, prose(capital(problem.error))),
    problem.suggested_action &&
      (onServer && problem.suggested_action.includes("`errand ")
        ? h("p", {}, "Whoever runs this server can mend that.")
        : h("p", {}, prose(capital(problem.suggested_action)))),
  );

/** @param {boolean} partial */
export const stillReading = (partial) =>
  partial && h("div", { class: "notice info" }, "Still reading the audit. Older calls are on their way.");

/** Leaves out the rows that have no value. @param {[string, Child][]} rows */
export const facts = (rows) =>
  h(
    "dl",
    { class: "facts" },
    rows.map(([name, value]) => Boolean(value) && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/**
 * @template T
 * @param {string} kind its class
 * @param {[string, (row: T) => Child][]} columns
 * @param {T[]} rows
 */
export function table(kind, columns, rows) {
  /** @param {string} name */
  const classOf = (name) => `col-${name.toLowerCase().split(" ")[0]}`;
  return h(
    "div",
    { class: "card" },
    h(
      "table",
      { class: kind },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map(([name]) => h("th", { scope: "col", class: classOf(name) }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            columns.map(([name, cell]) => h("td", { class: classOf(name) }, cell(row))),
          ),
        ),
      ),
    ),
  );
}

/**
 * @param {string} section @param {URLSearchParams} query @param {string} cursor its name in the query
 * @param {number} next @param {Child} summary @param {[string, string]} labels
 */
export const pager = (section, query, cursor, next, summary, labels = ["Newest", "Older"]) =>
  h(
    "div",
    { class: "pager" },
    h("span", { class: "muted" }, summary),
    query.has(cursor) &&
      h("a", { class: "button", "data-key": "first", href: linkWith(section, query, { [cursor]: "" }) }, labels[0]),
    next > 0 &&
      h(
        "a",
        { class: "button", "data-key": "next", href: linkWith(section, query, { [cursor]: String(next) }) },
        labels[1],
      ),
  );

/**
 * A form whose named controls stand in the page's query. A change goes back to the first page.
 * @param {string} section @param {URLSearchParams} query is changed in place @param {...Child} controls
 */
export function filters(section, query, ...controls) {
  const form = h("form", { class: "filters", role: "search" }, controls);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    for (const name of [...query.keys()]) query.delete(name);
    for (const [name, value] of new FormData(form)) if (value) query.set(name, String(value));
    history.replaceState(null, "", linkWith(section, query, {}));
    refreshNow();
  });
  return form;
}

/** @param {URLSearchParams} query @param {string} label */
export const searchBox = (query, label) =>
  h("input", {
    type: "search",
    name: "q",
    value: query.get("q") ?? "",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    spellcheck: "false",
  });

/**
 * A filter with a few values.
 * @param {URLSearchParams} query @param {string} name @param {string} any
 * @param {string[][]} [options] each a value and its label
 */
export function menu(query, name, any, options = []) {
  const node = h("select", { name, "aria-label": words(name) });
  /** @param {string[][]} all */
  function draw(all) {
    const chosen = query.get(name);
    const offered = [
      ["", any],
      ...all,
      ...(chosen && !all.some(([value]) => value === chosen) ? [[chosen, chosen]] : []),
    ];
    if (node.length !== offered.length)
      fill(
        node,
        offered.map(([value, label]) => h("option", { value, selected: value === chosen }, plain(label))),
      );
  }
  draw(options);
  return { node, offer: (/** @type {string[]} */ values) => draw(values.map((value) => [value, value])) };
}

/**
 * A filter for one exact name, of which there may be many.
 * @param {URLSearchParams} query @param {string} name @param {string} label
 */
export function exactBox(query, name, label) {
  const list = h("datalist", { id: `${name}-choices` });
  const input = h("input", {
    name,
    list: list.id,
    value: query.get(name) ?? "",
    placeholder: label,
    "aria-label": `${label}, exactly`,
    autocomplete: "off",
    spellcheck: "false",
  });
  /** @param {string[]} values */
  function offer(values) {
    if (list.options.length !== values.length)
      fill(
        list,
        values.map((value) => h("option", { value })),
      );
  }
  return { node: [input, list], offer };
}

/**
 * A refusal names the record and the time as a terminal would, and may advise a command.
 * @param {Problem} problem @returns {Problem}
 */
const forACard = ({ error, category, suggested_action: hint }) => ({
  error: error.replace(/^(apr|call|run)_\w+/, "it").replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/, clock),
  category,
  suggested_action: hint?.includes("`") ? "" : hint,
});

/**
 * Sends a person's answer. The controls are off meanwhile, and a refusal is shown and loses nothing.
 * @param {HTMLFieldSetElement} controls @param {HTMLElement} errors @param {string} path @param {object} body
 * @returns {Promise<any>} nothing if it was refused
 */
export async function answer(controls, errors, path, body) {
  const focused = document.activeElement;
  controls.disabled = true;
  fill(errors);
  try {
    return await api(path, body);
  } catch (error) {
    fill(errors, problemBox(forACard(problemOf(error))));
  } finally {
    controls.disabled = false;
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    refreshNow();
  }
}
