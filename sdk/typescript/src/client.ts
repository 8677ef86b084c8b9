import { ask, call, callOperation, listed, resume } from "./calling.js";
import { closeChild } from "./child.js";
import { Connections } from "./connections.js";
import { unsent } from "./error.js";
import { run } from "./exchange.js";
import { Approvals, Calls, Runs } from "./records.js";
import { Simulation } from "./simulation.js";
import { type Definition, Toolset, type ToolsetOptions } from "./toolset.js";
import { overrides } from "./transport.js";
import type {
  Args,
  Cancellable,
  Check,
  ClientOptions,
  ExecOptions,
  Preview,
  Result,
  ResumeOptions,
  ScriptOptions,
  Token,
  TokenOptions,
  Tool,
  ToolInfo,
} from "./types.js";

/** A client of one project, on this machine or on a server. Each method rejects with an `ErrandError`. */
export class Errand {
  readonly #options: ClientOptions;
  /** The journal of writes. */
  readonly calls: Calls;
  /** The calls that wait for a person. */
  readonly approvals: Approvals;
  /** The runs of workflows and scripts. */
  readonly runs: Runs;
  /** Your customers' own accounts. */
  readonly connections: Connections;
  /** The counts of a test's requests. */
  readonly simulation: Simulation;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
    this.calls = new Calls(options);
    this.approvals = new Approvals(options);
    this.runs = new Runs(options);
    this.connections = new Connections(options);
    this.simulation = new Simulation(options);
  }

  /** Calls an enabled tool. errand does all retrying: do not wrap this in a loop of your own. */
  async exec<Data = unknown>(tool: string, args: Args = {}, options: ExecOptions = {}): Promise<Result<Data>> {
    return call(this.#options, callOperation({ tool }, args, options), options);
  }

  /** Runs the body of an async JavaScript function, which has `input`, `log` and `call`. `data` is what it returns. */
  async script<Data = unknown>(code: string, input: object = {}, options: ScriptOptions = {}): Promise<Result<Data>> {
    return call(this.#options, callOperation({ code }, input, options), options);
  }

  /** Makes a script's reads, and returns its writes as `steps`, up to the first whose result it needs. */
  async dryRunScript(code: string, input: object = {}, options: ScriptOptions = {}): Promise<Preview> {
    return (await run(this.#options, callOperation({ code }, input, options, true), options)).value as Preview;
  }

  /** Goes on from the kept request of a write, an approval or a run. It never applies a write twice. */
  async resume<Data = unknown>(id: string, options: ResumeOptions = {}): Promise<Result<Data>> {
    return resume(this.#options, id, options);
  }

  /** Looks at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it. */
  async check(callId: string, options: Cancellable = {}): Promise<Check> {
    return this.calls.check(callId, options);
  }

  /** Checks a call, rules included, and returns the request that it would send. */
  async dryRun(tool: string, args: Args = {}, options: ExecOptions = {}): Promise<Preview> {
    return (await run(this.#options, callOperation({ tool }, args, options, true), options)).value as Preview;
  }

  /** Finds imported tools by intent, best first. `enabled` leaves out those that cannot be called. */
  async discover(
    intent: string,
    options: Cancellable & { top?: number | undefined; enabled?: boolean | undefined } = {},
  ): Promise<Tool[]> {
    const { top, enabled } = options;
    return (await ask<{ capabilities: Tool[] }>(this.#options, "GET /v1/discover", { intent, top, enabled }, options))
      .capabilities;
  }

  /** Lists the enabled tools. */
  async list(options: Cancellable = {}): Promise<Tool[]> {
    return (await ask<{ methods: Tool[] }>(this.#options, "GET /v1/tools", { kind: "tooling" }, options)).methods;
  }

  /** Describes an imported tool. */
  async info(tool: string, options: Cancellable = {}): Promise<ToolInfo> {
    return (await ask<[ToolInfo]>(this.#options, "GET /v1/tools/{id}", { id: tool }, options))[0];
  }

  /** Mints a token for an agent, which needs the role `app` or `admin`. It is never wider than this client's own. */
  async createToken(options: TokenOptions & Cancellable = {}): Promise<Token> {
    const only = listed(limit(options, "only"))?.map((glob) => glob.trim());
    return ask(
      this.#options,
      "POST /v1/tokens",
      { tenant: limit(options, "tenant"), only, expires: options.expires },
      options,
    );
  }

  /** Gives the enabled tools to a model. */
  async toolset(options: ToolsetOptions & Cancellable = {}): Promise<Toolset> {
    // An empty list would offer everything.
    if (options.only?.length === 0)
      throw unsent("validation", "only is empty; leave it out to offer every enabled tool");
    const { mode, only, files } = options;
    const { tools } = await ask<{ tools: Definition[] }>(
      this.#options,
      "GET /v1/toolset/definitions",
      { mode, only, files },
      options,
    );
    return new Toolset(this.#options, tools, options);
  }

  /**
   * Ends the child process, if there is one, once it has answered the calls in flight. A later call starts another.
   * A program need not do this before it exits, but may before it removes the project's folder.
   */
  async close(): Promise<void> {
    await closeChild(this.#options, overrides(this.#options));
  }
}

// A variable that is unset must not make a token wider than was meant.
function limit<Name extends "tenant" | "only">(options: TokenOptions, name: Name): TokenOptions[Name] {
  if (name in options && !options[name]?.length)
    throw unsent("validation", `${name} is empty; give it a value, or leave it out`);
  return options[name];
}
