// Only compiled: each framework must take the tools, beside one of the program's own.
import { Agent, tool as agentTool } from "@openai/agents";
import { generateText, type LanguageModel, tool, ToolLoopAgent } from "ai";
import { Errand } from "errand-sdk";
import { aiTools } from "errand-sdk/ai";
import { langchainTools } from "errand-sdk/langchain";
import { agentTools } from "errand-sdk/openai-agents";
import { createAgent, tool as langchainTool } from "langchain";
import { z } from "zod";

declare const model: LanguageModel;
const toolset = await new Errand().toolset();
const schema = z.object({ zone: z.string() }), now = (): string => "noon";

await generateText({ model, prompt: "", tools: aiTools(toolset, { wait: true }) });
new ToolLoopAgent({ model, tools: { ...aiTools(toolset), now: tool({ inputSchema: schema, execute: now }) } });

new Agent({ name: "a", tools: agentTools(toolset) });
new Agent<{ user: string }>({
  name: "a",
  tools: [...agentTools(toolset), agentTool({ name: "now", description: "", parameters: schema, execute: now })],
});

createAgent({ model: "", tools: langchainTools(toolset) });
const own = langchainTool(now, { name: "now", schema });
createAgent({ model: "", tools: [own, ...langchainTools(toolset)] });

// @ts-expect-error One key for every call would make them all one.
aiTools(toolset, { key: "k" });
