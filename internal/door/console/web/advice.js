import { linkWith } from "./api.js";
import { h } from "./dom.js";
import { recordLink } from "./record.js";

/** @param {string} label @param {string} section @param {Record<string, string>} [query] */
const pageLink = (label, section, query = {}) =>
  h("a", { href: linkWith(section, new URLSearchParams(), query) }, label);

/**
 * An error's own hint is for its caller. This is for the person who looks on.
 * @param {Call} call @returns {[string, HTMLElement | ""]}
 */
function adviceFor({ category, tool, tenant, policy_id: rule, approval_id: approval, parent_id: earlier, status }) {
  const theTool = pageLink("See the tool", "tools", { q: tool });
  const theProvider = pageLink("See how the provider is doing", "integrations");
  switch (category) {
    case "approval_required":
      return ["It was held for a person’s approval.", approval && recordLink(approval, "Review the request")];
    case "policy_denied":
    case "policy_error":
      return approval
        ? ["A person denied it.", recordLink(approval, "See their answer")]
        : [
            "A rule or a setting stopped it, and will again until that is changed.",
            pageLink(rule ? "See the rule" : "See the rules", "rules", { rule }),
          ];
    case "outcome_unknown":
    case "possible_duplicate":
      return [
        "It might have repeated an earlier write, so it was held back.",
        earlier && recordLink(earlier, "See the earlier one"),
      ];
    case "auth":
      return [
        status
          ? "The provider refused the credential. Connect the account again."
          : "It has no usable credential. Connect the account.",
        tenant
          ? pageLink("See the tenant’s connections", "tenants", { tenant })
          : pageLink("See the connections", "tenants"),
      ];
    case "circuit_open":
      return ["The provider has been failing, so calls stop here for a while. They go on by themselves.", theProvider];
    case "rate_limit":
    case "provider_unavailable":
    case "network":
    case "timeout":
      return [
        "The provider was busy or out of reach. It had no effect, so its caller can try again later.",
        theProvider,
      ];
    case "validation":
    case "provider_rejected":
      return ["The request itself was refused, so its caller must change it.", theTool];
    case "not_found":
    case "config":
      return ["The project is not set up for this call.", pageLink("See the tools", "tools")];
  }
  return ["It had no effect, so its caller can make it again.", pageLink("See its other calls", "calls", { tool })];
}

/** What to do about a call that failed. @param {Call} call */
export function advice(call) {
  const [text, link] = adviceFor(call);
  if (link) link.classList.add("button");
  return h("div", { class: "actions advice" }, h("p", { class: "muted" }, text), link);
}
