// The journal's writes, approvals and runs. Fields keep the command's spelling.
import { ask, call, callOperation, named, resume, tenantOf } from "./calling.js";
import type { Cancellable, Check, ClientOptions, Outcome, Preview, Result, ResumeOptions } from "./types.js";

/** A write in the journal. */
export interface Call {
  call_id: string;
  outcome: Outcome | "running";
  tool: string;
  method: string;
  /** Without its query. */
  url: string;
  attempts: number;
  /** It still bears on the next same call: it is running, it is held, or its result was never delivered. */
  pending: boolean;
  started_at: string;
  finished_at?: string;
  tenant?: string;
  key?: string;
  run_id?: string;
  requested_by?: string;
  settled_by?: "confirm" | "user";
  error?: string;
  /** From `show`, for as long as they are kept: its result, and its request with credentials masked. */
  status_code?: number;
  data?: unknown;
  request?: Preview;
  suggested_action?: string;
}

export type ApprovalStatus = "pending" | "approved" | "denied" | "used" | "expired";

/** A request that was put to a person. */
export interface Approval {
  id: string;
  status: ApprovalStatus;
  tool: string;
  /** The rule that asked, and what it says. */
  policy_id: string;
  message: string;
  request: Preview;
  requested_at: string;
  expires_at: string;
  tenant?: string;
  requested_by?: string;
  decided_by?: string;
  decided_at?: string;
  note?: string;
  /** The call that used it, and the run that it holds up. */
  call_id?: string;
  run_id?: string;
}

export type RunState = "running" | "interrupted" | "paused" | "succeeded" | "failed" | "cancelled";

/** A run of a workflow or a script. */
export interface Run {
  run_id: string;
  tool: string;
  state: RunState;
  /** The same call leads to this run. */
  pending: boolean;
  started_at: string;
  updated_at: string;
  tenant?: string;
  key?: string;
  requested_by?: string;
  cancelled_by?: string;
  error?: string;
  suggested_action?: string;
  /** From `show` and `cancel`: its steps, those whose writes took effect, and what it needs to go on. */
  steps?: Step[];
  applied_steps?: string[];
  needs?: string;
}

export interface Step {
  step: string;
  tool: string;
  state: string;
  write: boolean;
  attempts: number;
  call_id?: string;
  approval_id?: string;
  status_code?: number;
  error?: string;
}

/** A list is newest first, and with no `limit` whole. */
export interface ListOptions extends Cancellable {
  limit?: number | undefined;
}

export interface CallsOptions extends ListOptions {
  outcome?: Call["outcome"] | undefined;
  tool?: string | undefined;
  tenant?: string | undefined;
}

export interface ResolveOptions extends Cancellable {
  /** The result of a write that succeeded, which its caller's same call then gets. */
  data?: unknown;
  /** Refuse unless it still has this many attempts. */
  ifAttempts?: number | undefined;
}

export interface DecisionOptions extends Cancellable {
  /** Kept with the answer. A caller who is denied is told it. */
  note?: string | undefined;
  /** Refuse unless it still has this status. */
  ifStatus?: "pending" | "approved" | undefined;
}

export interface RunResumeOptions extends Omit<ResumeOptions, "output"> {
  /** Send the step whose outcome is unknown as a new call. */
  again?: boolean | undefined;
  /** The outputs of a step that succeeded without a reply. */
  outputs?: object | undefined;
}

export interface RunCancelOptions extends Cancellable {
  /** Refuse unless it still has this state, and this many steps. */
  ifState?: RunState | undefined;
  ifSteps?: number | undefined;
}

/** The journal of writes. */
export class Calls {
  readonly #client: ClientOptions;

  constructor(client: ClientOptions) {
    this.#client = client;
  }

  async list(options: CallsOptions = {}): Promise<Call[]> {
    const { outcome, tool, limit } = options;
    const fields = { outcome, tool, limit, tenant: named("tenant", options.tenant) };
    return (await ask<{ calls: Call[] | null }>(this.#client, "GET /v1/calls", fields, options)).calls ?? [];
  }

  /** Shows one call, a read too, with what is kept of it. */
  show(id: string, options: Cancellable = {}): Promise<Call> {
    return ask(this.#client, "GET /v1/calls/{id}", { id }, options);
  }

  /** Says what became of an unknown write, once you have checked. After "failed" the same call is sent anew. */
  resolve(id: string, outcome: "succeeded" | "failed", options: ResolveOptions = {}): Promise<Call> {
    return ask(
      this.#client,
      "POST /v1/calls/{id}/resolve",
      { id, outcome, data: options.data, if_attempts: options.ifAttempts },
      options,
    );
  }

  /** Looks at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it. */
  check(id: string, options: Cancellable = {}): Promise<Check> {
    return ask(this.#client, "POST /v1/calls/{id}/check", { id }, options);
  }

  /** Goes on from a write's kept request. It never applies a write twice. */
  resume<Data = unknown>(id: string, options: ResumeOptions = {}): Promise<Result<Data>> {
    return resume(this.#client, id, options);
  }
}

/** The calls that wait for a person. Through a server, answering needs the role `approver`. */
export class Approvals {
  readonly #client: ClientOptions;

  constructor(client: ClientOptions) {
    this.#client = client;
  }

  /** Lists the pending ones, unless `status` names others. */
  async list(options: ListOptions & { status?: ApprovalStatus | "all" | undefined } = {}): Promise<Approval[]> {
    const { status, limit } = options;
    return (
      (await ask<{ approvals: Approval[] | null }>(this.#client, "GET /v1/approvals", { status, limit }, options))
        .approvals ?? []
    );
  }

  show(id: string, options: Cancellable = {}): Promise<Approval> {
    return ask(this.#client, "GET /v1/approvals/{id}", { id }, options);
  }

  /** Lets one exact request run, once. It is made when its caller comes again, or by `resume`. */
  approve(id: string, options: DecisionOptions = {}): Promise<Approval> {
    return ask(
      this.#client,
      "POST /v1/approvals/{id}/approve",
      { id, note: options.note, if_status: options.ifStatus },
      options,
    );
  }

  /** Refuses a request, or takes back an approval that has not been used. */
  deny(id: string, options: DecisionOptions = {}): Promise<Approval> {
    return ask(
      this.#client,
      "POST /v1/approvals/{id}/deny",
      { id, note: options.note, if_status: options.ifStatus },
      options,
    );
  }
}

/** The runs of workflows and scripts. */
export class Runs {
  readonly #client: ClientOptions;

  constructor(client: ClientOptions) {
    this.#client = client;
  }

  async list(options: ListOptions & { state?: RunState | undefined; tool?: string | undefined } = {}): Promise<Run[]> {
    const { state, tool, limit } = options;
    return (
      (await ask<{ runs: Run[] | null }>(this.#client, "GET /v1/runs", { state, tool, limit }, options)).runs ?? []
    );
  }

  show(id: string, options: Cancellable = {}): Promise<Run> {
    return ask(this.#client, "GET /v1/runs/{id}", { id }, options);
  }

  /** Goes on from where it stopped. No finished step is sent again. */
  async resume<Data = unknown>(id: string, options: RunResumeOptions = {}): Promise<Result<Data>> {
    const { wait, jq, again, outputs } = options;
    const tenant = await tenantOf(this.#client, id, options);
    return call(this.#client, callOperation({ run_id: id }, outputs, { tenant, wait, jq, again }), options);
  }

  /** Ends it after the step in flight. Nothing is undone. */
  cancel(id: string, options: RunCancelOptions = {}): Promise<Run> {
    return ask(
      this.#client,
      "POST /v1/runs/{id}/cancel",
      { id, if_state: options.ifState, if_steps: options.ifSteps },
      options,
    );
  }
}
