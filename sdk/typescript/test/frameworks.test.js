import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import * as frameworks from "./frameworks.js";
import { openShop } from "./shop.js";

const order = (body) => ["shop_orders_create", JSON.stringify({ body })];
const json = (response, text) => response.writeHead(200, { "Content-Type": "application/json" }).end(text);

// The answers' outcomes, or their categories if they failed. Where a framework can mark a failure, it must.
function verdicts({ answers }) {
  return answers.map(({ text, failed }) => {
    const { category, outcome } = JSON.parse(text);
    if (failed !== undefined) assert.equal(failed, category !== undefined, text);
    return category ?? outcome;
  });
}

for (const [framework, run] of Object.entries(frameworks)) describe(framework, () => {
  test("a read, a write, invalid arguments and a block", async (t) => {
    const { errand, requests, project } = await openShop(t, 503, '{"id":9007199254740993}');
    const when = { field: "body.item", operator: "==", value: "gold" };
    const rule = { id: "no-gold", target: ["shop.*"], when, action: { type: "POLICY_BLOCKED" } };
    writeFileSync(join(project, ".errand/integrations/policies.json"), JSON.stringify({ policies: [rule] }));
    const toolset = await errand.toolset(), retries = [];
    const seen = await run(toolset, [
      [["shop_orders_list", "{}"]], [order({ item: "tea" })], [order({ amount: "many" })], [order({ item: "gold" })],
      [order({ amount: "2" })], // the schema that the model sees would refuse this
    ], { onRetry: (event) => retries.push(event.attempt) });

    assert.deepEqual(verdicts(seen), ["succeeded", "succeeded", "validation", "policy_denied", "succeeded"]);
    assert.match(seen.answers[0].text, /"id":9007199254740993/);
    assert.match(seen.answers[2].text, /amount/);
    assert.deepEqual(requests.map((r) => r.body), ["", "", '{"item":"tea"}', '{"amount":2}']);
    assert.deepEqual(retries, [1]);
    assert.deepEqual(seen.tools.map(({ name, schema, strict }) => [name, schema.properties, Boolean(strict)]),
      toolset.definitions.map(({ name, input_schema }) => [name, input_schema.properties, false]));

    // A long id arrives whole or not at all.
    const cancel = (id) => [["shop_orders_delete", `{"params":{"id":${id}}}`]];
    const long = await run(toolset, [cancel("9007199254740993"), cancel('"9007199254740995"')]);
    const exact = framework === "openaiAgents";
    assert.deepEqual(verdicts(long), [exact ? "succeeded" : "validation", "succeeded"]);
    assert.deepEqual(requests.slice(4).map((r) => r.url),
      [...(exact ? ["/orders/9007199254740993"] : []), "/orders/9007199254740995"]);
  });

  test("a lost reply and its retries have one effect, in search mode too", async (t) => {
    const { errand, requests } = await openShop(t, (response) => response.destroy());
    const tea = { item: "green tea", amount: 5 }, reworded = { amount: 5, item: "Green Tea" };
    const seen = await run(await errand.toolset(), [[order(tea)], [order(tea)], [order(reworded)]]);
    assert.deepEqual(verdicts(seen), ["network", "outcome_unknown", "possible_duplicate"]);
    assert.equal(JSON.parse(seen.answers[0].text).outcome, "unknown");
    assert.equal(requests.length, 1);

    const exec = (body) => [["errand_exec", JSON.stringify({ tool: "shop.orders.create", args: { body } })]];
    const found = await run(await errand.toolset({ mode: "search" }), [
      [["errand_discover", '{"intent":"place an order"}']], exec(reworded), exec({ item: "rice", amount: 7 }),
    ]);
    assert.match(found.answers[0].text, /shop\.orders\.create/);
    assert.deepEqual(verdicts(found).slice(1), ["possible_duplicate", "succeeded"]);
    assert.equal(requests.length, 2);
  });

  test("parallel calls overlap, and a cancelled write is held", async (t) => {
    const stop = new AbortController();
    let first;
    const both = (second) => [first, second].forEach((response) => json(response, "{}"));
    const { errand, requests, cli } = await openShop(t, (response) => (first = response), both, () => stop.abort());
    const toolset = await errand.toolset();
    const seen = await run(toolset, [[order({ amount: 1 }), order({ amount: 2 })]]);
    assert.deepEqual(verdicts(seen), ["succeeded", "succeeded"]);

    await assert.rejects(run(toolset, [[order({ amount: 3 })], [order({ amount: 4 })]], { signal: stop.signal }));
    // LangChain does not wait for its tools to stop.
    while (!JSON.stringify(cli("calls", "list")).includes('"unknown"')) await setTimeout(50);
    assert.deepEqual(verdicts(await run(toolset, [[order({ amount: 3 })]])), ["outcome_unknown"]);
    assert.equal(requests.length, 3);
  });
});

test("after the AI SDK's timeout for a tool, the model learns the outcome", async (t) => {
  const { errand, requests } = await openShop(t, () => undefined);
  const seen = await frameworks.ai(await errand.toolset(), [[order({ item: "tea" })]], { timeout: { toolMs: 300 } });
  assert.deepEqual(verdicts(seen), ["cancelled"]);
  const { outcome } = JSON.parse(seen.answers[0].text);
  assert.ok(outcome === "unknown" || (outcome === "failed" && requests.length === 0), outcome);
});
