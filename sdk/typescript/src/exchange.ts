// One operation, over as many tries as it takes. internal/client has the same rules in Go.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { ErrandError, unsent } from "./error.js";
import {
  ACKNOWLEDGE,
  type Frame,
  isCall,
  type Lost,
  type Operation,
  type Output,
  sends,
  type Transport,
  type Watch,
} from "./operation.js";
import { chooseTransport } from "./transport.js";
import type { CallOptions, ClientOptions, Failure } from "./types.js";

// What cannot be sent is tried for this long, and a call that may have arrived for longer.
const BRIEF_RETRIES_MS = 2_000;
const LONG_RETRIES_MS = 20_000;
const HEARTBEAT_MS = 3_000;
// An acknowledgement outlives a cancellation by this long.
const LAST_WORD_MS = 1_000;

export async function run(client: ClientOptions, operation: Operation, options: CallOptions): Promise<Output> {
  if (options.signal?.aborted) throw unsent("cancelled", "cancelled before it began", options.signal.reason);
  const transport = chooseTransport(client, operation);
  if (isCall(operation.route)) operation.fields.request_id = randomUUID();
  const [watch, unwatch] = watching(options);
  try {
    const { result, error, acknowledge } = await exchange(transport, operation, watch);
    // It is awaited, or the caller's next same call could be taken for this one.
    if (acknowledge) await acknowledged(transport, acknowledge, watch.signal);
    if (result) return result;
    // The outcome is left out only where no call was made.
    throw new ErrandError(
      { outcome: "failed", ...error } as Failure,
      watch.signal?.aborted ? { cause: watch.signal.reason } : undefined,
    );
  } finally {
    unwatch?.();
  }
}

/** Joins the two ways to cancel: the signal, and a callback that throws. */
function watching({ signal, onRetry, onWait }: CallOptions): [Watch, (() => void)?] {
  if (!onRetry && !onWait) return [{ signal }];
  const controller = new AbortController();
  const abort = (): void => {
    controller.abort(signal?.reason);
  };
  signal?.addEventListener("abort", abort);
  const onEvent: Watch["onEvent"] = ({ type, ...event }) => {
    try {
      (type === "retry" ? onRetry : onWait)?.({ event: type, ...event });
    } catch (cause) {
      controller.abort(cause);
    }
  };
  return [{ signal: controller.signal, onEvent }, () => signal?.removeEventListener("abort", abort)];
}

/** It reports no failure: the next same call then gets the answer again, which is the safe side. */
async function acknowledged(transport: Transport, id: string, signal: AbortSignal | undefined): Promise<void> {
  const late = new AbortController();
  const hurry = (): void => {
    setTimeout(() => {
      late.abort();
    }, LAST_WORD_MS).unref();
  };
  if (signal?.aborted) hurry();
  signal?.addEventListener("abort", hurry);
  await exchange(transport, { route: ACKNOWLEDGE, fields: { id } }, { signal: late.signal });
  signal?.removeEventListener("abort", hurry);
}

/** A call whose answer is lost goes again under its request id, by which the journal repeats no write. */
async function exchange(transport: Transport, operation: Operation, watch: Watch): Promise<Frame> {
  const { route } = operation;
  const send = transport(operation, watch);
  const repeatable = isCall(route) || route === ACKNOWLEDGE || route.startsWith("GET");
  let doubted: Failure | undefined;
  let until = route === ACKNOWLEDGE ? performance.now() + LONG_RETRIES_MS : 0;
  for (let n = 0; ; n++) {
    const began = performance.now();
    let end = await send(doubted !== undefined);
    if (!("lost" in end)) {
      if (!doubted || !end.error) return end;
      if (speaksForAll(end.error)) return { ...end, error: withCause(end.error, doubted) };
      end = { lost: { outcome: "failed", ...end.error }, doubt: false, final: !end.error.retryable };
    }
    const now = performance.now();
    if (end.doubt && !repeatable) {
      return {
        error: {
          ...end.lost,
          outcome: "unknown",
          suggested_action: "it may have been done; look before you try again",
        },
      };
    } else if (end.doubt && sends(route) && (!doubted || now - began > HEARTBEAT_MS)) {
      // A call that waits for days may lose many connections.
      [doubted, until, n] = [end.lost, now + LONG_RETRIES_MS, 0];
    }
    until ||= now + BRIEF_RETRIES_MS;
    const delay = Math.min(25 * 2 ** n, 500);
    if (end.final || now + delay > until || !(await sleep(delay, true, { signal: watch.signal }).catch(() => false))) {
      return { error: giveUp(end, doubted !== undefined, watch.signal?.aborted ?? false) };
    }
  }
}

/** An error is also true of the earlier tries if this one got as far as the journal. */
function speaksForAll(error: NonNullable<Frame["error"]>): boolean {
  return (
    (error.outcome ?? "failed") !== "failed" ||
    Boolean(error.call_id ?? error.run_id ?? error.approval_id ?? error.earlier)
  );
}

/** A write that the child's death left unknown is reported with that death, which the journal knows nothing of. */
function withCause(error: NonNullable<Frame["error"]>, cause: Failure): NonNullable<Frame["error"]> {
  const byDeath = cause.category === "subprocess" && error.category === "outcome_unknown";
  return byDeath ? { ...error, error: cause.error, category: cause.category } : error;
}

function giveUp({ lost }: Lost, doubt: boolean, cancelled: boolean): Failure {
  const error: Failure = cancelled
    ? { error: "interrupted", category: "cancelled", retryable: false, outcome: lost.outcome }
    : lost;
  if (!doubt || error.outcome === "succeeded") return error;
  return {
    ...error,
    error: `${error.error}; the call may have been made`,
    outcome: "unknown",
    retryable: false,
    suggested_action:
      "`errand calls list` tells how a write ended. Making the same call again, without `again`, " +
      "does not repeat it: it gets the result, or is refused",
    actions: [{ do: "retry" }],
  };
}
