import { api, ApiError, cameFrom, keepToken, onServer, problemOf } from "./api.js";
import { fill, h, live, plain } from "./dom.js";
import { capital, number, tick } from "./format.js";
import { approvalPage } from "./pages/approval.js";
import { callPage } from "./pages/call.js";
import { callsPage } from "./pages/calls.js";
import { integrationsPage } from "./pages/integrations.js";
import { needsPage } from "./pages/needs.js";
import { rulesPage } from "./pages/rules.js";
import { runPage, runsPage } from "./pages/runs.js";
import { signInPage } from "./pages/signin.js";
import { tenantsPage } from "./pages/tenants.js";
import { toolsPage } from "./pages/tools.js";
import { empty, problemBox } from "./parts.js";
import { holdSteady } from "./steady.js";

/** @typedef {(route: Route) => Page} Opener */
/** A section is at #/<path>, and one of its items at #/<path>/<id>. One with a label is in the menu.
 * @type {{path: string, label?: string, under?: string, list: Opener, item?: Opener}[]} */
const sections = [
  { path: "calls", label: "Calls", list: callsPage, item: callPage },
  { path: "runs", label: "Runs", list: runsPage, item: runPage },
  { path: "needs-you", label: "Needs you", list: needsPage },
  { path: "approvals", under: "needs-you", list: needsPage, item: approvalPage },
  { path: "integrations", label: "Integrations", list: integrationsPage },
  { path: "tenants", label: "Tenants", list: tenantsPage },
  { path: "tools", label: "Tools", list: toolsPage },
  { path: "rules", label: "Rules", list: rulesPage },
];

const pollMS = 1500;
// A tab that is out of sight keeps only the count in its title true.
const hiddenPollMS = 15_000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const main = byId("main");
const badge = h("span", { class: "badge", hidden: true });
const trouble = live(
  (/** @type {Problem | null} */ problem) =>
    problem &&
    (problem.category === "not_found"
      ? empty(capital(problem.error), `${capital(problem.suggested_action ?? "")}.`)
      : problemBox(problem)),
);

/** @type {Page | undefined} */
let page;
let signedOut = false;
let timer = 0;
// A poll gives up if the page was left while it waited, and polls never overlap.
let visit = 0;
let polling = false;
let pollAgain = false;
// A list is kept while its items are looked at, so that coming back finds it as it was.
let onItem = false;
/** @type {{page: Page, scroll: number, focus: Element | null} | undefined} */
let list;

/** @returns {Page} */
const notFound = () => ({
  title: "Not found",
  node: empty("There is no such page", "Choose one from the menu."),
  refresh: async () => {},
});

/** @param {Status} status */
function open(status) {
  const [, path, id, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const section = sections.find((s) => s.path === (path || "calls"));
  for (const link of byId("nav").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${section?.under ?? section?.path}` ? "page" : null;
  }
  const returning = onItem && location.hash === cameFrom.hash;
  onItem = Boolean(id);
  if (returning && list) return list.page;
  const opener = (id ? section?.item : section?.list) ?? notFound;
  return opener({ id: id.replace(/\W/g, "") || "-", query: new URLSearchParams(query), status });
}

/** @param {Status} status */
function showStatus({ needs_you: waiting, project, simulated }) {
  badge.hidden = waiting === 0;
  fill(badge, number(waiting));
  fill(byId("project"), project.split(/[\\/]/).pop() || "All projects");
  byId("project").title = plain(project);
  byId("simulated").hidden = !simulated;
  document.title = `${waiting ? `(${waiting}) ` : ""}${simulated ? "Simulated: " : ""}${page?.title} · errand`;
}

/** @param {Page} shown */
function mount(shown) {
  if (shown.node.isConnected) return;
  const moved = main.childElementCount > 1;
  fill(main, trouble.node, shown.node);
  main.style.minHeight = "";
  const before = shown === list?.page ? list : undefined;
  if (before?.focus instanceof HTMLElement && shown.node.contains(before.focus))
    before.focus.focus({ preventScroll: true });
  else if (moved) main.focus({ preventScroll: true });
  scrollTo(0, before?.scroll ?? 0);
}

/** @returns {Promise<boolean | void>} whether there is more to read at once */
async function refresh() {
  const began = visit;
  /** @type {Problem | null} */
  let problem = null;
  let more;
  try {
    /** @type {Status} */
    const status = await api("status");
    if (began !== visit) return;
    if (signedOut || !page) page = open(status);
    signedOut = false;
    if (page === list?.page) mount(page); // before it is read again, which keeps the keyboard's place
    showStatus(status);
    if (!document.hidden || !page.node.isConnected) more = await page.refresh();
    byId("offline").hidden = true;
  } catch (error) {
    const status = error instanceof ApiError ? error.status : -1;
    byId("offline").hidden = status !== 0;
    if (status === 401 && onServer) {
      location.reload();
    } else if (status === 401 && !(signedOut && page)) {
      page = signInPage();
      signedOut = true;
      document.title = `${page.title} · errand`;
    }
    if (status !== 401 && status !== 0) problem = problemOf(error);
  }
  if (began !== visit) return;
  document.body.classList.toggle("signed-out", signedOut);
  trouble.show(problem);
  if (page) {
    page.node.hidden = problem?.category === "not_found";
    mount(page);
  } else fill(main, trouble.node);
  return more;
}

async function poll() {
  clearTimeout(timer);
  pollAgain = polling;
  if (polling) return;
  polling = true;
  const more = await refresh();
  polling = false;
  timer = setTimeout(poll, pollAgain ? 0 : more ? 200 : document.hidden ? hiddenPollMS : pollMS);
}

/** @param {HashChangeEvent} [event] */
function navigate(event) {
  if (event && page && !onItem && !signedOut) {
    list = { page, scroll: scrollY, focus: document.activeElement };
    Object.assign(cameFrom, { hash: new URL(event.oldURL).hash || "#/calls", title: page.title });
  }
  const token = /^#token=(\w+)/.exec(location.hash)?.[1];
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/calls");
  }
  visit++;
  page = undefined;
  void poll();
}

function setUpTheme() {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = localStorage.getItem("errand-theme") ?? "";
  byId("theme").addEventListener("click", () => {
    const chosen = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    root.dataset.theme = chosen === system() ? "" : chosen; // back to following the system
    localStorage.setItem("errand-theme", root.dataset.theme);
  });
}

fill(
  byId("nav"),
  sections.map((s) => s.label && h("a", { href: `#/${s.path}` }, s.label, s.path === "needs-you" && badge)),
);
if (onServer) byId("nav").append(h("a", { href: "/auth/account" }, "Account"));
setUpTheme();
holdSteady(main);
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
for (const event of ["errand-refresh", "storage", "visibilitychange"]) addEventListener(event, poll);
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLElement && !document.activeElement?.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
setInterval(tick, 1000);
navigate();
