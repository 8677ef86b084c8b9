import { type Command, run } from "./command.js";
import { Connections } from "./connections.js";
import { unsent } from "./error.js";
import { stringify } from "./json.js";
import { type Definition, Toolset, type ToolsetOptions } from "./toolset.js";
import type { Args, Cancellable, Check, ClientOptions, ExecOptions, Preview, Result, ResumeOptions, ScriptOptions, Token, TokenOptions, Tool, ToolInfo } from "./types.js";

/** A client of one project. Each method runs the command once, and rejects with an `ErrandError`. */
export class Errand {
  readonly #options: ClientOptions;
  /** Your customers' own accounts. */
  readonly connections: Connections;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
    this.connections = new Connections(options);
  }

  /** Calls an enabled tool. The command does all retrying: do not wrap this in a loop of your own. */
  async exec<Data = unknown>(tool: string, args: Args = {}, options: ExecOptions = {}): Promise<Result<Data>> {
    const { value, text } = await run(this.#options, { ...execCommand({ tool }, args, options), sends: !options.demo }, options);
    return Object.defineProperty(value, "text", { value: text }) as Result<Data>;
  }

  /** Runs the body of an async JavaScript function, which has `input`, `log` and `call`. `data` is what it returns. */
  async script<Data = unknown>(code: string, input: object = {}, options: ScriptOptions = {}): Promise<Result<Data>> {
    const command = { ...execCommand({ code }, input, options), sends: !options.demo };
    const { value, text } = await run(this.#options, command, options);
    return Object.defineProperty(value, "text", { value: text }) as Result<Data>;
  }

  /** Makes a script's reads, and returns its writes as `steps`, up to the first whose result it needs. */
  async dryRunScript(code: string, input: object = {}, options: ScriptOptions = {}): Promise<Preview> {
    return (await run(this.#options, execCommand({ code }, input, options, true), options)).value as Preview;
  }

  /** Goes on from the kept request of a write, an approval or a run. It never applies a write twice. */
  async resume<Data = unknown>(id: string, options: ResumeOptions = {}): Promise<Result<Data>> {
    const { tenant, wait, jq, output } = options;
    const command = { words: ["resume"], flags: { events: true, tenant, wait, jq, output }, operands: [id], sends: true };
    const { value, text } = await run(this.#options, command, options);
    return Object.defineProperty(value, "text", { value: text }) as Result<Data>;
  }

  /** Looks at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it. */
  async check(callId: string, options: Cancellable = {}): Promise<Check> {
    return (await run(this.#options, { words: ["calls", "check"], operands: [callId] }, options)).value as Check;
  }

  /** Checks a call, rules included, and returns the request that it would send. */
  async dryRun(tool: string, args: Args = {}, options: ExecOptions = {}): Promise<Preview> {
    return (await run(this.#options, execCommand({ tool }, args, options, true), options)).value as Preview;
  }

  /** Finds imported tools by intent, best first. `enabled` leaves out those that cannot be called. */
  async discover(intent: string, options: Cancellable & { top?: number | undefined; enabled?: boolean | undefined } = {}): Promise<Tool[]> {
    const command = { words: ["discover"], flags: { top: options.top, enabled: options.enabled }, operands: [intent] };
    return ((await run(this.#options, command, options)).value as { capabilities: Tool[] }).capabilities;
  }

  /** Lists the enabled tools. */
  async list(options: Cancellable = {}): Promise<Tool[]> {
    return ((await run(this.#options, { words: ["list", "tooling"] }, options)).value as { methods: Tool[] }).methods;
  }

  /** Describes an imported tool. */
  async info(tool: string, options: Cancellable = {}): Promise<ToolInfo> {
    return ((await run(this.#options, { words: ["info"], operands: [tool] }, options)).value as [ToolInfo])[0];
  }

  /** Mints a token for an agent, which needs the role `app` or `admin`. It is never wider than this client's own. */
  async createToken(options: TokenOptions & Cancellable = {}): Promise<Token> {
    const flags = { tenant: limit(options, "tenant"), only: limit(options, "only"), expires: options.expires };
    return (await run(this.#options, { words: ["token", "create"], flags }, options)).value as Token;
  }

  /** Gives the enabled tools to a model. */
  async toolset(options: ToolsetOptions & Cancellable = {}): Promise<Toolset> {
    // With no flag to pass, an empty list would offer everything.
    if (options.only?.length === 0) throw unsent("validation", "only is empty; leave it out to offer every enabled tool");
    const { mode, only, files } = options;
    const { value } = await run(this.#options, { words: ["tools", "list"], flags: { mode, only, files } }, options);
    return new Toolset(this.#options, (value as { tools: Definition[] }).tools, options);
  }
}

// A variable that is unset must not make a token wider than was meant.
function limit<Name extends "tenant" | "only">(options: TokenOptions, name: Name): TokenOptions[Name] {
  if (name in options && !options[name]?.length) throw unsent("validation", `${name} is empty; give it a value, or leave it out`);
  return options[name];
}

function execCommand(what: { tool: string } | { code: string }, args: object, o: ExecOptions, dryRun = false): Command {
  return {
    words: ["exec"],
    flags: {
      args: "-", events: true, "dry-run": dryRun, key: o.key, wait: o.wait, tenant: o.tenant, again: o.again,
      "workflow-id": o.workflowId, jq: o.jq, paginate: o.paginate, "max-pages": o.maxPages, output: o.output,
      poll: o.poll, include: o.include,
      demo: o.demo, "no-validate": o.noValidate, "distinct-from": o.distinctFrom,
    },
    input: stringify({ ...what, args }),
  };
}
