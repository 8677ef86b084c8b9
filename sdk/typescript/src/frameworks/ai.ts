import { dynamicTool, jsonSchema, type Tool } from "ai";

import type { Toolset } from "../toolset.js";
import { type AdapterOptions, type Answer, answer } from "./answer.js";

export type { AdapterOptions, Answer };

/** The `tools` of the Vercel AI SDK. Each one's output is an `Answer`. */
export function aiTools(toolset: Toolset, options: AdapterOptions = {}): Record<string, Tool> {
  return Object.fromEntries(toolset.definitions.map(({ name, description, input_schema }) => [name, dynamicTool({
    description,
    inputSchema: jsonSchema(structuredClone(input_schema)),
    strict: false, // which would make every input required
    // A failure is not thrown: a stream to a browser hides a thrown error's text, and the outcome with it.
    execute: (input, { abortSignal }) => answer(toolset, name, input, options, abortSignal),
    toModelOutput: ({ output }) => {
      const { content, is_error } = output as Answer;
      return { type: is_error ? "error-text" : "text", value: content };
    },
  })]));
}
