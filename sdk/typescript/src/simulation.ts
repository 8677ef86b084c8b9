import { ask } from "./calling.js";
import type { Cancellable, ClientOptions } from "./types.js";

/** What a test's calls have met since the last reset. */
export interface Simulated {
  /** Those of ERRAND_DEMO, ERRAND_RECORD, ERRAND_REPLAY and ERRAND_FAULTS that are set. */
  variables: string[];
  /** By tool: its requests, and how many of them were applied, met a fault, or were missing from the tape. */
  tools: Record<string, { requests: number; applied: number; faults: number; missed: number }>;
}

/** For a test that sets one of those variables. */
export class Simulation {
  readonly #client: ClientOptions;

  constructor(client: ClientOptions) {
    this.#client = client;
  }

  show(options: Cancellable = {}): Promise<Simulated> {
    return ask(this.#client, "GET /v1/simulation", {}, options);
  }

  /** Forgets every simulated call, and starts the faults and tapes again. */
  async reset(options: Cancellable = {}): Promise<void> {
    await ask(this.#client, "POST /v1/simulation/reset", {}, options);
  }
}
