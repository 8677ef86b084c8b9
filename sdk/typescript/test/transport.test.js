import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import { Errand } from "errand-sdk";

import { binary, failure, openShop, serve, testBoth, tokenFor } from "./shop.js";

const [create, list, upload] = ["shop.orders.create", "shop.orders.list", "shop.receipts.upload"];
const order = { body: { item: "tea" } };

testBoth("files are the client's", async (t) => {
  const bytes = Buffer.alloc(200_000, 0xfe);
  const picture = (response) => response.writeHead(200, { "Content-Type": "image/png" }).end(bytes);
  const { errand, requests, project, options } = await openShop(t, picture, picture, picture, picture);
  const saved = await errand.exec(list);
  assert.ok(saved.saved_to.startsWith(options.env.ERRAND_HOME) && JSON.parse(saved.text).saved_to === saved.saved_to);
  const told = await (
    await errand.toolset()
  ).dispatch({ type: "tool_use", id: "1", name: "shop_orders_list", input: {} });
  const [folder, link] = [join(project, "out"), join(project, "link")];
  mkdirSync(folder);
  writeFileSync(join(folder, "old"), "old");
  symlinkSync(join(folder, "old"), link);
  await errand.exec(list, {}, { output: link });
  for (const path of [saved.saved_to, JSON.parse(told.content).saved_to, join(folder, "old")])
    assert.ok(readFileSync(path).equals(bytes), path);
  assert.deepEqual(
    [readdirSync(folder), (await errand.exec(list, {}, { output: "/dev/null" })).saved_to],
    [["old"], "/dev/null"],
  );

  const scan = join(project, 'a "scan" é.txt');
  writeFileSync(scan, "receipt ".repeat(100_000));
  await errand.exec(upload, { body: { scan: { $file: scan } } });
  assert.ok(requests[4].body.includes("receipt ".repeat(100_000)));
  const refused = { category: "validation", outcome: "failed" };
  for (const $file of [folder, join(project, "absent")])
    await failure(errand.exec(upload, { body: { scan: { $file } } }), refused);
  for (const output of [folder, join(project, "absent", "x")])
    await failure(errand.exec(create, order, { output }), refused);
  assert.equal(requests.length, 5);
});

testBoth("calls overlap, and closing waits for them", async (t) => {
  const waiting = [];
  const together = (response) => waiting.push(response) === 3 && waiting.forEach((r) => r.end());
  const { errand, requests } = await openShop(t, together, together, together);
  const made = [1, 2, 3].map((amount) => errand.exec(create, { body: { amount } }));
  await errand.close();
  assert.equal(new Set((await Promise.all(made)).map((result) => result.call_id)).size, 3);
  assert.deepEqual([(await errand.exec(create, { body: { amount: 1 } })).replayed, requests.length], [undefined, 4]);
});

test("the child finds the project, the store and the environment as a command would", async (t) => {
  const { errand, cli, env, requests, project } = await openShop(t);
  await errand.exec(create, order, { key: "k" });
  await errand.exec(list);
  cli("remove", list);
  await assert.rejects(errand.exec(list), /not enabled/);
  rmSync(env.ERRAND_HOME, { recursive: true });
  const { call_id } = await errand.exec(create, order, { key: "k" });
  assert.deepEqual([cli("calls", "list").calls.map((c) => c.call_id), requests.length], [[call_id], 3]);

  process.env.ERRAND_DEMO = "1";
  try {
    assert.deepEqual([(await errand.exec(create, order))._simulated, requests.length], [true, 3]);
    assert.equal((await errand.simulation.show()).tools[create].applied, 1);
    await failure(errand.exec(list), { _simulated: true });
    await errand.simulation.reset();
    assert.deepEqual((await errand.simulation.show()).tools, {});
    await errand.close();
  } finally {
    delete process.env.ERRAND_DEMO;
  }
  rmSync(join(project, ".errand"), { recursive: true });
  await failure(errand.list(), { category: "config" });
});

test("what needs the binary gets it, and no test makes a real call (server)", async (t) => {
  const { connect, options, requests } = await openShop(t);
  const testing = (value) => ({ env: { ...options.env, ERRAND_DEMO: value } });
  const error = await failure(connect(testing("1")).exec(create, order), { category: "subprocess", outcome: "failed" });
  assert.match(error.message, /which ERRAND_DEMO needs/);
  await failure(connect({ ...testing("1"), binary }).exec(create, order), { category: "config", outcome: "failed" });
  await failure(connect({ token: undefined, binary }).exec(create, order), { category: "auth", outcome: "failed" });
  await failure(connect({ token: "errand_wrong" }).exec(create, order), { category: "auth", outcome: "failed" });
  assert.equal(requests.length, 0);
  await connect(testing("0")).exec(create, order);
});

test("a token goes only to its server, and is never shown", async (t) => {
  const paths = [];
  const moved = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(307, { Location: "/elsewhere", Connection: "close" }).end();
  }).listen(0, "127.0.0.1");
  await once(moved, "listening");
  t.after(() => moved.close().closeAllConnections());
  const [address, token] = [`127.0.0.1:${moved.address().port}`, "errand_secret"];
  for (const [options, category] of [
    [{ server: `http://${address}/under/` }, "config"],
    [{ server: `http://0.0.0.0:${moved.address().port}` }, "config"],
    [{ server: `http://ada:${token}@${address}` }, "config"],
    [{ server: `http://${address}`, project: "." }, "config"],
    [{ server: `http://${address}`, token: `${token}\nX: y` }, "auth"],
    [{ server: "" }, "config"],
  ]) {
    const errand = new Errand({ token, ...options });
    const error = await failure(errand.exec(create, order), { category, outcome: "failed" });
    assert.ok(!inspect([errand, error], { depth: 9, showHidden: true }).includes(token));
  }
  assert.deepEqual(paths, ["/under/v1/exec"]);
  await once(moved.close(), "close");
  await failure(new Errand({ server: `http://${address}`, token }).exec(create, order), {
    category: "network",
    outcome: "failed",
    retryable: true,
  });
});

test("a server's certificate is checked", async (t) => {
  const shop = await openShop(t);
  const [cert, key] = [join(shop.project, "cert.pem"), join(shop.project, "key.pem")];
  const made =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=errand -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...made.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
  const token = tokenFor(shop, "agent");
  const { url: server, stop } = await serve(shop, "--tls-cert", cert, "--tls-key", key);
  shop.cleanups.push(stop);
  await failure(new Errand({ server, token }).exec(create, order), { category: "network", outcome: "failed" });
  const errand = new Errand({ server, token, env: { SSL_CERT_FILE: cert } });
  for (const amount of [1, 2]) assert.deepEqual((await errand.exec(create, { body: { amount } })).data, { amount });
  assert.equal(shop.requests.length, 2);
});
