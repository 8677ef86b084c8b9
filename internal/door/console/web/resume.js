import { fill, h, live } from "./dom.js";
import { capital } from "./format.js";
import { answer, button } from "./parts.js";
import { recordLink, sentNotice } from "./record.js";

/** @param {string[]} names */
const listed = (names) => h("code", {}, names.join(", "));

/** Says how a run stands now, and what resuming it will do. @param {RunDetail} run @returns {Child} */
function standing({ state, needs, awaited, outputs, steps, error, cancelled_by: cancelledBy }) {
  const { approval, call, step: name = steps.at(-1)?.step ?? "" } = awaited.at(0) ?? {};
  const step = ["The step ", listed([name])];
  const by = approval && h("strong", {}, approval.decided_by);
  if (state === "cancelled") return ["The run was cancelled by ", h("strong", {}, cancelledBy), "."];
  if (state === "succeeded") return "The run has succeeded.";
  if (state === "running")
    return cancelledBy ? "The run ends after the step that is in flight." : "The run is under way.";
  if (!needs) return `${capital(error ?? "the run is over")}.`;
  if (needs === "approval") return [step, " waits for a person’s approval."];
  if (needs === "settling") return [step, " got no clear answer. Settle it, and the run can go on."];
  if (needs === "outputs")
    return [
      step,
      " took effect, but its reply was lost. Look up its ",
      listed(outputs ?? []),
      " at the provider, since the run needs that to go on.",
    ];
  if (approval?.status === "approved") return [step, " was approved by ", by, ". Resume the run to send it."];
  if (approval?.status === "denied")
    return [step, " was denied by ", by, ". Resuming tells the run so; cancelling ends it here."];
  if (approval?.status === "expired") return [step, " waited for an approval that has expired. Resuming asks again."];
  if (call?.outcome === "succeeded") return [step, " is settled as succeeded. Resuming goes on after it."];
  if (call?.outcome === "failed") return [step, " had no effect. Resuming sends it again."];
  return `${capital(error ?? "the run has stopped")}. Resuming repeats no step that has taken effect.`;
}

/**
 * What a person can do about a run. Its buttons keep their places whatever becomes of it.
 * @param {RunDetail} first @param {Actor} actor
 */
export function runPanel(first, actor) {
  let run = first;
  let askedFor = "";
  const id = encodeURIComponent(run.run_id);
  const state = live((/** @type {RunDetail} */ r) => h("p", { role: "status" }, standing(r)));
  const awaited = live((/** @type {RunDetail} */ { needs, awaited: [first] }) => {
    const { approval, call } = first ?? {};
    const link =
      needs === "approval" && approval
        ? recordLink(approval.id, "Review the request")
        : needs === "settling" && call
          ? recordLink(call.call_id, "Settle the step")
          : null;
    link?.classList.add("button", "primary");
    return link;
  });
  const [outputs, confirmation, errors] = [h("div", { class: "actions" }), h("div", { class: "actions" }), h("div")];
  const resume = h("button", { class: "button primary", name: "resume" }, "Resume");
  const cancel = button("cancel", "Cancel the run", askToCancel, "danger");
  const controls = h(
    "fieldset",
    { class: "stack tight" },
    outputs,
    h("div", { class: "actions" }, resume, cancel, awaited.node),
    confirmation,
  );
  const node = h("form", { class: "foot run-panel" }, state.node, actor.may_settle && controls, errors);
  // A running run's steps change by the second, and whoever cancels it means whichever is in flight.
  const seen = () => ({ if_state: run.state, if_steps: run.state === "running" ? 0 : run.steps.length });

  function askToCancel() {
    const body = seen();
    fill(
      confirmation,
      button(
        "confirm",
        "Yes, cancel it",
        async () => {
          await answer(controls, errors, `runs/${id}/cancel`, body);
          fill(confirmation);
        },
        "danger",
      ),
      button("keep", "Keep it", () => {
        fill(confirmation);
        cancel.focus();
      }),
      h(
        "span",
        { class: "muted" },
        "It can never be resumed, and nothing is undone",
        run.applied_steps.length > 0 && [": ", listed(run.applied_steps), " took effect"],
        ".",
      ),
    );
  }
  node.addEventListener("submit", async (event) => {
    event.preventDefault();
    const sent = await answer(controls, errors, `send/resume/${id}`, {
      ...seen(),
      outputs: Object.fromEntries(new FormData(node)),
    });
    if (sent) fill(errors, sentNotice(sent));
  });

  /** @param {RunDetail} now */
  function show(now) {
    run = now;
    state.show(run);
    awaited.show(run);
    resume.disabled = !run.sendable || (run.needs !== "resuming" && run.needs !== "outputs");
    cancel.disabled = !run.needs && run.state !== "running";
    const lacking = run.needs === "outputs" ? (run.outputs ?? []) : [];
    const asking = JSON.stringify([run.steps.length, lacking]);
    if (asking === askedFor) return; // what has been typed stays
    askedFor = asking;
    fill(
      outputs,
      lacking.map((name) =>
        h(
          "label",
          { class: "field" },
          h("code", {}, name),
          h("input", { name, required: true, autocomplete: "off", spellcheck: "false", placeholder: "Text or JSON" }),
        ),
      ),
    );
  }
  show(run);
  return { node, show };
}
