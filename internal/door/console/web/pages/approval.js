import { api } from "../api.js";
import { fill, h, live } from "../dom.js";
import { capital, when } from "../format.js";
import { answer, backLink, button, heading } from "../parts.js";
import { askedBy, cardTitle, exactRequest, likeNotice, recordLink, sentNotice } from "../record.js";

/** @param {Approval} a @returns {Child} */
function standing(a) {
  const by = a.decided_at && [
    " by ",
    h("strong", {}, a.decided_by),
    " ",
    when(a.decided_at),
    a.note ? [": “", a.note, "”. "] : ". ",
  ];
  switch (a.status) {
    case "pending":
      return [
        a.sendable
          ? "Either way it runs once. “Approve only” leaves the sending to its caller."
          : "Approving lets it run once, when its caller makes it again.",
        " Unanswered, it expires ",
        when(a.expires_at),
        ".",
      ];
    case "approved":
      return ["Approved", by, "It has not been sent yet, and expires ", when(a.expires_at), "."];
    case "used":
      return [
        "Approved",
        by,
        "It has been used: ",
        a.run_id ? recordLink(a.run_id, "see the run") : recordLink(a.call_id ?? "", "see the call"),
        ".",
      ];
    case "denied":
      return ["Denied", by, "Nothing was sent."];
  }
  return [by && ["Approved", by], "It expired ", when(a.expires_at), ", and nothing was sent."];
}

/**
 * One approval, which follows its status and keeps what has been typed. Each button answers one status, and stays
 * where it is when that has passed: a late click is then told so, and never lands on another button.
 * @param {string} id @param {Status} status @returns {Card}
 */
export function approvalCard(id, { actor, project }) {
  const name = encodeURIComponent(id);
  const head = live((/** @type {Approval} */ a) =>
    h(
      "div",
      { class: "stack tight" },
      cardTitle("Approval", a.id, a.tool, a.status, a.requested_at),
      askedBy(
        a,
        ["rule ", h("code", {}, a.policy_id)],
        a.run_id && recordLink(a.run_id, "its run"),
        !project && h("code", {}, a.project),
        h("code", {}, a.id),
      ),
      h("p", {}, capital(a.message)),
      likeNotice(a.like),
      a.kept_note && h("p", { class: "notice warn" }, `Only part of it can be shown: ${a.kept_note}.`),
      a.webhook && a.webhook !== "sent" && h("p", { class: "muted" }, `The webhook ${a.webhook}.`),
    ),
  );
  const state = live((/** @type {Approval} */ a) => h("p", { class: "muted", role: "status" }, standing(a)));
  const [request, result, errors] = [h("div", { class: "stack tight" }), h("div", { role: "status" }), h("div")];
  const note = h("input", {
    type: "text",
    placeholder: "Note (optional)",
    title: "A denied caller is told it",
    "aria-label": "Note",
    autocomplete: "off",
  });

  let shown = "";
  let answers = 0;
  /** @param {string} path @param {object} body */
  async function post(path, body) {
    const reply = await answer(controls, errors, path, body);
    answers++;
    if (reply) note.value = "";
    if (reply?.outcome) fill(result, sentNotice(reply));
    await refresh();
  }
  /** @param {string} path @param {string} seen */
  const give = (path, seen) => () => post(path, { note: note.value, if_status: seen });
  const send = button("send", "Approve and send", give(`send/approve/${name}`, "pending"), "primary");
  const sendNow = button("send-now", "Send it now", () => post(`send/resume/${name}`, {}), "primary");
  const ifPending = h(
    "div",
    { class: "actions", hidden: true },
    note,
    button("deny", "Deny", give(`approvals/${name}/deny`, "pending"), "danger"),
    button("approve", "Approve only", give(`approvals/${name}/approve`, "pending")),
    send,
  );
  const ifApproved = h(
    "div",
    { class: "actions", hidden: true },
    sendNow,
    button("take-back", "Take it back", give(`approvals/${name}/deny`, "approved"), "danger"),
  );
  const controls = h("fieldset", { class: "stack tight" }, ifPending, state.node, ifApproved);
  const node = h(
    "article",
    { class: "card approval", id, hidden: true },
    h("div", { class: "padded stack" }, head.node, request),
    h(
      "div",
      { class: "foot" },
      controls,
      !actor.may_approve && h("p", { class: "muted" }, "Your role cannot answer approvals."),
      result,
      errors,
    ),
  );

  async function refresh() {
    const before = answers;
    /** @type {Approval & {request: ExactRequest | null}} */
    const { request: exact, ...a } = await api(`approvals/${name}${shown ? "?request=no" : ""}`);
    if (before !== answers) return;
    if (exact) fill(request, exactRequest(exact));
    shown = a.status;
    head.show(a);
    state.show(a);
    for (const [row, status] of /** @type {const} */ ([
      [ifPending, "pending"],
      [ifApproved, "approved"],
    ])) {
      row.hidden &&= shown !== status || !actor.may_approve;
      row.classList.toggle("passed", shown !== status);
    }
    send.hidden = sendNow.hidden = !a.sendable;
    node.hidden = false;
  }
  return { node, refresh, isOpen: () => shown === "pending" || shown === "approved" };
}

/** @param {Route} route @returns {Page} */
export function approvalPage({ id, status }) {
  const card = approvalCard(id, status);
  return {
    title: "Approval",
    node: h(
      "div",
      { class: "stack" },
      backLink("#/needs-you", "Needs you"),
      heading("Approval", "The request as it will be sent, with its credentials masked."),
      card.node,
    ),
    refresh: card.refresh,
  };
}
