import { api, linkTo, linkWith } from "../api.js";
import { fill, h, live } from "../dom.js";
import { capital, count, number, prose } from "../format.js";
import { empty, heading, pill, requestLine, tenantTag } from "../parts.js";
import { askedBy, cardTitle, exactReply, exactRequest, likeNotice, recordLink } from "../record.js";
import { runPanel } from "../resume.js";
import { settlePanel } from "../settle.js";
import { approvalCard } from "./approval.js";

// A longer request is answered on a page of its own.
const longestInline = 4096;

// Time alone changes some cards, as when an approval expires.
const rereadMS = 15_000;

/** A card that is only listed or not. @param {HTMLElement} node @returns {Card} */
function plainCard(node) {
  let open = true;
  return {
    node,
    isOpen: () => open,
    async refresh(listed = true) {
      open = listed;
      node.classList.toggle("passed", !listed);
    },
  };
}

/** @param {Waiting} waiting @param {string} status */
const longApprovalCard = (waiting, status) =>
  plainCard(
    h(
      "article",
      { class: "card padded stack tight" },
      cardTitle("Approval", waiting.id, waiting.tool, status, waiting.requested_at),
      askedBy(waiting, h("code", {}, waiting.id)),
      h("p", {}, capital(waiting.message)),
      h(
        "div",
        {},
        h(
          "a",
          { class: "button", href: linkTo("approvals", waiting.id) },
          `Review the request (${number(Math.ceil(waiting.bytes / 1024))} KiB)`,
        ),
      ),
    ),
  );

/** @param {BrokenConnection} connection */
const connectionCard = ({ name, tenant, problem }) =>
  plainCard(
    h(
      "article",
      { class: "card connection" },
      h(
        "div",
        { class: "padded stack tight" },
        h(
          "div",
          { class: "title" },
          h("span", { class: "kind" }, "Connection"),
          h("h3", {}, name),
          tenantTag(tenant),
          pill("Broken", "bad"),
        ),
        h("p", {}, prose(capital(problem ?? "the provider has refused it for good")), "."),
      ),
      h(
        "div",
        { class: "foot" },
        h(
          "div",
          { class: "actions advice" },
          h("p", { class: "muted" }, "Its calls fail until the account is connected again."),
          h(
            "a",
            { class: "button", href: linkWith("tenants", new URLSearchParams(), { tenant: tenant ?? "" }) },
            "See the connection",
          ),
        ),
      ),
    ),
  );

/** @param {string} id @param {Actor} actor @returns {Card} */
function unknownCard(id, actor) {
  const head = live((/** @type {CallDetail & {write: Write}} */ { write, call, like }) =>
    h(
      "div",
      { class: "stack tight" },
      cardTitle("Write", id, write.tool, write.outcome, write.started_at),
      askedBy(
        write,
        write.run_id && recordLink(write.run_id, "its run"),
        call?.approval_id && recordLink(call.approval_id, "its approval"),
        h("code", {}, id),
      ),
      h("p", {}, capital(write.error ?? "")),
      likeNotice(like),
    ),
  );
  const request = h("div", { class: "stack tight" });
  const node = h(
    "article",
    { class: "card unknown", id, hidden: true },
    h("div", { class: "padded stack" }, head.node, request),
  );
  /** @type {ReturnType<typeof settlePanel> | undefined} */
  let panel;
  /** @type {(CallDetail & {write: Write}) | undefined} */
  let first;
  async function refresh() {
    /** @type {CallDetail & {write: Write}} */
    const detail = await api(`calls/${encodeURIComponent(id)}?card=1`);
    const { write, request: exact, reply, kept_note: note } = detail;
    if (!first) {
      first = detail;
      fill(
        request,
        exact && exact.body.length <= longestInline
          ? exactRequest(exact)
          : h("p", {}, requestLine(write.method, write.url), exact && [" ", recordLink(id, "See its body")]),
        note && h("p", { class: "muted" }, `${capital(note)}.`),
        reply && reply.body.length <= longestInline && exactReply(reply),
      );
    }
    // Settling erases its error and its likes, which would move the cards below.
    head.show({
      ...detail,
      like: detail.like ?? first.like,
      write: { ...write, error: write.error ?? first.write.error },
    });
    if (!panel) node.append((panel = settlePanel(detail, actor)).node);
    await panel.show(write);
    node.hidden = false;
  }
  return { node, refresh, isOpen: () => panel?.isOpen() !== false, run: () => first?.write.run_id };
}

/** @param {string} id @param {Actor} actor @returns {Card} */
function runCard(id, actor) {
  const head = live((/** @type {RunDetail} */ run) =>
    h(
      "div",
      { class: "padded stack tight" },
      cardTitle("Run", id, run.tool, run.state, run.updated_at),
      askedBy(
        run,
        ...run.awaited.map(({ approval, call }) =>
          approval ? recordLink(approval.id, "its approval") : call && recordLink(call.call_id, "its call"),
        ),
        h("code", {}, id),
      ),
      run.applied_steps.length > 0 &&
        h("p", {}, "Already in effect: ", h("code", {}, run.applied_steps.join(", ")), "."),
    ),
  );
  const node = h("article", { class: "card run", id, hidden: true }, head.node);
  /** @type {ReturnType<typeof runPanel> | undefined} */
  let panel;
  let open = true;
  async function refresh() {
    /** @type {RunDetail} */
    const run = await api(`runs/${encodeURIComponent(id)}`);
    open = Boolean(run.needs) || run.state === "running";
    head.show(run);
    if (!panel) node.append((panel = runPanel(run, actor)).node);
    panel.show(run);
    node.hidden = false;
  }
  return { node, refresh, isOpen: () => open };
}

/** What the inbox lists: each with its id, something that changes when it does, and how to make its card.
 * @param {Inbox} inbox @param {Status} status @returns {[string, unknown, () => Card][]} */
function entriesOf({ approvals, unknowns, runs, connections, approved }, status) {
  /** @param {string} state @returns {(a: Waiting) => [string, unknown, () => Card]} */
  const approval = (state) => (a) => [
    a.id,
    state,
    () => (a.bytes > longestInline ? longApprovalCard(a, state) : approvalCard(a.id, status)),
  ];
  /** @type {[string, unknown, () => Card][]} */
  const entries = approvals.first.map(approval("pending"));
  for (const w of unknowns.first) entries.push([w.call_id, w.attempts, () => unknownCard(w.call_id, status.actor)]);
  for (const r of runs.first) entries.push([r.run_id, r.updated_at, () => runCard(r.run_id, status.actor)]);
  for (const c of connections.first)
    entries.push([JSON.stringify([c.tenant, c.name]), c.problem, () => connectionCard(c)]);
  return [...entries, ...approved.first.map(approval("approved"))];
}

/** @param {Inbox} inbox */
const tally = ({ approvals, unknowns, runs, connections }) =>
  h(
    "div",
    { class: "tally" },
    /** @type {[number, string][]} */ ([
      [approvals.count, "approval"],
      [unknowns.count, "unknown write"],
      [runs.count, "stopped run"],
      [connections.count, "broken connection"],
    ]).map(([n, name]) =>
      h("div", { class: n ? "card" : "card muted" }, h("strong", {}, number(n)), " ", n === 1 ? name : `${name}s`),
    ),
  );

/**
 * Cards are only ever added, at the end, and one that has been answered stays. Otherwise
 * another request could slide under the pointer just as it clicks.
 * @param {Route} route @returns {Page}
 */
export function needsPage({ status }) {
  /** @type {Map<string, Card>} */
  const cards = new Map();
  const [counts, list, more] = [live(tally), h("div", { class: "stack inbox" }), h("p", { class: "muted" })];
  const none = empty(
    "Nothing needs you",
    "A request comes here when a rule asks for approval, a write when it got no clear answer, " +
      "a run when it has stopped half-way, and a connection when it breaks.",
  );
  let listed = "";
  let readAt = 0;
  return {
    title: "Needs you",
    node: h(
      "div",
      { class: "stack" },
      heading("Needs you", "What stays as it is until a person acts. New cards come at the end."),
      counts.node,
      list,
      more,
      none,
    ),
    async refresh() {
      /** @type {Inbox} */
      const inbox = await api("needs-you");
      const entries = entriesOf(inbox, status);
      const ids = new Set(entries.map(([id]) => id));
      const listing = JSON.stringify(entries.map(([id, version]) => [id, version]));
      const due = listing !== listed || Date.now() - readAt > rereadMS;
      // A settled step's card goes on with its run.
      const shownRuns = new Set([...cards.values()].map((card) => card.run?.()));
      const added = entries.filter(([id]) => !cards.has(id) && !shownRuns.has(id));
      for (const [id, , make] of added) {
        const card = make();
        cards.set(id, card);
        list.append(card.node);
      }
      await Promise.all(
        [...cards].map(([id, card]) => {
          const mayChange = ids.has(id) || card.isOpen() || card.run?.();
          return mayChange && (due || (card.isOpen() && !ids.has(id))) && card.refresh(ids.has(id));
        }),
      );
      if (due) [listed, readAt] = [listing, Date.now()];
      const behind = Object.values(inbox).reduce((sum, queue) => sum + queue.count - queue.first.length, 0);
      counts.show(inbox);
      fill(more, behind > 0 && `${count(behind, "more waits", "more wait")} behind these.`);
      none.hidden = cards.size > 0;
    },
  };
}
