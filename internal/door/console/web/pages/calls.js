import { api, linkTo, linkWith } from "../api.js";
import { fill, h, live } from "../dom.js";
import { capital, count, duration, when, words } from "../format.js";
import {
  empty,
  exactBox,
  filters,
  heading,
  menu,
  pager,
  requestLine,
  searchBox,
  statePill,
  stillReading,
  table,
  tenantTag,
} from "../parts.js";

/** @param {Call[]} calls */
export const callTable = (calls) =>
  table(
    "calls",
    [
      ["Outcome", (c) => statePill(c.outcome)],
      [
        "Call",
        (c) => [
          h(
            "div",
            { class: "line" },
            h("a", { class: "row-link", href: linkTo("calls", c.call_id) }, c.tool),
            tenantTag(c.tenant),
            c.kind && h("span", { class: "tag" }, c.kind === "unsent" ? "not sent" : c.kind),
          ),
          h("div", { class: "line" }, requestLine(c.method, c.host + c.path)),
        ],
      ],
      [
        "Answer",
        (c) =>
          h(
            "div",
            { class: c.error ? "clamp" : "muted" },
            c.error && c.outcome === "succeeded"
              ? `Settled, after: ${c.error}`
              : capital(c.error) || c.status || words(c.category) || "–",
          ),
      ],
      [
        "Attempts",
        (c) =>
          h(
            "span",
            { class: c.attempts > 1 ? "retried" : "muted once" },
            c.attempts,
            h("span", { class: "narrow" }, " attempts"),
          ),
      ],
      ["Took", (c) => (c.outcome === "running" || c.attempts === 0 ? "–" : duration(c.duration_ms))],
      ["When", (c) => when(c.last_at)],
    ],
    calls,
  );

/** The address has times as the person typed them, in their own zone. @param {URLSearchParams} query */
function forServer(query) {
  const asked = new URLSearchParams(query);
  const between = asked.get("range") === "between";
  if (between) asked.delete("range");
  for (const name of ["from", "until"]) {
    const at = new Date(asked.get(name) ?? "").getTime();
    if (between && at > 0) asked.set(name, String(at));
    else asked.delete(name);
  }
  return asked;
}

/** @param {URLSearchParams} query */
function callFilters(query) {
  const search = searchBox(query, "Call id, or part of a name");
  const [tool, tenant] = [exactBox(query, "tool", "Tool"), exactBox(query, "tenant", "Tenant")];
  const [integration, rule] = [menu(query, "integration", "Any integration"), menu(query, "rule", "Any rule")];
  const outcome = menu(
    query,
    "outcome",
    "Any outcome",
    ["succeeded", "failed", "unknown", "running", "interrupted"].map((o) => [o, words(o)]),
  );
  const range = menu(query, "range", "Any time", [
    ["1h", "Last hour"],
    ["24h", "Last day"],
    ["7d", "Last week"],
    ["30d", "Last month"],
    ["between", "Between…"],
  ]);
  const times = [
    ["from", "From"],
    ["until", "Until"],
  ].map(([name, label]) =>
    h(
      "label",
      { class: "field time" },
      label,
      h("input", { type: "datetime-local", name, value: query.get(name) ?? "" }),
    ),
  );
  const form = filters(
    "calls",
    query,
    h("div", { class: "filter-row" }, search, tool.node, tenant.node),
    integration.node,
    outcome.node,
    rule.node,
    h("input", {
      type: "number",
      name: "status",
      min: "100",
      max: "599",
      placeholder: "Status",
      "aria-label": "HTTP status",
      value: query.get("status") ?? "",
    }),
    range.node,
    times,
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", name: "retried", value: "1", checked: query.has("retried") }),
      "Retried",
    ),
  );
  /** @param {Choices} choices */
  function offer(choices) {
    tool.offer(choices.tools);
    tenant.offer(choices.tenants);
    integration.offer(choices.integrations);
    rule.offer(choices.rules);
  }
  return { form, search, offer };
}

/** @param {Route} route @returns {Page} */
export function callsPage({ query }) {
  const { form, search, offer } = callFilters(query);
  let paused = false;
  let shownFor = "?";
  const pause = h("button", { class: "button live-toggle", type: "button", title: "Pause or resume updates" }, "Live");
  pause.addEventListener("click", () => {
    paused = pause.classList.toggle("paused");
    fill(pause, paused ? "Paused" : "Live");
  });

  const list = live((/** @type {{page: CallPage, asked: string}} */ { page, asked }) => {
    if (page.calls.length > 0 || page.partial) {
      return [
        stillReading(page.partial),
        page.calls.length > 0 && callTable(page.calls),
        pager("calls", query, "before", page.next, count(page.total, "call")),
      ];
    }
    if (asked)
      return [
        empty("No calls match", "Try fewer filters. A tool and a tenant must match exactly."),
        pager("calls", query, "before", 0, ""),
      ];
    return empty(
      "No calls yet",
      "Every call that an agent, a script or you make shows up here as it happens.",
      h("a", { class: "button", href: "#/tools" }, "See the tools"),
    );
  });

  return {
    title: "Calls",
    node: h(
      "div",
      { class: "stack" },
      heading("Calls", "Every call, sent or not, newest first.", pause),
      form,
      list.node,
    ),
    async refresh() {
      const id = /^\s*(call_\w{24})\s*$/.exec(search.value)?.[1];
      if (id) {
        // and leaves a list to come back to
        search.value = "";
        query.delete("q");
        history.replaceState(null, "", linkWith("calls", query, {}));
        return location.assign(linkTo("calls", id));
      }
      const asked = String(query);
      if (paused && asked === shownFor) return;
      /** @type {[CallPage, Choices]} */
      const [page, choices] = [await api(`calls?${forServer(query)}`), await api("choices")];
      offer(choices);
      list.show({ page, asked });
      shownFor = asked;
      return page.partial;
    },
  };
}
