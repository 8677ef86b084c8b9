import type { Action, Category, Earlier, Failure, Outcome, Problem } from "./types.js";

/** Every failure. Read `outcome` before making the call again. */
export class ErrandError extends Error {
  override readonly name = "ErrandError";
  readonly category: Category;
  /** It can be `succeeded`, when a write was applied and a later step, such as a filter, failed. */
  readonly outcome: Outcome;
  /** True only where making the same call again is safe and may help. */
  readonly retryable: boolean;
  declare readonly suggested_action?: string;
  /** The ways on, the best first. */
  declare readonly actions?: Action[];
  declare readonly earlier?: Earlier;
  declare readonly call_id?: string;
  declare readonly attempts?: number;
  declare readonly status_code?: number;
  declare readonly retry_after_ms?: number;
  declare readonly policy_id?: string;
  declare readonly approval_id?: string;
  /** For a workflow or a script: its run, the step where it stopped, and the steps whose writes took effect. */
  declare readonly run_id?: string;
  declare readonly step?: string;
  declare readonly applied_steps?: string[];
  /** For a script: the line where it stopped, that line's text, and what it had logged. */
  declare readonly script_line?: number;
  declare readonly source?: string;
  declare readonly log?: string[];
  /** The provider's last reply. */
  declare readonly data?: unknown;
  /** Every fault in the arguments. */
  declare readonly problems?: Problem[];
  /** The call was under ERRAND_DEMO or ERRAND_REPLAY. */
  declare readonly _simulated?: boolean;
  readonly #failure: Failure;

  constructor(failure: Failure, options?: ErrorOptions) {
    const { error, category, outcome, retryable, ...details } = failure;
    super(error, options);
    this.category = category;
    this.outcome = outcome;
    this.retryable = retryable;
    this.#failure = failure;
    Object.assign(this, details);
  }

  toJSON(): Failure {
    return this.#failure;
  }
}

/** A failure from before anything could be sent. */
export function unsent(category: Category, error: string, cause?: unknown): ErrandError {
  return new ErrandError({ error, category, outcome: "failed", retryable: false }, { cause });
}
