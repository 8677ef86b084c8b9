import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { capital } from "./format.js";
import { answer, button } from "./parts.js";
import { sentNotice } from "./record.js";
import { runPanel } from "./resume.js";

/** @param {Write} write @returns {Child} */
function settled(write) {
  const by =
    write.settled_by === "confirm"
      ? "Found at the provider, and settled as succeeded."
      : write.settled_by
        ? [
            `Settled as ${write.outcome}`,
            write.settled_by_name && [" by ", h("strong", {}, write.settled_by_name)],
            ".",
          ]
        : `It has ${write.outcome} after all.`;
  return [by, write.pending && !write.run_id && " The next same call gets its result, and is not sent."];
}

/**
 * What follows from each answer.
 * @param {Write} write @param {boolean} succeeded @param {HTMLElement} data @param {string[]} needed
 */
function consequence(write, succeeded, data, needed) {
  if (!succeeded) {
    return (
      (write.pending || write.run_id) &&
      h(
        "p",
        { class: "muted" },
        write.run_id ? "The run will send this step again." : "The same call will be sent as a new one.",
        " If the first did take effect, it then happens twice.",
      )
    );
  }
  const label = !write.run_id
    ? "The next same call is not sent, and gets this JSON as its result (optional)."
    : needed.length > 0
      ? [
          "The provider’s reply, as JSON. The run needs ",
          h("code", {}, needed.join(", ")),
          " from it, and will ask for that if it is not here.",
        ]
      : "The provider’s reply, as JSON (optional).";
  return (write.pending || write.run_id) && h("label", { class: "stack tight muted" }, h("span", {}, label), data);
}

/**
 * Finds out what became of an unknown write. Settling takes two steps, since a wrong "it had no effect" lets the write
 * happen twice.
 * Once it is settled its controls stay where they are, and its run, if it has one, can be resumed below them.
 * @param {CallDetail & {write: Write}} detail @param {Actor} actor
 */
export function settlePanel({ write: first, sendable }, actor) {
  let write = first;
  const id = encodeURIComponent(write.call_id);
  /** @type {string[]} */
  let needed = [];
  /** @type {ReturnType<typeof runPanel> | undefined} */
  let run;
  const [findings, next] = [
    h("div", { class: "stack tight findings", role: "status" }),
    h("div", { class: "stack tight" }),
  ];
  const [errors, state] = [h("div"), h("p", { class: "muted", role: "status", tabindex: "-1" })];
  const data = h("textarea", { name: "data", rows: "3", placeholder: '{"id": 7}', spellcheck: "false" });
  const [yes, no] = ["succeeded", "failed"].map((value) =>
    h("input", { type: "radio", name: "outcome", value, required: true }),
  );
  const controls = h(
    "fieldset",
    { class: "stack tight", "aria-label": "What became of the call" },
    h(
      "p",
      {},
      h("strong", {}, "Did it take effect? "),
      h(
        "span",
        { class: "muted" },
        write.run_id
          ? "Its run waits until you say."
          : write.pending
            ? "Until you say, the same call is not sent as a new one."
            : "No other call is held up by it.",
      ),
    ),
    h(
      "div",
      { class: "actions" },
      sendable && button("check", "Look for it at the provider", look),
      sendable && write.idempotency_key && write.pending && button("resend", "Send again under its key", resend),
      h("span", { class: "end" }),
      h("label", { class: "check" }, yes, "It took effect"),
      h("label", { class: "check" }, no, "It had no effect"),
    ),
    findings,
    next,
  );
  const form = h(
    "form",
    { class: "foot" },
    actor.may_settle ? controls : h("p", { class: "muted" }, "Your role cannot settle calls."),
    state,
    errors,
  );
  const node = h("div", {}, form);

  function choose() {
    fill(
      next,
      consequence(write, yes.checked, data, needed),
      h(
        "div",
        {},
        h("button", { class: "button primary", name: "settle" }, `Settle as ${yes.checked ? "succeeded" : "failed"}`),
      ),
    );
  }
  async function look() {
    /** @type {Checked | undefined} */
    const checked = await answer(controls, errors, `send/check/${id}`, {});
    if (checked?.outcome !== "unknown") return fill(findings);
    fill(
      findings,
      h(
        "p",
        { class: "notice info" },
        checked.read_with && ["Read with ", h("code", {}, checked.read_with), ". "],
        `${capital(checked.note ?? "")}.`,
      ),
      checked.candidates.map((text) =>
        h(
          "div",
          { class: "exact candidate" },
          h("pre", {}, text),
          button("pick", "This is it", () => {
            [yes.checked, data.value] = [true, text];
            choose();
            next.querySelector("button")?.focus();
          }),
        ),
      ),
    );
  }
  async function resend() {
    const sent = await answer(controls, errors, `send/resume/${id}`, {});
    if (sent) fill(errors, sentNotice(sent));
  }
  for (const choice of [yes, no]) choice.addEventListener("change", choose);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = {
      outcome: yes.checked ? "succeeded" : "failed",
      data: data.isConnected ? data.value : "",
      if_attempts: write.attempts,
    };
    const now = await answer(controls, errors, `calls/${id}/resolve`, body);
    if (!now) return;
    await show(now);
    state.focus({ preventScroll: true });
  });

  const isOpen = () => write.outcome === "unknown" || write.outcome === "running";
  /** @param {Write} now */
  async function show(now) {
    const resent = now.attempts !== write.attempts;
    if (isOpen()) write = now; // an older poll must not reopen it
    if (!isOpen()) {
      controls.inert = true;
      fill(state, settled(write));
    } else if (resent) {
      // whatever was found before says nothing of the new attempt
      form.reset();
      fill(next);
      fill(findings);
      fill(
        state,
        "It has been sent again since this was first shown. Check with the provider again before you settle it.",
      );
    }
    if (!write.run_id) return;
    /** @type {RunDetail} */
    const standing = await api(`runs/${encodeURIComponent(write.run_id)}`);
    needed = standing.outputs ?? [];
    if (!isOpen() && !run) node.append((run = runPanel(standing, actor)).node);
    run?.show(standing);
  }
  return { node, show, isOpen };
}
