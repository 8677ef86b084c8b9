import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { binary, openShop } from "./shop.js";

// What the types accept is checked in types/.
test("types are the same here and through a server (server)", async (t) => {
  const { cli, options } = await openShop(t);
  const args = ["types", "--language", "python", "--only", "shop.orders.*"];
  const env = { ...options.env, ERRAND_URL: options.server, ERRAND_TOKEN: options.token };
  const text = execFileSync(binary, args, { env, encoding: "utf8" });
  assert.match(text, /^ShopOrdersCreateArgs = /m);
  assert.doesNotMatch(text, /receipts/);
  assert.equal(text, cli(...args).text);
});
