import { advice } from "../advice.js";
import { api } from "../api.js";
import { h, live } from "../dom.js";
import { capital, clock, duration, words } from "../format.js";
import { backLink, facts, heading, requestLine, statePill } from "../parts.js";
import { exactReply, exactRequest, likeNotice, recordLink } from "../record.js";
import { settlePanel } from "../settle.js";
import { waterfall } from "../waterfall.js";
import { callTable } from "./calls.js";

/** @param {Call | null} call @param {Write | null} write */
const factsOf = (call, write) =>
  facts([
    ["Started", clock(call?.started_at ?? write?.started_at ?? "")],
    ["Took", call && call.outcome !== "running" && call.attempts > 0 && duration(call.duration_ms)],
    ["Attempts", call?.attempts || "None"],
    ["Cause", call && call.outcome !== "succeeded" && words(call.category)],
    ["Asked by", (call ?? write)?.requested_by],
    ["Tenant", (call ?? write)?.tenant],
    [
      "Settled by",
      write?.settled_by &&
        (write.settled_by === "confirm" ? "Its confirm read" : (write.settled_by_name ?? "A person")),
    ],
    ["Rule", call?.policy_id],
    ["Approval", call?.approval_id && recordLink(call.approval_id)],
    ["Run", call?.run_id && recordLink(call.run_id)],
    ["Call id", h("code", {}, (call ?? write)?.call_id)],
    ["Idempotency key", write?.idempotency_key && h("code", {}, write.idempotency_key)],
    ["Caller’s key", write?.key && !write.run_id && h("code", {}, write.key)],
    ["Batch", write?.batch_id && h("code", {}, write.batch_id)],
    [call?.kind === "unsent" ? "Held back by" : "Made for", call?.parent_id && recordLink(call.parent_id)],
  ]);

/** @param {CallDetail} detail */
function summary({ call, write, error, like }) {
  const outcome = (call ?? write)?.outcome ?? "";
  const line = call?.host
    ? requestLine(call.method, call.host + call.path)
    : write
      ? requestLine(write.method, write.url)
      : "No request was made.";
  return [
    heading([(call ?? write)?.tool, " ", statePill(outcome)], line),
    h(
      "div",
      { class: "card padded stack" },
      error &&
        outcome !== "succeeded" &&
        h("p", { class: `notice final-error ${outcome === "failed" ? "bad" : "warn"}` }, capital(error)),
      call && outcome === "failed" && !write?.settled_by && advice(call),
      likeNotice(like),
      factsOf(call, write),
    ),
  ];
}

/** @param {CallDetail} detail */
function exchange({ request, reply, kept_note: note, call }) {
  const absent = h(
    "p",
    { class: "muted" },
    note
      ? `${capital(note)}.`
      : "It is not kept. By default a request is kept only if its call goes wrong, or until its write is done.",
  );
  return h(
    "div",
    { class: "exchange" },
    h(
      "section",
      { class: "card padded stack tight" },
      h("h2", {}, call?.sent === false ? "Request, which was not sent" : "Request"),
      request && exactRequest(request),
      (!request || note) && absent,
    ),
    reply && h("section", { class: "card padded stack tight" }, h("h2", {}, "Reply"), exactReply(reply)),
  );
}

/** @param {Attempt} request @param {string} name @param {string} [body] */
const bodyOf = (request, name, body) =>
  body &&
  h(
    "details",
    { class: "card" },
    h("summary", { "data-key": `${request.id} ${name}` }, `Attempt ${request.attempt}: ${name}`),
    h("pre", {}, body),
  );

/** @param {CallDetail} detail */
function history({ call, requests, supporting }) {
  const bodies = requests
    .flatMap((r) => [bodyOf(r, "request", r.request_body), bodyOf(r, "reply", r.response_body)])
    .filter(Boolean);
  return [
    call &&
      requests.length > 0 && [
        h("h2", {}, requests[0].attempt > 1 ? "Its latest attempts and waits" : "Attempts and waits"),
        waterfall(requests, call.outcome),
      ],
    supporting.length > 0 && [h("h2", {}, "Calls made for it"), callTable(supporting)],
    bodies.length > 0 && [h("h2", {}, "Bodies"), bodies],
  ];
}

/** @param {Route} route @returns {Page} */
export function callPage({ id, status }) {
  const parts = [live(summary), live(exchange), live(history)];
  const settle = h("div", { class: "card settle", hidden: true });
  /** @type {ReturnType<typeof settlePanel> | undefined} */
  let panel;
  return {
    title: "Call",
    node: h(
      "div",
      { class: "stack" },
      backLink("#/calls", "Calls"),
      parts[0].node,
      parts[1].node,
      settle,
      parts[2].node,
    ),
    async refresh() {
      /** @type {CallDetail} */
      const detail = await api(`calls/${id}`);
      const { write } = detail;
      for (const part of parts) part.show(detail);
      if (write?.outcome === "unknown" && !panel)
        settle.append((panel = settlePanel({ ...detail, write }, status.actor)).node);
      settle.hidden = !panel;
      if (write) await panel?.show(write);
    },
  };
}
