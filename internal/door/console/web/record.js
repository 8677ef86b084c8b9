// How a request, its reply and its history are shown, on a card or on a page.
import { linkTo } from "./api.js";
import { h, hasHidden } from "./dom.js";
import { when } from "./format.js";
import { requestLine, statePill, tenantTag } from "./parts.js";

/** @param {[string, string][]} fields */
const pairs = (fields) =>
  h(
    "dl",
    { class: "pairs" },
    fields.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

/** Percent-encoding hides what a value says. @param {string} title @param {[string, string][]} fields */
const decoded = (title, fields) => fields.length > 0 && [h("h4", {}, title), pairs(fields)];

/** The whole request: nothing is folded or scrolled out of sight. @param {ExactRequest} request */
export function exactRequest({ method, url, headers, body }) {
  const lines = Object.entries(headers ?? {});
  const isForm = lines.some(([name, value]) => /^content-type$/i.test(name) && /x-www-form-urlencoded/i.test(value));
  const query = [...new URLSearchParams(/\?(.*)/s.exec(url)?.[1])];
  const form = isForm ? [...new URLSearchParams(body)] : [];
  return [
    [url, body, ...lines.flat(), ...query.flat(), ...form.flat()].some(hasHidden) &&
      h(
        "div",
        { class: "notice warn" },
        "This request holds characters that are invisible or that reorder text. Each is shown by its code point.",
      ),
    h(
      "div",
      { class: "exact" },
      requestLine(method, url),
      lines.length > 0 && pairs(lines),
      body && h("pre", {}, body),
      decoded("The query, decoded", query),
      decoded("The form, decoded", form),
    ),
  ];
}

/** @param {Reply} reply */
export const exactReply = ({ status, body, cut }) =>
  h(
    "div",
    { class: "exact reply" },
    h("span", { class: "request-line" }, h("b", {}, status || "As it was settled"), cut && " · only its start is kept"),
    body && h("pre", {}, body),
  );

/** @type {Record<string, string>} */
const sections = { call: "calls", run: "runs", apr: "approvals" };

/** A link to the page of a call, a run or an approval. @param {string} id @param {Child} [label] */
export const recordLink = (id, label = h("code", {}, id)) =>
  h("a", { href: linkTo(sections[id.split("_")[0]], id) }, label);

/** @param {string} kind @param {string} id @param {string} tool @param {string} state @param {string} at */
export const cardTitle = (kind, id, tool, state, at) =>
  h(
    "div",
    { class: "title" },
    h("span", { class: "kind" }, kind),
    h("h3", {}, recordLink(id, tool)),
    statePill(state),
    h("span", { class: "muted end" }, when(at)),
  );

/** Says who asked, and for whom. @param {{requested_by?: string, tenant?: string}} record @param {...Child} more */
export const askedBy = ({ requested_by: by, tenant }, ...more) =>
  h(
    "p",
    { class: "asked muted" },
    [(by || tenant) && ["Asked", by && [" by ", h("strong", {}, by)], tenant && [" for ", tenantTag(tenant)]], ...more]
      .filter(Boolean)
      .map((part) => h("span", {}, part)),
  );

/** @type {Record<string, string>} */
const became = {
  succeeded: "already succeeded",
  unknown: "may have taken effect",
  failed: "failed",
  running: "is under way",
  pending: "waits for approval",
  approved: "is approved and not yet sent",
  denied: "was denied",
  expired: "expired unsent",
  used: "was approved and sent",
  paused: "is paused",
  interrupted: "was interrupted",
  cancelled: "was cancelled",
};

/** What like it has happened lately. @param {Like[] | null} like */
export function likeNotice(like) {
  if (!like?.length) return null;
  const mayRepeat = like.some((l) => !["failed", "expired"].includes(l.state));
  return h(
    "ul",
    { class: `like notice ${mayRepeat ? "warn" : "plain"}` },
    like.map((l) =>
      h(
        "li",
        {},
        h(
          "strong",
          {},
          recordLink(l.id, l.differences ? "A similar request" : "The same request"),
          " ",
          became[l.state] ?? l.state,
        ),
        " (",
        l.requested_by && `${l.requested_by}, `,
        when(l.at),
        ").",
        l.differences && [" Here ", l.differences, "."],
      ),
    ),
  );
}

/** How a call that a person set going has ended. @param {Sent} sent */
export function sentNotice({ outcome, error, category, call_id: call, run_id: run }) {
  const id = run || call;
  const link = id && [" ", recordLink(id, run ? "See the run" : "See the call")];
  if (outcome === "succeeded") {
    return h(
      "div",
      { class: "notice good" },
      h("strong", {}, run ? "The run has succeeded." : "It was sent, and succeeded."),
      " The result waits for its caller.",
      link,
    );
  }
  const waits = run && (category === "approval_required" || category === "validation");
  const lead =
    outcome === "unknown"
      ? "There is no clear answer, so it may have taken effect"
      : run
        ? "The run has stopped"
        : call
          ? "It was sent, and failed"
          : "It was not sent";
  return h(
    "div",
    { class: `notice ${outcome === "unknown" || waits ? "warn" : "bad"}` },
    h("strong", {}, lead),
    `: ${error}.`,
    link,
  );
}
