import { api, linkTo } from "../api.js";
import { h, live } from "../dom.js";
import { capital, clock, duration, when, words } from "../format.js";
import {
  backLink,
  empty,
  exactBox,
  facts,
  filters,
  heading,
  menu,
  pager,
  statePill,
  table,
  tenantTag,
} from "../parts.js";
import { recordLink } from "../record.js";
import { runPanel } from "../resume.js";
import { longestGapMS, timeline } from "../waterfall.js";

/** @param {Run[]} runs */
const runTable = (runs) =>
  table(
    "runs",
    [
      ["State", (r) => statePill(r.state)],
      [
        "Workflow",
        (r) => [
          h(
            "div",
            { class: "line" },
            h("a", { class: "row-link", href: linkTo("runs", r.run_id) }, r.tool),
            tenantTag(r.tenant),
          ),
          r.error && h("div", { class: "muted clamp" }, capital(r.error)),
        ],
      ],
      ["When", (r) => when(r.started_at)],
    ],
    runs,
  );

/** @param {Route} route @returns {Page} */
export function runsPage({ query }) {
  const list = live((/** @type {RunPage} */ page) => {
    if (page.runs.length > 0) return [runTable(page.runs), pager("runs", query, "skip", page.next, "")];
    if (query.size > 0) return empty("No such runs", "Try fewer filters. A workflow and a tenant must match exactly.");
    return empty(
      "No runs yet",
      "A workflow makes several calls as one tool, and picks up where it stopped.",
      "errand get <file>.arazzo.yaml",
    );
  });
  const states = ["running", "interrupted", "paused", "succeeded", "failed", "cancelled"];
  return {
    title: "Runs",
    node: h(
      "div",
      { class: "stack" },
      heading("Runs", "Each call of a workflow or a script, newest first."),
      filters(
        "runs",
        query,
        exactBox(query, "tool", "Workflow").node,
        exactBox(query, "tenant", "Tenant").node,
        menu(
          query,
          "state",
          "Any state",
          states.map((state) => [state, words(state)]),
        ).node,
      ),
      list.node,
    ),
    async refresh() {
      list.show(await api(`runs?${query}`));
    },
  };
}

/** @param {Approval} approval @returns {[Child, string]} */
function approvalEnding({ id, status, decided_by: by }) {
  if (status === "pending") return [recordLink(id, "Waiting for a person’s approval"), "info"];
  if (status === "expired") return [recordLink(id, "Its approval has expired"), "warn"];
  return status === "denied"
    ? [recordLink(id, `Denied by ${by}`), "bad"]
    : [recordLink(id, `Approved by ${by}`), "info"];
}

/** @param {RunStep} step @param {RunDetail} run @returns {[Child, string]} how it stands now, and its tone */
function ending(step, { awaited }) {
  const { approval, call } = awaited.find(({ n }) => n === step.n) ?? {};
  if (approval) return approvalEnding(approval);
  if (call?.settled_by) return [`Settled as ${call.outcome}`, call.outcome === "failed" ? "bad" : "good"];
  if (step.settled_by)
    return [step.settled_by === "confirm" ? "Settled by its confirm read" : "Settled by a person", "good"];
  if (step.state === "succeeded")
    return [`Answered ${step.status_code}${step.attempts > 1 ? ` at attempt ${step.attempts}` : ""}`, "good"];
  if (step.state === "running") return ["Under way", "info"];
  return [capital(step.error ?? "its process ended"), step.state === "failed" ? "bad" : "warn"];
}

/**
 * Lays the steps on one scale. A long stand-still is named and not drawn, so that the rest can be seen.
 * @param {RunDetail} run
 */
function rowsOf(run) {
  const { steps } = run;
  /** @type {TimelineRow[]} */
  const rows = [];
  let end = 0;
  let last = Date.parse(steps[0].started_at);
  for (const step of steps) {
    const began = Date.parse(step.started_at);
    const gap = Math.max(began - last, -end); // a script's steps can overlap
    if (gap > longestGapMS)
      rows.push({ name: "Later", reason: `Went on after ${duration(gap)}`, tone: "gap", start: end, ms: 0, took: "" });
    else end += gap;
    last = Date.parse(step.finished_at ?? step.started_at);
    const [reason, tone] = ending(step, run);
    const ms = Math.min(last - began, longestGapMS);
    rows.push({
      name: step.call_id ? h("a", { href: linkTo("calls", step.call_id) }, step.step) : step.step,
      reason: [h("code", {}, step.tool), " · ", reason],
      tone,
      start: end,
      ms,
      took: step.finished_at ? duration(last - began) : "",
    });
    end += ms;
  }
  return rows;
}

/** @param {RunDetail} run */
const summary = (run) => [
  heading([run.tool, " ", statePill(run.state)], "A run of a workflow or a script"),
  h(
    "div",
    { class: "card padded" },
    facts([
      ["Started", clock(run.started_at)],
      ["Took", run.state === "succeeded" && duration(Date.parse(run.updated_at) - Date.parse(run.started_at))],
      ["Mode", run.mode],
      ["Asked by", run.requested_by],
      ["Tenant", run.tenant],
      ["In effect", run.applied_steps.join(", ")],
      ["Run id", h("code", {}, run.run_id)],
      ["Caller’s key", run.key && h("code", {}, run.key)],
    ]),
  ),
];

/** @param {RunDetail} run */
const steps = (run) =>
  run.steps.length > 0 && [h("h2", {}, "Steps"), h("div", { class: "run-steps" }, timeline(rowsOf(run)))];

/** @param {Route} route @returns {Page} */
export function runPage({ id, status }) {
  const [top, rest, controls] = [live(summary), live(steps), h("div", { class: "card", hidden: true })];
  /** @type {ReturnType<typeof runPanel> | undefined} */
  let panel;
  return {
    title: "Run",
    node: h("div", { class: "stack" }, backLink("#/runs", "Runs"), top.node, controls, rest.node),
    async refresh() {
      /** @type {RunDetail} */
      const run = await api(`runs/${id}`);
      top.show(run);
      rest.show(run);
      if (!panel && run.state !== "succeeded") controls.append((panel = runPanel(run, status.actor)).node);
      controls.hidden = !panel;
      panel?.show(run);
    },
  };
}
