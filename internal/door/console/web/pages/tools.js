import { api, linkWith } from "../api.js";
import { h, live, plain } from "../dom.js";
import { count, number } from "../format.js";
import { empty, filters, heading, menu, pager, problemBox, requestLine, searchBox, table } from "../parts.js";
import { actionPill } from "./rules.js";

/** @type {Record<string, string>} */
const effects = { read: "Read", idempotent: "Repeatable write", write: "Write" };

/** @param {Tool[]} tools */
const toolTable = (tools) =>
  table(
    "tools",
    [
      [
        "Tool",
        (t) => [
          h(
            "a",
            { class: "name", href: linkWith("calls", new URLSearchParams(), { tool: t.id }), title: "Its calls" },
            t.id,
          ),
          h("div", { class: "muted clamp" }, t.summary),
        ],
      ],
      [
        "Request",
        (t) =>
          requestLine(t.method, t.method === "WORKFLOW" ? t.path.replace(/#.*/, "").replaceAll(",", ", ") : t.path),
      ],
      ["Effect", (t) => h("span", { class: t.effect === "read" ? "muted" : "" }, effects[t.effect])],
      [
        "Rules",
        (t) =>
          h(
            "div",
            { class: "covering" },
            t.rules.map(({ id, action, when }) => [
              actionPill(action),
              h(
                "a",
                {
                  href: linkWith("rules", new URLSearchParams(), { rule: id }),
                  title: plain(`Fires: ${when}`),
                  "data-key": `${t.id} ${id}`,
                },
                id,
              ),
            ]),
          ),
      ],
    ],
    tools,
  );

/** @param {ToolPage} page @param {URLSearchParams} query */
function listing(page, query) {
  if (!page.mode)
    return empty(
      "No project",
      "Tools belong to a project. Start `errand ui` in one, or name it.",
      "errand ui --project <folder>",
    );
  if (page.imported === 0)
    return empty(
      "No tools yet",
      "Import an API, then enable the tools that your agents may call.",
      "errand get github\nerrand add 'github.issues.*'",
    );
  if (page.enabled === 0) {
    return empty(
      "No tool is enabled",
      `${count(page.imported, "tool is", "tools are")} imported. None can be called until you enable it.`,
      "errand list methods\nerrand add <id or glob>",
    );
  }
  const found = query.has("q") || query.has("effect") ? `${number(page.total)} found · ` : "";
  const summary = `${found}${number(page.enabled)} enabled of ${number(page.imported)} imported · ${page.mode} mode`;
  return [
    page.tools.length > 0
      ? toolTable(page.tools)
      : empty("No enabled tool matches", "Try fewer filters. Tools that are imported and not enabled are not listed."),
    pager("tools", query, "offset", page.next, summary, ["First", "Next"]),
  ];
}

/** @param {Route} route @returns {Page} */
export function toolsPage({ query }) {
  const list = live((/** @type {ToolPage} */ page) => [page.problems.map(problemBox), listing(page, query)]);
  return {
    title: "Tools",
    node: h(
      "div",
      { class: "stack" },
      heading("Tools", "All that an agent can call. Nothing else runs."),
      filters(
        "tools",
        query,
        searchBox(query, "Name, path or summary"),
        menu(query, "effect", "Any effect", Object.entries(effects)).node,
      ),
      list.node,
    ),
    refresh: async () => list.show(await api(`tools?${query}`)),
  };
}
