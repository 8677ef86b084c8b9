import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Errand, ErrandError } from "errand-sdk";

export const binary = process.env.ERRAND_BIN;
assert.ok(binary, "ERRAND_BIN is not set; use sdk/run");
const serverBinary = join(dirname(binary), "errand-server");

// Runs a test with the child process, and again through a server with no binary.
export function testBoth(name, body) {
  test(`${name} (child)`, body);
  test(`${name} (server)`, body);
}

// Starts errand-server for a shop. `stop` kills it.
export async function serve({ project, env }, ...flags) {
  const child = spawn(serverBinary, ["--project", project, "--listen", "127.0.0.1:0", ...flags], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(child, "close");
  const [line] = await once(createInterface(child.stderr), "line");
  assert.ok(JSON.parse(line).url, line);
  return { url: JSON.parse(line).url, pid: child.pid, stop: () => (child.kill("SIGKILL"), closed) };
}

export function tokenFor({ env }, role) {
  return JSON.parse(
    execFileSync(serverBinary, ["token", "create", role, "--role", role, "--json"], { env, stdio: "pipe" }),
  ).token;
}

// A project on a loopback shop, with a server if the test's name asks for one. Each reply is a status, JSON text,
// or a function of the response; when they run out, the shop echoes the request's body.
export async function openShop(t, ...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({ method: request.method, url: request.url, headers: request.headers, body });
    const reply = replies.shift() ?? (body.startsWith("{") ? body : "{}");
    if (typeof reply === "function") return reply(response);
    const [status, json] = typeof reply === "number" ? [reply, '{"why":"scripted"}'] : [200, reply];
    response.writeHead(status, { "Content-Type": "application/json" }).end(json);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const project = mkdtempSync(join(tmpdir(), "errand sdk-"));
  const cleanups = [];
  t.after(async () => {
    server.close().closeAllConnections();
    for (const cleanup of cleanups.reverse()) await cleanup();
    rmSync(project, { recursive: true, maxRetries: 5 });
  });

  const env = { ERRAND_HOME: join(project, "home"), ERRAND_KEYRING: "off", SHOP_API_KEY: "the-owners-key" };
  const cli = (...args) =>
    JSON.parse(execFileSync(binary, [...args, "--json", "--project", project], { env, stdio: "pipe" }));
  const description = fileURLToPath(new URL("../../testdata/shop.yaml", import.meta.url));
  const url = `http://127.0.0.1:${server.address().port}`;
  cli("get", description, "--name", "shop", "--base-url", url);
  cli("add", "shop.*");
  const file = join(project, ".errand/integrations/manifest.json");
  const manifest = JSON.parse(readFileSync(file));
  manifest["shop.shop"].execution_policy = { base_delay_ms: 1, jitter: 0 };
  writeFileSync(file, JSON.stringify(manifest));

  const shop = { url, requests, replies, project, env, cli, cleanups, options: { project, env } };
  shop.connect = (more) => {
    const errand = new Errand({ ...shop.options, ...more });
    cleanups.push(() => errand.close());
    return errand;
  };
  if (t.name.endsWith("(server)")) {
    const token = tokenFor(shop, "admin");
    const { url, stop } = await serve(shop);
    cleanups.push(stop);
    shop.options = {
      server: url,
      token,
      binary: join(project, "absent"),
      env: { ERRAND_HOME: join(project, "client") },
    };
  }
  return Object.assign(shop, { errand: shop.connect() });
}

// Awaits a failure, and checks the fields that are given.
export async function failure(promise, want) {
  const error = await promise.then(
    (result) => assert.fail(`succeeded: ${JSON.stringify(result)}`),
    (e) => e,
  );
  assert.ok(error instanceof ErrandError, error);
  assert.deepEqual(Object.fromEntries(Object.keys(want).map((key) => [key, error[key]])), want, error.message);
  return error;
}
