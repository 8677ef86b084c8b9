import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { failure, openShop, testBoth } from "./shop.js";

const create = "shop.orders.create";
const order = { body: { item: "tea" } };
const lose = (response) => response.destroy();

testBoth("an unknown write is listed, shown and settled", async (t) => {
  const { errand, requests } = await openShop(t, lose);
  const { calls } = errand;
  assert.deepEqual(await calls.list(), []);
  const { call_id } = await failure(errand.exec(create, order), { outcome: "unknown" });
  assert.deepEqual(
    (await calls.list({ outcome: "unknown", tool: create, limit: 5 })).map((c) => c.call_id),
    [call_id],
  );
  assert.deepEqual((await calls.show(call_id)).request.body, order.body);
  await assert.rejects(calls.resolve(call_id, "failed", { ifAttempts: 7 }));
  assert.equal((await calls.resolve(call_id, "succeeded", { data: { id: 10n ** 19n } })).settled_by, "user");
  assert.equal((await calls.resume(call_id)).data.id, 10n ** 19n);
  assert.deepEqual([(await errand.exec(create, order)).replayed, requests.length], [true, 1]);
  for (const id of ["call_none", "..", "a/b?c"]) await failure(calls.show(id), { category: "not_found" });
});

testBoth("a tenant's call is denied, approved and resumed by its id alone", async (t) => {
  const { errand, requests, project } = await openShop(t);
  const { approvals } = errand;
  await errand.connections.connect(42, "shop", { access_token: "its-key" });
  await errand.exec("shop.orders.list", {}, { tenant: 42 });
  const policies = [{ id: "ask", target: [create], action: { type: "REQUIRES_APPROVAL", message: "ask first" } }];
  writeFileSync(join(project, ".errand/integrations/policies.json"), JSON.stringify({ policies }));
  const hold = async (item) =>
    (await failure(errand.exec(create, { body: { item } }, { tenant: 42 }), { category: "approval_required" }))
      .approval_id;
  const [jam, tea] = [await hold("jam"), await hold("tea")];
  assert.equal((await approvals.deny(jam, { note: "no jam" })).status, "denied");
  assert.deepEqual(
    (await approvals.list()).map((a) => [a.id, a.tenant]),
    [[tea, "42"]],
  );
  assert.equal((await approvals.list({ status: "all" })).length, 2);
  assert.equal((await approvals.approve(tea)).status, "approved");
  assert.deepEqual(
    [(await errand.resume(tea)).data, (await approvals.show(tea)).status, requests.length],
    [order.body, "used", 2],
  );
});

testBoth("a run is resumed, and another is cancelled", async (t) => {
  const { errand, requests } = await openShop(t, lose, lose);
  const { runs } = errand;
  const stop = async (amount) =>
    (await failure(errand.script(`return await call("${create}", input)`, { amount }), { outcome: "unknown" })).run_id;
  const [first, second] = [await stop(1), await stop(2)];
  assert.deepEqual((await runs.list({ state: "paused" })).map((r) => r.run_id).sort(), [first, second].sort());
  assert.equal((await runs.show(first)).steps[0].tool, create);
  await failure(runs.resume(first), { outcome: "unknown" });
  assert.deepEqual((await runs.resume(first, { again: true })).data, { amount: 1 });
  assert.deepEqual([(await runs.cancel(second, { ifState: "paused" })).state, requests.length], ["cancelled", 3]);
});
