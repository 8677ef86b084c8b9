import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Errand } from "errand-sdk";

import { binary, failure, openShop, testBoth } from "./shop.js";

const create = "shop.orders.create";
const order = { body: { item: "tea" } };

testBoth("text of any size arrives as it was given", async (t) => {
  const { errand, requests } = await openShop(t);
  const item = `$(date) "; --key \\ 12345678901234567890 ${"☕\u2028".repeat(300_000)}`;
  const { signal } = new AbortController();
  const result = await errand.exec(create, { body: { item } }, { signal });
  assert.deepEqual([result.outcome, result.status_code, result.attempts], ["succeeded", 200, 1]);
  assert.ok(result.data.item === item && JSON.parse(requests[0].body).item === item);
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

testBoth("a script gives what it returns", async (t) => {
  const { errand, requests } = await openShop(t);
  const code = `log(input.n);\nawait call("${create}", {amount: input.n});\nreturn input.n + input.more`;
  const given = { n: 12345678901234567890n, more: 10n ** 19n };
  assert.deepEqual((await errand.dryRunScript(code, given)).steps[0].request.body, { amount: given.n });
  const result = await errand.script(code, given, { key: "k" });
  assert.deepEqual([result.data, result.log, requests.length], [22345678901234567890n, ["12345678901234567890"], 1]);
  const stopped = { script_line: 3, applied_steps: [`${create}#1 (line 2)`] };
  await assert.rejects(errand.script(code, { n: 10n ** 19n, more: 1 }), stopped);
});

testBoth("numbers keep their digits", async (t) => {
  const reply = '{"id":-9007199254740993,"safe":9007199254740991,"rate":0.12345678901234567890,"s":"\\\\","t":"\\"9007199254740993"}';
  const { errand, requests } = await openShop(t, reply);
  const result = await errand.exec(create, { body: { amount: 12345678901234567890n } });
  assert.equal(requests[0].body, '{"amount":12345678901234567890}');
  assert.deepEqual(result.data, { id: -9007199254740993n, safe: 9007199254740991, rate: 0.12345678901234568, s: "\\", t: '"9007199254740993' });
  assert.ok(result.text.includes(reply));
});

testBoth("arguments that are not valid are refused unsent", async (t) => {
  const { errand, requests } = await openShop(t);
  const refused = { category: "validation", outcome: "failed" };
  for (const body of [{ amount: NaN }, new Map([["item", "tea"]]), { item: "x".repeat(17 << 20) }]) {
    await failure(errand.exec(create, { body }), refused);
  }
  await failure(errand.exec(create, order, { tenant: "" }), refused);
  await failure(errand.exec(create, order, { key: "a\0b" }), refused);
  await failure(errand.exec("", { tool: create }), refused);
  await failure(errand.exec("--help"), { category: "not_found", outcome: "failed" });
  const error = await failure(errand.exec(create, { body: { amount: "much" } }), refused);
  assert.equal(error.problems[0].path, "body.amount");
  assert.equal(requests.length, 0);
});

testBoth("retries are reported, and are the command's alone", async (t) => {
  const { errand, requests } = await openShop(t, 503, 503, 503, 503);
  const events = [];
  await failure(errand.exec("shop.orders.list", {}, { onRetry: (event) => events.push(event) }),
    { category: "provider_unavailable", status_code: 503, attempts: 4, retryable: true, data: { why: "scripted" } });
  assert.deepEqual(events, [1, 2, 4].map((delay_ms, i) => ({ event: "retry", attempt: i + 1, max_retries: 3, delay_ms, reason: "503 Service Unavailable" })));
  assert.equal(requests.length, 4);
});

testBoth("a lost reply is unknown, and is held until the caller asks again", async (t) => {
  const { errand, requests } = await openShop(t, (response) => response.destroy());
  await failure(errand.exec(create, order), { category: "network", outcome: "unknown", retryable: false });
  const held = await failure(errand.exec(create, order), { category: "outcome_unknown" });
  assert.deepEqual(held.actions, [{ do: "settle", id: held.call_id }, { do: "again" }]);
  await failure(errand.exec(create, order, { distinctFrom: [held.call_id] }), { category: "outcome_unknown" });
  await failure(errand.exec(create, order, { distinctFrom: "no id" }), { category: "validation" });
  assert.equal(requests.length, 1);
  assert.equal((await errand.exec(create, order, { again: true })).outcome, "succeeded");
});

testBoth("a lost write is looked for, and resumed by its id", async (t) => {
  const { errand, requests, cli } = await openShop(t, (response) => response.destroy(), '[{"item":"jam"},{"id":7,"item":"tea"}]');
  const { call_id } = await failure(errand.exec(create, order), { outcome: "unknown" });
  assert.deepEqual((await errand.check(call_id)).candidates, [{ id: 7, item: "tea" }]);
  await failure(errand.resume(call_id), { category: "outcome_unknown", outcome: "unknown" });
  cli("calls", "resolve", call_id, "--succeeded", "--data", '{"id":7}');
  assert.equal((await errand.resume(call_id, { jq: ".id" })).data, 7);
  assert.equal(requests.length, 2);
});

testBoth("options reach the command", async (t) => {
  const { errand, requests, project } = await openShop(t);
  assert.equal((await errand.dryRun(create, order)).body.item, "tea");
  assert.equal((await errand.exec(create, order, { demo: true })).demo, true);
  assert.equal(requests.length, 0);
  assert.equal((await errand.exec(create, order, { key: "--k", jq: ".item" })).data, "tea");
  assert.equal((await errand.exec(create, order, { key: "--k" })).replayed, true);
  assert.equal(requests.length, 1);
  await failure(errand.exec(create, order, { jq: ".item.deeper" }), { outcome: "succeeded" });
  const output = join(project, "reply.json");
  await errand.exec(create, { body: { amount: "much" } }, { noValidate: true, output, workflowId: "w", wait: true });
  assert.equal(readFileSync(output, "utf8"), '{"amount":"much"}');
  await failure(errand.exec("shop.orders.list", {}, { maxPages: 2 }), { message: "--max-pages needs --paginate, and must be at least 1" });
});

testBoth("accepted work is followed, and a page says that there is more", async (t) => {
  const accepted = (response) => response.writeHead(202, { Location: "/jobs/1", "Retry-After": "0" }).end();
  const { errand } = await openShop(t, accepted, "[7]", '{"items":[1],"has_more":true}');
  const done = await errand.exec(create, order, { poll: true, include: true });
  assert.deepEqual([done.data, done.polls, done.location], [[7], 1, "/jobs/1"]);
  assert.equal(done.headers["content-type"], "application/json");
  assert.equal((await errand.exec("shop.orders.list")).more, true);
});

testBoth("cancelling a write waits for its recorded outcome", async (t) => {
  const controller = new AbortController();
  const { errand, cli, requests } = await openShop(t, () => controller.abort("enough"));
  const error = await failure(errand.exec(create, order, controller), { category: "cancelled", outcome: "unknown", cause: "enough" });
  assert.equal(cli("calls", "show", error.call_id).outcome, "unknown");
  await failure(errand.exec("shop.orders.list", {}, controller), { category: "cancelled", outcome: "failed" });
  assert.equal(requests.length, 1);
});

testBoth("a callback that throws ends the call during its pause", async (t) => {
  const { errand, requests } = await openShop(t, (response) => response.writeHead(503, { "Retry-After": "50" }).end());
  const cause = new Error("too long");
  await failure(errand.exec("shop.orders.list", {}, { onRetry: () => { throw cause; } }), { category: "cancelled", cause });
  assert.equal(requests.length, 1);
});

test("a command that is killed leaves a write unknown", async (t) => {
  const { project, env } = await openShop(t, () => process.kill(Number(readFileSync(join(project, "pid"), "utf8")), "SIGKILL"));
  const wrapper = join(project, "wrapper");
  writeFileSync(wrapper, `#!/bin/sh\necho $$ >"${project}/pid"\necho a warning >&2\nexec "${binary}" "$@"\n`, { mode: 0o755 });
  await failure(new Errand({ binary: wrapper, project, env }).exec(create, order),
    { category: "subprocess", outcome: "unknown", retryable: false, message: "errand ended without a result (SIGKILL: a warning)" });
});

test("a command that cannot start has sent nothing", async (t) => {
  const { project } = await openShop(t);
  const unsent = { category: "subprocess", outcome: "failed" };
  await failure(new Errand({ binary: join(project, "absent") }).exec(create, order), unsent);
  await failure(new Errand({ project: "a\0b" }).exec(create, order), unsent);
});

testBoth("tools are found, listed and described", async (t) => {
  const { errand, cli } = await openShop(t);
  const ids = (tools) => tools.map((tool) => tool.canonical_id);
  cli("remove", "shop.receipts.upload");
  assert.deepEqual(ids(await errand.discover("-- get rid of an order", { top: 1 })), ["shop.orders.delete"]);
  assert.deepEqual(await errand.discover("receipt", { enabled: true }), []);
  assert.deepEqual(ids(await errand.list()), [create, "shop.orders.delete", "shop.orders.list"]);
  assert.ok((await errand.info(create)).input_schema.properties.body);
  await failure(errand.info("shop.nothing"), { category: "not_found", outcome: "failed" });
});

testBoth("a token is minted with its limits, and an unset one is refused", async (t) => {
  const { errand } = await openShop(t);
  const made = await errand.createToken({ tenant: "acme", only: [create, "shop.receipts.*"], expires: "30m" });
  assert.match(made.token, /^errand_/);
  assert.deepEqual([made.tenant, made.only], ["acme", [create, "shop.receipts.*"]]);
  assert.equal(Date.parse(made.expires_at) - Date.parse(made.created_at), 30 * 60_000);
  for (const options of [{ tenant: undefined }, { tenant: "" }, { only: [] }, { expires: "soon" }]) {
    await failure(errand.createToken(options), { category: "validation" });
  }
});
