import { type FunctionTool, tool } from "@openai/agents";

import type { Toolset } from "../toolset.js";
import { type AdapterOptions, answer } from "./answer.js";

export type { AdapterOptions };

interface OpenSchema {
  type: "object";
  properties: Record<string, object>;
  required: string[];
  additionalProperties: true;
}

/** The `tools` of an agent of OpenAI's Agents SDK. */
export function agentTools<Context = unknown>(
  toolset: Toolset, options: AdapterOptions = {},
): FunctionTool<Context, OpenSchema>[] {
  return toolset.definitions.map(({ name, description, input_schema }) => tool<OpenSchema, Context>({
    name,
    description,
    parameters: { properties: {}, required: [], additionalProperties: true, ...structuredClone(input_schema) },
    strict: false, // which would make every input required
    execute: async (parsed, _, details) => {
      const input = details?.toolCall?.arguments ?? parsed; // the text has every digit
      return (await answer(toolset, name, input, options, details?.signal)).content;
    },
  }));
}
