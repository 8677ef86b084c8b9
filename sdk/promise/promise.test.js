// The promise, for each SDK and each way to errand: whatever dies and whenever, the answer is true,
// and the same call made again repeats no write that its caller has not been told of.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { isRunning, pause, until, World } from "./world.js";

const HELD = "unknown outcome_unknown";
const REPLAYED = "succeeded replayed";
// The child's death is reported by name. The outcome is the same.
const died = (w) => (w.way === "child" ? "unknown subprocess" : HELD);
// More than a pipe or a socket holds, so that errand is still writing it to a program that has been paused.
const LONG = JSON.stringify({ pad: "x".repeat(9 << 20) });

// Makes the call, and does something once the provider has applied it.
async function during(w, act, options) {
  const arrival = w.arrival();
  const answer = w.order(options);
  const early = answer.then((said) => assert.fail(`it was not sent: ${said}`));
  await act(await Promise.race([arrival, early]));
  return answer;
}

// The same, once errand has recorded the reply. The program is paused meanwhile, so it has acknowledged nothing.
function after(w, act, json, options) {
  return during(
    w,
    async (reply) => {
      const { program } = w;
      await pause(program.pid);
      reply(json);
      await until(() => w.record.outcome === "succeeded");
      await act();
      program.kill("SIGCONT");
    },
    options,
  );
}

// `act` makes a call and gives its answer, which must be `gets`, after `effects` writes (1 if not given).
// The same call then gets `then`: "succeeded" is one more write, and anything else is none.
const cases = [
  { name: "nothing goes wrong", act: (w) => w.order(), gets: "succeeded", then: "succeeded" },
  {
    name: "errand is killed before the call",
    gets: "succeeded",
    then: "succeeded",
    act: async (w) => (await w.read(), await w.killErrand(), w.order()),
  },
  {
    name: "errand is killed before it has read the call",
    gets: "succeeded",
    then: "succeeded",
    act: async (w) => {
      await w.read();
      await pause(w.errand);
      const answer = w.order();
      await w.killErrand();
      return answer;
    },
  },
  {
    name: "errand is killed during the send",
    ways: ["child", "server"],
    act: (w) => during(w, () => w.killErrand()),
    gets: died,
    then: HELD,
  },
  {
    name: "errand is killed during a send with a provider's key",
    ways: ["child", "server"],
    options: { tool: "keyed.orders.create" },
    act: (w, options) => during(w, () => w.killErrand(), options),
    gets: "succeeded",
    then: "succeeded",
  },
  {
    name: "errand is killed during a model's send",
    ways: ["child", "server"],
    options: { model: true },
    act: (w, options) => during(w, () => w.killErrand(), options),
    gets: died,
    then: HELD,
  },
  {
    name: "errand is killed during a send that was asked for again",
    ways: ["child", "server"],
    effects: 2,
    gets: died,
    then: HELD,
    act: async (w) => {
      w.shop.replies.push((response) => response.destroy());
      assert.equal(await w.order(), "unknown network");
      return during(w, () => w.killErrand(), { again: true });
    },
  },
  {
    name: "the child is killed during its server's send",
    ways: ["relay"],
    gets: REPLAYED,
    then: "succeeded",
    act: (w) => during(w, async (reply) => (await w.killErrand(), reply())),
  },
  {
    name: "errand is killed while it answers",
    act: (w) => after(w, () => w.killErrand(), LONG),
    gets: REPLAYED,
    then: "succeeded",
  },
  {
    name: "errand is killed before the acknowledgement",
    act: (w) => after(w, () => w.killErrand()),
    gets: /^succeeded( replayed)?$/,
    then: "succeeded", // it may not have written the answer yet
  },
  {
    name: "errand is told to stop during the send",
    ways: ["child", "server"],
    gets: "succeeded",
    then: "succeeded",
    act: (w) => during(w, (reply) => Promise.all([w.killErrand("SIGTERM"), reply()])),
  },
  {
    name: "the answer is lost",
    ways: ["server"],
    gets: REPLAYED,
    then: "succeeded",
    act: async (w, options, t) => (await w.throughNetwork(t, () => true), w.order()),
  },
  {
    name: "a model's answer is lost",
    ways: ["server"],
    options: { model: true },
    gets: REPLAYED,
    then: REPLAYED,
    act: async (w, options, t) => (
      await w.throughNetwork(t, (asked) => asked.includes("/toolset/call")),
      w.order(options)
    ),
  },
  {
    name: "the acknowledgement's answer is lost",
    ways: ["server"],
    gets: "succeeded",
    then: "succeeded",
    act: async (w, options, t) => {
      await w.throughNetwork(t, (asked) => asked.includes("/acknowledge"));
      return w.order().finally(() => assert.ok(w.lost));
    },
  },
  {
    name: "the program is killed during the send",
    gets: "killed",
    then: REPLAYED,
    act: (w) => during(w, async (reply) => (await w.restartProgram(), reply())),
  },
  {
    name: "the program is killed before it acknowledges",
    act: (w) => after(w, () => w.restartProgram()),
    gets: "killed",
    then: REPLAYED,
  },
  {
    name: "the call is cancelled during the send",
    cancels: true,
    act: (w) => during(w, () => w.cancel()),
    gets: "unknown cancelled",
    then: HELD,
  },
  {
    name: "a model's call is cancelled during the send",
    options: { model: true },
    act: (w, options) => during(w, () => w.cancel(), options),
    gets: "unknown cancelled",
    then: HELD,
  },
  {
    name: "Ctrl+C reaches the process group during the send",
    cancels: true,
    gets: "unknown cancelled",
    then: HELD,
    act: async (w) => {
      await w.read();
      const errand = w.errand;
      const answer = await during(w, () => process.kill(-w.program.pid, "SIGINT"));
      await w.read();
      assert.equal(w.errand, errand);
      return answer;
    },
  },
];

const worlds = [
  ["typescript", "child"],
  ["typescript", "server"],
  ["typescript", "relay"],
  ["python", "child"],
  ["python", "server"],
  ["python", "relay"],
  ["asyncio", "child"],
  ["asyncio", "server"],
];

describe("the promise", { concurrency: 2, timeout: 300_000 }, () => {
  for (const [language, way] of worlds) {
    test(`${language}, ${way}`, { concurrency: 1 }, async (t) => {
      const w = await World.open(t, language, way);
      // asyncio differs only in how it waits.
      const chosen = cases.filter(
        ({ ways, cancels }) => (ways?.includes(way) ?? true) && (cancels || language !== "asyncio"),
      );
      for (const { name, act, options, gets, effects = 1, then } of chosen) {
        await t.test(name, { timeout: 60_000 }, async (t) => {
          w.nextCase();
          const [answer, want] = [await act(w, options, t), typeof gets === "function" ? gets(w) : gets];
          (want instanceof RegExp ? assert.match : assert.equal)(answer, want);
          assert.equal(w.effects, effects);
          assert.deepEqual([await w.order(options), w.effects], [then, effects + Number(then === "succeeded")]);
        });
      }
      await t.test("the program ends by itself, and its children with it", async () => {
        const before = w.children.length;
        await w.restartProgram();
        for (let n = 0; n < 3; n++) await w.read();
        assert.equal(w.children.length - before, way === "server" ? 0 : 1);
        w.program.stdin.end();
        assert.deepEqual(await w.exited, [0, null]);
        await until(() => !w.children.some(isRunning));
      });
    });
  }
});
