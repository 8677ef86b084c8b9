// What the cases of promise.test.js act on: a program that uses an SDK, the errand behind it, and a provider.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { binary, openShop, serve, tokenFor } from "../typescript/test/shop.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const python = [here("../../.tools/sdk-python/bin/python"), "-B", "-W", "error", here("driver.py")];
export const programs = { typescript: [process.execPath, here("driver.js")], python, asyncio: [...python, "asyncio"] };

export async function until(condition) {
  while (!(await condition())) await sleep(20);
}

// A process that has ended, and that nobody has waited for yet, is not running.
export function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

// Until one thread has taken the signal, the others go on.
export async function pause(pid) {
  process.kill(pid, "SIGSTOP");
  const isPaused = (thread) => /\) T /.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, "utf8"));
  await until(() => {
    try {
      return readdirSync(`/proc/${pid}/task`).every(isPaused);
    } catch {
      // a thread has just ended
      return false;
    }
  });
}

// The way is "child", "server", or "relay": a child before a server, as a saved login has it.
export class World {
  static async open(t, language, way) {
    const world = Object.assign(new World(), { language, way, shop: await openShop(t), count: 0 });
    const { project, env, cleanups, cli, url } = world.shop;
    cli("get", here("../testdata/shop.yaml"), "--name", "keyed", "--base-url", url);
    cli("add", "keyed.*");
    const file = join(project, ".errand/integrations/manifest.json");
    const manifest = JSON.parse(readFileSync(file));
    manifest["keyed.keyed"].execution_policy = { idempotency: { mode: "dynamic" } };
    writeFileSync(file, JSON.stringify(manifest));
    env.KEYED_API_KEY = "the-owners-key";

    const token = way === "child" ? "" : tokenFor(world.shop, "admin");
    const wrapper = join(project, "errand");
    writeFileSync(wrapper, `#!/bin/sh\necho $$ >>"${project}/pids"\nERRAND_TOKEN=${token} exec "${binary}" "$@"\n`, {
      mode: 0o755,
    });
    world.env = { ...env, ERRAND_PROJECT: project, ERRAND_BIN: wrapper };
    if (way !== "child") {
      world.server = await serve(world.shop);
      cleanups.push(() => world.server.stop());
      world.env = { ERRAND_HOME: join(project, "client"), ERRAND_URL: world.server.url, ERRAND_BIN: wrapper };
    }
    if (way === "server") Object.assign(world.env, { ERRAND_TOKEN: token, ERRAND_BIN: join(project, "absent") });
    cleanups.push(() => world.killProgram());
    world.startProgram();
    return world;
  }

  // Each case has an order of its own, which a model could not be rewording.
  nextCase() {
    this.item = `item ${++this.count}`;
    this.shop.replies.length = 0;
  }

  // The provider applies each request that it gets, but one with a key only once.
  get effects() {
    const requests = this.shop.requests.filter(({ body }) => body.includes(`"${this.item}"`));
    return new Set(requests.map(({ headers }, n) => headers["idempotency-key"] ?? n)).size;
  }

  // Resolves once the provider has applied the next request, with what replies to it.
  arrival() {
    return new Promise((arrived) =>
      this.shop.replies.push((response) =>
        arrived((json = "{}") => response.writeHead(200, { "Content-Type": "application/json" }).end(json)),
      ),
    );
  }

  startProgram(env = {}) {
    const [command, ...args] = programs[this.language];
    this.program = spawn(command, args, { env: { ...this.env, ...env }, detached: true });
    this.program.stderr.on("data", (text) => process.stderr.write(text));
    this.exited = once(this.program, "exit");
    this.answers = createInterface(this.program.stdout)[Symbol.asyncIterator]();
  }

  async killProgram() {
    this.program.kill("SIGKILL");
    await this.exited;
  }

  async restartProgram(env) {
    await this.killProgram();
    this.startProgram(env);
  }

  // Resolves with the outcome, any category, and "replayed" if it was.
  async order(options = {}) {
    const args = { body: { item: this.item, amount: this.count } };
    this.program.stdin.write(`${JSON.stringify({ tool: "shop.orders.create", args, ...options })}\n`);
    const { value } = await this.answers.next();
    if (!value) return "killed";
    const { outcome, category, replayed } = JSON.parse(value);
    return [outcome, category, replayed && "replayed"].filter(Boolean).join(" ");
  }

  // The program is then under way, with its child or its connection.
  async read() {
    assert.equal(await this.order({ tool: "shop.orders.list", args: {} }), "succeeded");
  }

  cancel() {
    this.program.stdin.write("cancel\n");
  }

  // The journal's record of the latest write.
  get record() {
    return this.shop.cli("calls", "list", "-n", "1").calls[0];
  }

  get children() {
    const file = join(this.shop.project, "pids");
    return existsSync(file) ? readFileSync(file, "utf8").trim().split("\n").map(Number) : [];
  }

  // What the SDK itself talks to.
  get errand() {
    return this.way === "server" ? this.server.pid : this.children.at(-1);
  }

  // A server is started again on its address, as its supervisor would. A child is the SDK's to start.
  async killErrand(signal = "SIGKILL") {
    const pid = this.errand;
    process.kill(pid, signal);
    await until(() => !isRunning(pid));
    if (this.way === "server") this.server = await serve(this.shop, "--listen", new URL(this.server.url).host);
  }

  // Puts a network before the server. It loses the first reply for which `loses` holds, and cuts that connection.
  async throughNetwork(t, loses) {
    const { port } = new URL(this.server.url);
    const network = createServer((near) => {
      const far = connect(port, "127.0.0.1");
      let asked = "";
      for (const [one, other] of [
        [near, far],
        [far, near],
      ])
        one.on("error", () => {}).on("close", () => other.destroy());
      near.on("data", (chunk) => (asked += chunk)).pipe(far);
      far.on("data", (chunk) => {
        if (this.lost || !loses(asked)) return near.write(chunk);
        this.lost = true;
        near.destroy();
      });
    }).listen(0, "127.0.0.1");
    await once(network, "listening");
    this.lost = false;
    await this.restartProgram({ ERRAND_URL: `http://127.0.0.1:${network.address().port}` });
    t.after(async () => {
      await this.restartProgram();
      network.close();
    });
  }
}
