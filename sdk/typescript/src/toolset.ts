import { named, withinLimit } from "./calling.js";
import { ErrandError } from "./error.js";
import { run } from "./exchange.js";
import { stringify } from "./json.js";
import { TOOL_CALL } from "./operation.js";
import type { CallOptions, ClientOptions } from "./types.js";

/** What the application decides, and a model cannot. */
export interface ToolsetOptions {
  /**
   * All that MCP offers: `search` is a few tools that find and call the rest, and `direct` each enabled tool with
   * its options. The default is the enabled tools alone.
   */
  mode?: "search" | "direct" | undefined;
  /** Ids or globs of the tools to offer. A call of any other is refused. The default is every enabled tool. */
  only?: readonly string[] | undefined;
  /** The end user on whose behalf every call is made. */
  tenant?: string | undefined;
  /** The one folder whose files the model may use. The default is none. */
  files?: string | undefined;
  /** A longer result reaches the model as a marked preview. The default is 30,000. */
  maxChars?: number | undefined;
}

export interface InputSchema {
  type: "object";
  [keyword: string]: unknown;
}

export interface AnthropicTool { name: string; description: string; input_schema: InputSchema }
export interface Definition extends AnthropicTool { canonical_id: string }
export interface AnthropicCall { type: "tool_use"; id: string; name: string; input: unknown }
export interface AnthropicResult { type: "tool_result"; tool_use_id: string; content: string; is_error: boolean }

export interface ChatTool { type: "function"; function: { name: string; description: string; parameters: InputSchema } }
export interface ChatCall { type: "function"; id: string; function: { name: string; arguments: string } }
export interface ChatResult { role: "tool"; tool_call_id: string; content: string }

export interface ResponsesTool { type: "function"; name: string; description: string; parameters: InputSchema; strict: false }
export interface ResponsesCall { type: "function_call"; call_id: string; name: string; arguments: string }
export interface ResponsesResult { type: "function_call_output"; call_id: string; output: string }

/** Tools for a model, and the way to run its calls of them. Get one from `Errand.toolset`. */
export class Toolset {
  readonly definitions: readonly Definition[];
  readonly #client: ClientOptions;
  readonly #options: ToolsetOptions;

  constructor(client: ClientOptions, definitions: readonly Definition[], options: ToolsetOptions) {
    this.definitions = definitions;
    this.#client = client;
    this.#options = { ...options };
  }

  /** The `tools` of Anthropic's Messages API. */
  anthropic(): AnthropicTool[] {
    return this.definitions.map(({ name, description, input_schema }) => ({ name, description, input_schema }));
  }

  /** The `tools` of OpenAI's Chat Completions API. */
  openaiChat(): ChatTool[] {
    return this.definitions.map(({ name, description, input_schema }) =>
      ({ type: "function", function: { name, description, parameters: input_schema } }));
  }

  /** The `tools` of OpenAI's Responses API. They are not strict, which would make every input required. */
  openaiResponses(): ResponsesTool[] {
    return this.definitions.map(({ name, description, input_schema }) =>
      ({ type: "function", name, description, parameters: input_schema, strict: false }));
  }

  /**
   * Runs a model's tool call, and returns what to send back in the same API's form.
   * A failure is an answer too; only a cancellation rejects.
   */
  dispatch(call: AnthropicCall, options?: CallOptions): Promise<AnthropicResult>;
  dispatch(call: ChatCall, options?: CallOptions): Promise<ChatResult>;
  dispatch(call: ResponsesCall, options?: CallOptions): Promise<ResponsesResult>;
  async dispatch(call: AnthropicCall | ChatCall | ResponsesCall, options: CallOptions = {}): Promise<AnthropicResult | ChatResult | ResponsesResult> {
    switch (call.type) {
      case "tool_use":
        return { type: "tool_result", tool_use_id: call.id, ...(await this.#answer(call.name, call.input, options)) };
      case "function":
        return { role: "tool", tool_call_id: call.id, content: (await this.#answer(call.function.name, call.function.arguments, options)).content };
      case "function_call":
        return { type: "function_call_output", call_id: call.call_id, output: (await this.#answer(call.name, call.arguments, options)).content };
      default:
        throw new TypeError("dispatch takes a tool call whose type is tool_use, function or function_call");
    }
  }

  async #answer(name: string, args: unknown, options: CallOptions): Promise<{ content: string; is_error: boolean }> {
    const { mode, only, tenant, files, maxChars = 30_000 } = this.#options;
    try {
      const fields = {
        name, mode, only, files, max_chars: maxChars, tenant: named("tenant", tenant),
        key: named("key", options.key), wait: options.wait,
        // Text goes as it came, digit for digit.
        arguments: withinLimit(typeof args === "string" ? args : stringify(args ?? {})),
      };
      const { text } = await run(this.#client, { route: TOOL_CALL, fields }, options);
      return { content: text, is_error: false };
    } catch (error) {
      if (!(error instanceof ErrandError) || error.category === "cancelled") throw error;
      return { content: stringify(error), is_error: true };
    }
  }
}
