// A program that uses the TypeScript SDK as promise.test.js tells it to, one line at a time.
import { createInterface } from "node:readline";

import { Errand } from "../typescript/dist/index.js";

let controller;
process.on("SIGINT", () => controller?.abort());

async function make({ tool, args, model, ...options }) {
  const errand = new Errand(); // a client for each call, which must not mean a child for each
  const { signal } = (controller = new AbortController());
  if (!model) return errand.exec(tool, args, { ...options, signal });
  const tools = await errand.toolset();
  const use = { type: "tool_use", id: "1", name: tool.replaceAll(".", "_"), input: args };
  return JSON.parse((await tools.dispatch(use, { signal })).content);
}

function say({ outcome, category, replayed = false, call_id }) {
  console.log(JSON.stringify({ outcome, category, replayed, call_id }));
}

createInterface(process.stdin).on("line", (line) =>
  line === "cancel" ? controller.abort() : make(JSON.parse(line)).then(say, say),
);
