import { h } from "./dom.js";
import { capital, duration } from "./format.js";

// A longer silence between two requests, as when a call is run again, is named and not drawn.
export const longestGapMS = 5000;

/**
 * @param {Attempt} request @param {boolean} inFlight @returns {[string, string]} why it ended as it did, and its tone
 */
function ending(request, inFlight) {
  if (!request.finished)
    return inFlight ? ["Waiting for the answer", "info"] : ["No answer was recorded: the process ended", "warn"];
  if (!request.sent) return [`Never sent: ${request.error ?? "no connection"}`, "bad"];
  if (request.error) return [capital(request.error), request.status ? "bad" : "warn"];
  return request.status >= 300 ? [`${request.status}, a redirect`, "info"] : [`Answered ${request.status}`, "good"];
}

/** @param {Attempt} request @param {string} outcome the call's, if no attempt followed the wait */
function whyWait({ status, wait_asked: asked, outcome: recorded }, outcome) {
  const after = status ? `after the ${status}` : "after getting no answer";
  const why = asked ? `As long as the provider asked (Retry-After), ${after}` : `Backed off ${after}`;
  if (!outcome || outcome === "running") return why;
  return recorded
    ? `${why}; the call ended before another attempt`
    : `${why}; its process ended at some time in this wait`;
}

/** @param {Attempt[]} requests @param {string} outcome */
function stepsOf(requests, outcome) {
  const running = outcome === "running";
  /** @type {TimelineRow[]} */
  const steps = [];
  let origin = Date.parse(requests[0].timestamp) - (requests[0].queued_ms ?? 0);
  let end = 0;
  /** @param {string} name @param {string} reason @param {string} tone @param {number} start @param {number} ms */
  function add(name, reason, tone, start, ms, took = duration(ms)) {
    steps.push({ name, reason, tone, start, ms, took });
    end = start + ms;
  }
  requests.forEach((request, i) => {
    const last = i === requests.length - 1;
    const queued = request.queued_ms ?? 0;
    const gap = Date.parse(request.timestamp) - queued - origin - end;
    if (gap > longestGapMS) {
      add("Later", `Taken up again after ${duration(gap)}`, "gap", end, 0, "");
      origin += gap;
    }
    const start = Date.parse(request.timestamp) - origin;
    if (queued > 0)
      add("Queued", "Waited for its turn under a shared pause or rate limit", "queue", start - queued, queued);
    const [reason, tone] = ending(request, running && last);
    const redirect = request.kind === "redirect";
    add(
      redirect ? "Redirect" : `Attempt ${request.attempt}`,
      redirect ? `${reason}, from ${request.host}${request.path}` : reason,
      tone,
      start,
      request.duration_ms,
      request.finished ? undefined : "",
    );
    if (request.wait_ms) add("Wait", whyWait(request, last ? outcome : ""), "wait", end, request.wait_ms);
  });
  return steps;
}

/** Draws a call's attempts and waits on one scale. @param {Attempt[]} requests oldest first @param {string} outcome */
export const waterfall = (requests, outcome) => timeline(stepsOf(requests, outcome));

/** @param {TimelineRow[]} steps */
export function timeline(steps) {
  const total = Math.max(1, ...steps.map((s) => s.start + s.ms));
  /** @param {TimelineRow} step */
  function row(step) {
    const bar = h("span", { class: `bar ${step.tone}` });
    bar.style.setProperty("--start", `${(100 * Math.max(step.start, 0)) / total}%`);
    bar.style.setProperty("--length", `${(100 * step.ms) / total}%`);
    return h(
      "li",
      { class: `step-${step.tone}` },
      h("div", { class: "what" }, h("strong", {}, step.name), h("span", { class: "muted" }, step.reason)),
      h("div", { class: "track", "aria-hidden": "true" }, step.tone !== "gap" && bar),
      h("span", { class: "took" }, step.took),
    );
  }
  return h(
    "div",
    { class: "card waterfall" },
    h(
      "div",
      { class: "scale", "aria-hidden": "true" },
      h(
        "div",
        {},
        [0, total / 2, total].map((ms) => h("span", {}, ms ? duration(ms) : "0")),
      ),
    ),
    h("ol", {}, steps.map(row)),
  );
}
