import { api, linkWith } from "../api.js";
import { chart } from "../chart.js";
import { h, live } from "../dom.js";
import { count, duration, number, percent, when } from "../format.js";
import { empty, filters, heading, pill, problemBox, stillReading, tenantTag } from "../parts.js";

/** @param {Period} p */
const ended = (p) => p.succeeded + p.failed + p.unknown;

/** @param {string} tone @param {string} text */
const legend = (tone, text) => h("span", { class: `legend ${tone}` }, text);

/** @param {string} tone @param {"succeeded" | "failed" | "unknown"} outcome */
const share = (tone, outcome) => ({
  tone,
  value: (/** @type {Period} */ p) => (ended(p) ? p[outcome] / ended(p) : null),
});

/** @type {import("../chart.js").Chart[]} */
const charts = [
  {
    title: "Success rate",
    form: "bars",
    top: 1,
    scale: () => "100%",
    series: [share("good", "succeeded"), share("warn", "unknown"), share("bad", "failed")],
    read: (p) => [
      ended(p) ? percent(p.succeeded, ended(p)) : "–",
      [
        legend("good", `${number(p.succeeded)} ok`),
        legend("bad", `${number(p.failed)} failed`),
        legend("warn", `${number(p.unknown)} unknown`),
        h(
          "span",
          { class: "of" },
          count(p.calls, "call"),
          p.unsent > 0 && `, of which ${number(p.unsent)} failed unsent`,
          p.held > 0 && `; ${number(p.held)} held for approval`,
        ),
      ],
    ],
  },
  {
    title: "Retries",
    form: "bars",
    scale: number,
    series: [{ tone: "info", value: (p) => p.retries }],
    read: (p) => [number(p.retries), `of ${count(p.requests, "request")}`],
  },
  {
    title: "Latency",
    form: "lines",
    scale: duration,
    series: [
      { tone: "plain", value: (p) => (p.timed ? p.p95_ms : null) },
      { tone: "info", value: (p) => (p.timed ? p.p50_ms : null) },
    ],
    read: (p) =>
      p.timed
        ? [duration(p.p50_ms), [legend("info", "median"), legend("plain", `95% within ${duration(p.p95_ms)}`)]]
        : ["–", "no requests"],
  },
];

/** @param {Limit[]} limits */
function health(limits) {
  const paused = limits.some((l) => l.paused_until);
  const paced = limits.some((l) => l.paced_per_second);
  const open = limits.some((l) => l.breaker === "open");
  const probing = limits.some((l) => l.breaker === "half_open");
  return [
    paused ? pill("Paused", "warn") : paced ? pill("Paced", "info") : pill("Not throttled", "plain"),
    open ? pill("Breaker open", "bad") : probing ? pill("Breaker half open", "warn") : pill("Breaker closed", "plain"),
  ];
}

/** @param {Limit} l */
function limitLine(l) {
  const said = [
    l.paused_until && ["Throttled by the provider; calls go on ", when(l.paused_until), ". "],
    l.paced_per_second && `Paced at ${l.paced_per_second} a second. `,
    ...(l.rate_limits ?? []).map(
      (r) => `${number(r.used)} of ${count(r.requests, "request")} per ${duration(r.per_ms)} used. `,
    ),
    l.faults > 0 && `${count(l.faults, "fault")} in a row. `,
    l.open_until && ["Calls fail unsent; one will probe ", when(l.open_until), ". "],
    l.breaker === "half_open" && "The next call will probe. ",
  ].filter(Boolean);
  return said.length > 0 && h("p", {}, h("code", {}, l.tool || l.endpoint), " ", tenantTag(l.tenant), " ", said);
}

/** @param {Route} route @returns {Page} */
export function integrationsPage({ query }) {
  /** @type {Map<string, number>} */
  const cursors = new Map();
  /** @param {Integration} integration */
  function card({ name, trend, limits }) {
    const lines = limits.map(limitLine).filter(Boolean);
    return h(
      "section",
      { class: "card integration" },
      h(
        "div",
        { class: "title" },
        h("h2", {}, name || "Workflows, scripts and unknown tools"),
        name && [
          health(limits),
          h(
            "a",
            {
              class: "end",
              href: linkWith("calls", new URLSearchParams(), { integration: name, range: query.get("range") ?? "24h" }),
            },
            "Calls →",
          ),
        ],
      ),
      trend
        ? h(
            "div",
            { class: "charts" },
            charts.map((spec) => chart(spec, trend, `${name} ${spec.title}`, cursors)),
          )
        : h("p", { class: "padded muted" }, "No calls in this time."),
      lines.length > 0 && h("div", { class: "foot" }, lines),
    );
  }
  const list = live((/** @type {IntegrationPage} */ page) => [
    page.problem && problemBox(page.problem),
    stillReading(page.partial),
    page.integrations.map(card),
    page.integrations.length === 0 &&
      !page.partial &&
      empty(
        "No integrations yet",
        "Import an API by name, or from its OpenAPI description. " +
          "Its success rate, retries and latency are charted here.",
        "errand get github",
      ),
  ]);
  const ranges = filters(
    "integrations",
    query,
    h(
      "div",
      { class: "segments", role: "radiogroup", "aria-label": "Range" },
      [
        ["1h", "Hour"],
        ["24h", "Day"],
        ["7d", "Week"],
        ["30d", "Month"],
      ].map(([value, label]) =>
        h(
          "label",
          {},
          h("input", { type: "radio", name: "range", value, checked: value === (query.get("range") ?? "24h") }),
          label,
        ),
      ),
    ),
  );
  return {
    title: "Integrations",
    node: h(
      "div",
      { class: "stack" },
      heading("Integrations", "How each provider is doing, and whether anything holds calls back.", ranges),
      list.node,
    ),
    async refresh() {
      /** @type {IntegrationPage} */
      const page = await api(`integrations?${query}`);
      list.show(page);
      return page.partial;
    },
  };
}
