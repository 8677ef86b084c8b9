import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { failure, openShop, testBoth } from "./shop.js";

function edit(file, change) {
  const json = JSON.parse(readFileSync(file));
  change(json);
  writeFileSync(file, JSON.stringify(json));
}

testBoth("a tenant connects, calls their own site and disconnects", async (t) => {
  const { errand, requests, project } = await openShop(t);
  const { connections } = errand;
  let site;
  edit(join(project, ".errand/integrations/manifest.json"), (manifest) => {
    site = `${manifest["shop.shop"].production_endpoint}/acme`;
    manifest["shop.shop"].tenant_endpoints = [site];
  });
  const call = () => errand.exec("shop.orders.list", {}, { tenant: "acme" });
  await failure(call(), { category: "auth", actions: [{ do: "connect", id: "shop" }] });

  const made = await connections.connect("acme", "shop", { access_token: "acmes-key", base_url: site });
  assert.deepEqual([made.state, made.base_url], ["ready", site]);
  await call();
  assert.deepEqual([requests[0].url, requests[0].headers["x-shop-key"]], ["/acme/orders", "acmes-key"]);
  assert.deepEqual((await connections.list("acme")).map((c) => [c.name, c.state]), [["shop", "ready"]]);
  await failure(connections.list(undefined), { category: "validation" });
  assert.equal((await connections.disconnect("acme", "shop")).removed, true);
  assert.deepEqual(await connections.list("acme"), []);

  const returnTo = "https://app.example.com/connected";
  await failure(connections.link("acme", "shop", { returnTo }), { category: "validation" });
  edit(join(project, ".errand/tooling.json"), (tooling) => {
    tooling.links = { url: "https://errand.example.com", return_to: [returnTo] };
  });
  const { url } = await connections.link("acme", "shop", { returnTo, baseUrl: site });
  assert.match(url, /^https:\/\/errand\.example\.com\/connect\/\w{26}$/);
  await failure(connections.confirm("acme", url.slice(-26)), { category: "not_found" });
});
