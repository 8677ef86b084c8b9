// Each framework's own agent loop, under a scripted model. `turns` holds the calls of each turn, as [name, JSON text].
// It gives what the model was last shown: its tools, and the answers as {text, failed}.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { Agent, Runner, setTracingDisabled, Usage } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { aiTools } from "errand-sdk/ai";
import { langchainTools } from "errand-sdk/langchain";
import { agentTools } from "errand-sdk/openai-agents";
import { createAgent } from "langchain";

setTracingDisabled(true);
for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];

// Every conversation uses the same ids, as some models do.
function script(turns) {
  let turn = 0, id = 0;
  return () => (turns[turn++] ?? []).map(([name, text]) => ({ id: `call_${id++}`, name, text }));
}

export async function ai(toolset, turns, { signal, timeout, ...options } = {}) {
  const next = script(turns), seen = {};
  const model = new MockLanguageModelV4({
    doGenerate: async ({ prompt, tools }) => {
      seen.tools = tools.map(({ name, inputSchema, strict }) => ({ name, schema: inputSchema, strict }));
      seen.answers = prompt.filter((m) => m.role === "tool").flatMap((m) => m.content)
        .map(({ output }) => ({ text: output.value, failed: output.type === "error-text" }));
      const content = next().map((c) => ({ type: "tool-call", toolCallId: c.id, toolName: c.name, input: c.text }));
      const finishReason = { unified: content.length ? "tool-calls" : "stop" };
      return { content, finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
  const tools = aiTools(toolset, options);
  await generateText({ model, prompt: "Go.", tools, stopWhen: stepCountIs(20), abortSignal: signal, timeout });
  return seen;
}

export async function openaiAgents(toolset, turns, { signal, ...options } = {}) {
  const next = script(turns), seen = {};
  const done = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  const model = {
    getResponse: async ({ input, tools, signal }) => {
      signal?.throwIfAborted();
      seen.tools = tools.map(({ name, parameters, strict }) => ({ name, schema: parameters, strict }));
      seen.answers = [input].flat().filter((item) => item.type === "function_call_result")
        .map(({ output }) => ({ text: output.text }));
      const calls = next().map((c) => ({ type: "function_call", callId: c.id, name: c.name, arguments: c.text }));
      return { usage: new Usage(), output: calls.length ? calls : [{ ...done, status: "completed" }] };
    },
  };
  const agent = new Agent({ name: "buyer", model, tools: agentTools(toolset, options) });
  await new Runner({ tracingDisabled: true }).run(agent, "Go.", { signal, maxTurns: 20 });
  return seen;
}

export async function langchain(toolset, turns, { signal, ...options } = {}) {
  const next = script(turns), seen = {};
  class Scripted extends BaseChatModel {
    _llmType() {
      return "scripted";
    }
    bindTools(tools) {
      seen.tools = tools.map((t) => convertToOpenAITool(t).function)
        .map(({ name, parameters, strict }) => ({ name, schema: parameters, strict }));
      return this;
    }
    async _generate(messages) {
      seen.answers = messages.filter((m) => m.type === "tool")
        .map(({ content, status }) => ({ text: content, failed: status === "error" }));
      const tool_calls = next().map(({ id, name, text }) => ({ id, name, args: JSON.parse(text) }));
      return { generations: [{ text: "", message: new AIMessage({ content: "", tool_calls }) }] };
    }
  }
  const agent = createAgent({ model: new Scripted({}), tools: langchainTools(toolset, options) });
  await agent.invoke({ messages: [{ role: "user", content: "Go." }] }, { signal });
  return seen;
}
