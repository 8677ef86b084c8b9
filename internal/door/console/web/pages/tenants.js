import { api, linkWith } from "../api.js";
import { fill, h, live } from "../dom.js";
import { capital, count, number, when } from "../format.js";
import { answer, empty, filters, heading, pager, pill, searchBox, table } from "../parts.js";

/** @typedef {{tenant?: string, name: string, state: string, base_url?: string, connected_at?: string, expires_at?: string, problem?: string}} StoredConnection */
/** @typedef {{connections: StoredConnection[], total: number, tenants: number, broken: number, next: number, may_disconnect: boolean}} TenantPage */

/** @param {StoredConnection} c */
const whose = (c) => (c.tenant ? `${c.tenant}’s connection to ${c.name}` : `your own connection to ${c.name}`);

/** Asks once more, since only the tenant can connect again. @param {StoredConnection} c @param {HTMLElement} place */
function confirmDisconnect(c, place) {
  const errors = h("div");
  const yes = h("button", { type: "button", class: "button danger" }, "Yes, disconnect");
  const no = h("button", { type: "button", class: "button" }, "Keep it");
  const controls = h("fieldset", { class: "actions" }, no, yes);
  no.addEventListener("click", () => fill(place));
  yes.addEventListener("click", async () => {
    /** @type {{revoked?: boolean, warnings?: string[]} | undefined} */
    const done = await answer(controls, errors, "tenants/disconnect", { tenant: c.tenant, name: c.name });
    if (!done) return;
    const atProvider = done.revoked ? "The provider has revoked it." : "It stays valid at the provider until it is revoked there.";
    fill(place, h("div", { class: `notice ${done.warnings ? "warn" : "good"}`, role: "status" },
      h("strong", {}, `Removed ${whose(c)}.`), h("p", {}, done.warnings?.map((text) => `${capital(text)}. `) ?? atProvider)));
  });
  fill(place, h("div", { class: "card padded stack", role: "alertdialog", "aria-label": "Disconnect" },
    h("p", {}, h("strong", {}, `Remove ${whose(c)}?`), " Calls that need it will fail until it is connected again."), controls, errors));
  no.focus();
}

/** @param {TenantPage} page @param {HTMLElement} asking */
function connectionTable(page, asking) {
  /** @param {StoredConnection} c */
  function disconnect(c) {
    const button = h("button", { type: "button", class: "button", "data-key": `${c.tenant} ${c.name}`, "aria-label": `Disconnect ${whose(c)}` }, "Disconnect");
    button.addEventListener("click", () => confirmDisconnect(c, asking));
    return button;
  }
  /** @type {[string, (c: StoredConnection) => Child][]} */
  const columns = [
    ["Tenant", (c) => (c.tenant
      ? h("a", { class: "name", href: linkWith("calls", new URLSearchParams(), { tenant: c.tenant }), title: "Its calls", "data-key": `calls ${c.tenant} ${c.name}` }, c.tenant)
      : h("span", { class: "muted" }, "Your own"))],
    ["Connection", (c) => [h("span", { class: "name" }, c.name), c.base_url && h("div", { class: "muted clamp" }, c.base_url)]],
    ["State", (c) => [c.state === "broken" ? pill("Broken", "bad") : pill("Ready", "good"),
      c.problem ? h("div", { class: "muted" }, capital(c.problem)) : c.expires_at && h("div", { class: "muted" }, "Expires ", when(c.expires_at))]],
    ["Connected", (c) => c.connected_at && when(c.connected_at)],
  ];
  return table("tenants", page.may_disconnect ? [...columns, ["Remove", disconnect]] : columns, page.connections);
}

/** @param {Route} route @returns {Page} */
export function tenantsPage({ query }) {
  const asking = h("div");
  const list = live((/** @type {TenantPage} */ page) => {
    if (page.total === 0 && query.size > 0) return empty("No connection matches", "Clear the search, or choose All.");
    if (page.total === 0) {
      return empty("No connections yet", "Each of your customers can connect their own account, from a link that your app makes.", "errand auth link --help");
    }
    const summary = `${count(page.total, "connection")} · ${count(page.tenants, "tenant")} · ${number(page.broken)} broken`;
    return [connectionTable(page, asking), pager("tenants", query, "offset", page.next, summary, ["First", "Next"])];
  });
  // A link from another page names one tenant exactly. Typing in the box then searches all.
  const search = searchBox(query, "Tenant, integration or site");
  search.value ||= query.get("tenant") ?? "";
  const states = h("div", { class: "segments", role: "radiogroup", "aria-label": "State" }, [["", "All"], ["broken", "Broken"]].map(([value, label]) =>
    h("label", {}, h("input", { type: "radio", name: "state", value, checked: value === (query.get("state") ?? "") }), label)));
  return {
    title: "Tenants",
    node: h("div", { class: "stack" }, heading("Tenants", "Who has connected which account, and who must connect again."),
      filters("tenants", query, search, states), asking, list.node),
    refresh: async () => list.show(await api(`tenants?${query}`)),
  };
}
