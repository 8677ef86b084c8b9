import { api, linkTo, linkWith } from "../api.js";
import { h, live } from "../dom.js";
import { when, words } from "../format.js";
import { empty, heading, pager, pill, problemBox, statePill, table, tenantTag } from "../parts.js";

/** @param {string} action */
export const actionPill = (action) =>
  action === "REQUIRES_APPROVAL"
    ? pill("Ask a person", "info")
    : pill(action === "POLICY_BLOCKED" ? "Block" : words(action), "bad");

/** @param {RulePage} page @param {string | null} only */
function rules(page, only) {
  if (page.problem) return problemBox(page.problem);
  if (!page.project)
    return empty(
      "No project",
      "Rules belong to a project. Start `errand ui` in one, or name it.",
      "errand ui --project <folder>",
    );
  if (page.rules.length === 0) {
    return empty(
      "No rules yet",
      "Every enabled tool runs unchecked. A rule can block a call, cap a count or a sum, or ask a person first.",
      "errand policy add --help",
    );
  }
  const shown = page.rules.filter((r) => !only || r.id === only);
  return [
    table(
      "rules",
      [
        [
          "Rule",
          (r) => [
            h(
              "a",
              {
                class: "name",
                href: linkWith("calls", new URLSearchParams(), { rule: r.id }),
                title: "The calls that it stopped or held",
              },
              r.id,
            ),
            h("div", { class: "muted" }, r.message),
          ],
        ],
        [
          "Tools",
          (r) =>
            h(
              "div",
              { class: "tags" },
              r.targets.map((target) => h("span", { class: "tag" }, target)),
            ),
        ],
        ["Fires", (r) => h("code", {}, r.when)],
        ["Action", (r) => actionPill(r.action)],
      ],
      shown,
    ),
    only &&
      h(
        "div",
        { class: "pager" },
        h("span", { class: "muted" }, shown.length === 0 && "There is no such rule now."),
        h("a", { class: "button", href: "#/rules" }, "All rules"),
      ),
  ];
}

/** @param {Decision[]} decisions */
const decisionTable = (decisions) =>
  table(
    "decisions",
    [
      ["Decision", (d) => statePill(d.status)],
      [
        "Call",
        (d) => [
          h(
            "div",
            { class: "line" },
            d.approval_id
              ? h("a", { class: "row-link", href: linkTo("approvals", d.approval_id), "data-key": d.id }, d.tool)
              : h("span", { class: "name" }, d.tool),
            tenantTag(d.tenant),
          ),
          h(
            "div",
            { class: "muted clamp" },
            [d.decided_by && `By ${d.decided_by}`, d.message].filter(Boolean).join(": "),
          ),
        ],
      ],
      ["Rule", (d) => d.policy_id && h("span", { class: "tag" }, d.policy_id)],
      ["When", (d) => when(d.timestamp)],
    ],
    decisions,
  );

/** @param {Route} route @returns {Page} */
export function rulesPage({ query }) {
  const ruleList = live((/** @type {RulePage} */ page) => rules(page, query.get("rule")));
  const decisionList = live((/** @type {DecisionPage} */ page) => [
    page.decisions.length > 0
      ? decisionTable(page.decisions)
      : h("p", { class: "card padded muted" }, "No rule has stopped a call."),
    pager("rules", query, "before", page.next, ""),
  ]);
  const older = query.has("before");
  return {
    title: "Rules",
    node: h(
      "div",
      { class: "stack" },
      heading("Rules", "Checked before every call. A block outranks an approval."),
      !older && ruleList.node,
      h("h2", {}, older ? "Older decisions" : "Decisions"),
      decisionList.node,
    ),
    async refresh() {
      const [rulePage, decisionPage] = await Promise.all([api("rules"), api(`decisions?${query}`)]);
      ruleList.show(rulePage);
      decisionList.show(decisionPage);
    },
  };
}
