// What the adapters share. A framework's id for a call is never made its key: a model's retry has a new id, and some
// models number their calls from zero in every conversation.
import { ErrandError, unsent } from "../error.js";
import { stringify } from "../json.js";
import type { Toolset } from "../toolset.js";
import type { CallOptions } from "../types.js";

/** They hold for every call of the tools. */
export type AdapterOptions = Pick<CallOptions, "wait" | "onRetry" | "onWait">;

/** What a model is told of its call: the JSON of the result, or of the error. */
export interface Answer {
  content: string;
  is_error: boolean;
}

/** Runs a call whose arguments are the model's own text, or what the framework parsed it to. */
export async function answer(
  toolset: Toolset, name: string, input: unknown, options: AdapterOptions, signal: AbortSignal | undefined,
): Promise<Answer> {
  const { wait, onRetry, onWait } = options;
  try {
    refuseRounded(input, "");
    const call = { type: "tool_use", id: "", name, input } as const;
    const { content, is_error } = await toolset.dispatch(call, { wait, onRetry, onWait, signal });
    return { content, is_error };
  } catch (error) {
    // A cancellation too. After a tool's timeout the run goes on, and the model must learn the outcome.
    if (error instanceof ErrandError) return { content: stringify(error), is_error: true };
    throw error;
  }
}

// JSON.parse has already changed the last digits of such a number, so as an id it would name something else.
function refuseRounded(value: unknown, path: string): void {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw unsent("validation", `${path} has too many digits to arrive exactly as a number; give it as a string`);
  }
  if (typeof value !== "object" || value === null) return;
  for (const [name, inner] of Object.entries(value)) refuseRounded(inner, path ? `${path}.${name}` : name);
}
