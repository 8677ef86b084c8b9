import { ToolMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, type StructuredTool, type ToolRunnableConfig } from "@langchain/core/tools";

import type { Toolset } from "../toolset.js";
import { type AdapterOptions, answer } from "./answer.js";

export type { AdapterOptions };

/** The `tools` of a LangChain agent or model, or of a LangGraph `ToolNode`. */
export function langchainTools(toolset: Toolset, options: AdapterOptions = {}): StructuredTool[] {
  return toolset.definitions.map(({ name, description, input_schema }) => unchecked(new DynamicStructuredTool({
    name,
    description,
    schema: structuredClone(input_schema),
    func: async (input, _, config?: ToolRunnableConfig) => {
      const { content, is_error } = await answer(toolset, name, input, options, config?.signal);
      const id = config?.toolCall?.id;
      if (!id) return content;
      return new ToolMessage({ name, content, tool_call_id: id, status: is_error ? "error" : "success" });
    },
  })));
}

// The schema only guides the model. LangChain would hold arguments to it, and refuse some that the API takes, such as
// null, without saying why. So a twin with an empty schema runs the call, and errand validates it.
function unchecked(tool: DynamicStructuredTool): DynamicStructuredTool {
  tool.invoke = (input, config) =>
    new DynamicStructuredTool(Object.assign({}, tool, { schema: {} })).invoke(input, config);
  return tool;
}
