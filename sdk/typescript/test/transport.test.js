import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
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
  await errand.exec(list);
  rmSync(env.ERRAND_HOME, { recursive: true }); // after the one request that made the store, and then after several
  await errand.exec(create, order, { key: "k" });
  assert.equal(cli("calls", "list").calls.length, 1);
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
  const untrusting = [binary, join(shop.project, "absent")].map((binary) => new Errand({ server, token, binary }));
  await Promise.all(untrusting.map((errand) => failure(errand.exec(create, order), { category: "network", outcome: "failed" })));
  const errand = new Errand({ server, token, env: { SSL_CERT_FILE: cert } });
  for (const amount of [1, 2]) assert.deepEqual((await errand.exec(create, { body: { amount } })).data, { amount });
  assert.equal(shop.requests.length, 2);
  if (process.platform !== "linux") return;
  // Only the binary finds an authority here.
  const trusting = new Errand({ server, token, env: { SSL_CERT_DIR: shop.project } });
  for (const made of [3, 4]) {
    await trusting.exec(create, order);
    assert.equal(shop.requests.length, made);
  }
});

// Stands before a shop's server, and notes each path. `refuse` may answer in its place.
async function front({ options, cleanups }, refuse = () => false) {
  const paths = [];
  const proxy = createServer((request, response) => {
    const { method, headers, url } = request;
    paths.push(url);
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    if (!refuse(request, response)) request.pipe(forward(options.server + url, { method, headers }, pass));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  cleanups.push(() => proxy.close().closeAllConnections());
  return { server: `http://127.0.0.1:${proxy.address().port}`, paths };
}

test("a toolset goes through the binary to a server that lacks its routes (server)", async (t) => {
  const shop = await openShop(t);
  const { server } = await front(shop, ({ method, url }, response) => {
    const error = { error: `the server has no route ${method} ${url}`, category: "not_found", retryable: false };
    const lacks = /^\/v1\/toolset\/(call|definitions)/.test(url);
    return lacks && response.writeHead(404, { "Errand-Server": "1" }).end(JSON.stringify(error));
  });
  const advice = { outcome: "failed", suggested_action: "upgrade the server, or install errand here" };
  await failure(shop.connect({ server }).toolset(), advice);
  const tools = await shop.connect({ server, binary }).toolset();
  const told = await tools.dispatch({ type: "tool_use", id: "1", name: "shop_orders_create", input: order });
  assert.deepEqual([JSON.parse(told.content).data, shop.requests.length], [order.body, 1]);
});

test("a read is one request, even by POST (server)", async (t) => {
  const shop = await openShop(t);
  const file = join(shop.project, ".errand/integrations/manifest.json");
  const manifest = JSON.parse(readFileSync(file));
  manifest["shop.shop"].execution_policy.tools = { [create]: { effect: "read" } };
  writeFileSync(file, JSON.stringify(manifest));
  const { server, paths } = await front(shop);
  for (const tool of [list, create]) await shop.connect({ server }).exec(tool);
  assert.deepEqual(paths, ["/v1/exec", "/v1/exec"]);
});
