import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { binary, failure, openShop, testBoth } from "./shop.js";

const use = (name, input) => ({ type: "tool_use", id: "toolu_1", name, input });

async function ask(tools, name, input) {
  const answer = await tools.dispatch(use(name, input));
  return { is_error: answer.is_error, ...JSON.parse(answer.content) };
}

testBoth("each API gets its own form of definition and of answer", async (t) => {
  const { errand, requests } = await openShop(t);
  const tools = await errand.toolset({ only: ["shop.orders.list", "*.create"] });
  const [{ name, description, input_schema: parameters, ...extra }, list] = tools.anthropic();
  assert.deepEqual([name, list.name, extra], ["shop_orders_create", "shop_orders_list", {}]);
  assert.deepEqual(tools.openaiChat()[0], { type: "function", function: { name, description, parameters } });
  assert.deepEqual(tools.openaiResponses()[0], { type: "function", name, description, parameters, strict: false });

  assert.deepEqual(Object.keys(list.input_schema.properties.params.properties), ["placed_lt"]);
  const { content, ...block } = await tools.dispatch(use(list.name, { params: { placed_lt: "today" } }));
  assert.deepEqual([block, JSON.parse(content).outcome], [{ type: "tool_result", tool_use_id: "toolu_1", is_error: false }, "succeeded"]);
  assert.equal(requests[0].url, "/orders?placed%3C=today");

  const chat = await tools.dispatch({ type: "function", id: "c1", function: { name, arguments: '{"body":{"amount":1.10}}' } });
  assert.deepEqual([chat.role, chat.tool_call_id], ["tool", "c1"]);
  assert.match(chat.content, /"data":\{"amount":1\.10\}/);

  const item = await tools.dispatch({ type: "function_call", call_id: "c2", name: list.name, arguments: "" });
  assert.deepEqual([item.type, item.call_id, JSON.parse(item.output).outcome], ["function_call_output", "c2", "succeeded"]);
  await assert.rejects(tools.dispatch({ type: "text" }), TypeError);
});

testBoth("a model cannot choose what is the application's to choose", async (t) => {
  const { errand, requests, project } = await openShop(t);
  const note = join(project, "note.txt");
  writeFileSync(note, "private");
  const tools = await errand.toolset({ only: ["*.create", "*.upload"] });
  for (const [name, input, why] of [
    ["shop_orders_create", { headers: { "x-shop-key": "mine" } }, /credential/],
    ["shop_orders_create", { headers: { "Idempotency-Key": "mine" } }, /idempotency/],
    ["shop_orders_create", { params: { tenant: "other" } }, /tenant/],
    ["shop_orders_create", '{"body":', /arguments/],
    ["shop_receipts_upload", { body: { scan: { $file: note } } }, /no folder/],
    ["shop_orders_delete", { params: { id: 1 } }, /no tool/],
    ["--only=*", {}, /no tool/],
  ]) {
    const answer = await ask(tools, name, input);
    assert.deepEqual([answer.is_error, answer.outcome], [true, "failed"]);
    assert.match(answer.error, why);
  }
  await failure(errand.toolset({ only: [] }), { category: "validation" });
  assert.equal(requests.length, 0);
});

testBoth("the application's folder and tenant apply", async (t) => {
  const { errand, connect, requests, project } = await openShop(t);
  const files = join(project, "files");
  mkdirSync(files);
  writeFileSync(join(files, "scan.txt"), "a receipt");
  await ask(await connect({ binary }).toolset({ files }), "shop_receipts_upload", { body: { scan: { $file: "scan.txt" } } });
  assert.match(requests[0].body, /a receipt/);
  // This tenant has no credential, and does not get the owner's.
  assert.equal((await ask(await errand.toolset({ tenant: "ada" }), "shop_orders_list", {})).category, "auth");
  assert.equal(requests.length, 1);
});

testBoth("a long result is a marked preview that keeps its outcome", async (t) => {
  const { errand } = await openShop(t, JSON.stringify("x".repeat(1000)));
  const { outcome, truncated, total_chars, preview, data } = await ask(await errand.toolset({ maxChars: 5 }), "shop_orders_list", {});
  assert.deepEqual([outcome, truncated, total_chars, preview, data], ["succeeded", true, 1002, '"xxxx', undefined]);
});

testBoth("search mode reads a long result by its handle", async (t) => {
  const { errand, requests } = await openShop(t, JSON.stringify(Array.from({ length: 500 }, (_, n) => ({ n }))));
  const tools = await errand.toolset({ mode: "search", maxChars: 1000 });
  assert.ok(tools.anthropic().some(({ name }) => name === "errand_discover"));
  const { handle } = await ask(tools, "errand_exec", { tool: "shop.orders.list" });
  assert.equal((await ask(tools, "errand_result", { handle, jq: ".[499].n" })).data, 499);
  assert.match((await ask(tools, "errand_exec", { tool: "shop.nothing" })).suggested_action, /errand_discover/);
  assert.equal(requests.length, 1);
});

testBoth("a cancellation goes to the application, not to the model", async (t) => {
  const controller = new AbortController();
  const { errand } = await openShop(t, () => controller.abort());
  const tools = await errand.toolset();
  await failure(tools.dispatch(use("shop_orders_create", {}), controller), { category: "cancelled", outcome: "unknown" });
});

testBoth("a write waits for a person, and is not repeated when the model asks twice", async (t) => {
  const { errand, requests, project, cli } = await openShop(t);
  const policies = [{ id: "ask", target: ["shop.orders.create"], action: { type: "REQUIRES_APPROVAL", message: "ask first" } }];
  writeFileSync(join(project, ".errand/integrations/policies.json"), JSON.stringify({ policies }));
  const tools = await errand.toolset();
  const { category, approval_id } = await ask(tools, "shop_orders_create", {});
  assert.equal(category, "approval_required");
  const answer = await tools.dispatch(use("shop_orders_create", {}), { wait: true, onWait: () => cli("approvals", "approve", approval_id) });
  assert.equal(answer.is_error, false, answer.content);
  assert.equal((await ask(tools, "shop_orders_create", {})).replayed, true);
  assert.equal(requests.length, 1);
});
