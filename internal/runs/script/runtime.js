// A script's event loop, with all that could differ between two passes replaced: the clock, chance and timers.
// It evaluates to a function that begins a turn with the parent's line, or with no argument ends one.
(() => {
  "use strict";
  const { parse, stringify, rawJSON } = JSON;
  const { send } = globalThis;
  const evaluate = eval; // by another name it sees no variable of this function
  for (const name of ["send", "WeakRef", "FinalizationRegistry", "SharedArrayBuffer", "Atomics"]) {
    delete globalThis[name];
  }
  const tell = (message) => send(stringify(message), false);

  // A whole number that a double would round is a BigInt, and is written back as it came.
  const keepDigits = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const parseExactly = (text) => (/[:,[\s-]\d{16}/.test(text) ? parse(text, keepDigits) : parse(text));
  BigInt.prototype.toJSON = function () {
    return rawJSON(this.toString());
  };

  let now;
  const RealDate = Date;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (_, args, target) => Reflect.construct(RealDate, args.length ? args : [now], target),
    apply: () => new RealDate(now).toString(),
  });
  RealDate.now = () => now;

  // This is sfc32, a small generator with 128 bits of state.
  function seeded(seed) {
    let [a, b, c, d] = [1, 2, 3, 4];
    const next = () => {
      const sum = (a + b + d++) | 0;
      [a, b, c] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + sum) | 0];
      return sum >>> 0;
    };
    for (const letter of seed + " ".repeat(12)) {
      a ^= letter.charCodeAt(0);
      next();
    }
    return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  }

  const timers = new Map();
  let timersSet = 0;
  const setTimer = (repeats) => (run, delay, ...args) => {
    if (typeof run !== "function") throw new TypeError("a timer takes a function");
    const every = Math.min(Math.max(Math.ceil(delay) || 0, 0), 2 ** 31);
    timers.set(++timersSet, { id: timersSet, due: now + every, every, repeats, run: () => run(...args) });
    return timersSet;
  };
  const clearTimer = (id) => void timers.delete(id);
  const nextTimer = () => timers.values().reduce((first, t) => (first && first.due <= t.due ? first : t), null);

  function fireTimer() {
    const timer = nextTimer();
    timers.delete(timer.id);
    if (timer.repeats) timers.set(timer.id, { ...timer, due: now + timer.every });
    timer.run();
  }

  // Only the script's own frames are in <input>.
  const lineOf = (error) => Number(/<input>:(\d+)/.exec(error?.stack)?.[1] ?? 0);

  const waiting = [];
  const underWay = new Map();
  const callErrors = new WeakMap();
  let callsMade = 0;
  let atOnce;

  const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

  async function call(tool, args, options) {
    if (typeof tool !== "string" || !isObject(args ?? {}) || !isObject(options ?? {})) {
      throw new TypeError("call takes a tool's id, an object of arguments, and an object of options");
    }
    const { jq = "", paginate = false, ...others } = options ?? {};
    if (typeof jq !== "string" || typeof paginate !== "boolean" || Object.keys(others).length > 0) {
      throw new TypeError("the options of call are jq, a string, and paginate, true or false");
    }
    const line = lineOf(new Error());
    const text = toParent({ call: { n: callsMade + 1, line, tool, args: args ?? {}, jq, paginate } });
    return new Promise((resolve, reject) => waiting.push({ n: ++callsMade, line, text, resolve, reject }));
  }

  // As JSON, a promise is {}, which a provider may well take. A replacer would cost a call for every value.
  let refusesPromises = false;
  Promise.prototype.toJSON = function (key) {
    if (refusesPromises) throw new TypeError(`${stringify(key)} is a promise; await it`);
    return this;
  };
  function toParent(value) {
    refusesPromises = true;
    try {
      return stringify(value);
    } finally {
      refusesPromises = false;
    }
  }

  // A dry run's stand-in for a result. Any use of it but an await ends the run.
  function unsent(n) {
    const stop = () => tell({ end: { needs: n } });
    const traps = ["set", "has", "ownKeys", "getOwnPropertyDescriptor"].map((name) => [name, stop]);
    return new Proxy({}, { ...Object.fromEntries(traps), get: (_, key) => (key === "then" ? undefined : stop()) });
  }

  function endCall(event) {
    const { resolve, reject, line } = underWay.get(event.n);
    underWay.delete(event.n);
    if (!event.failure) return resolve(event.unsent ? unsent(event.n) : event.data);
    const error = Object.assign(new Error(event.failure.error), event.failure, { stack: `at <input>:${line}` });
    callErrors.set(error, event.n);
    reject(error);
  }

  function show(value) {
    if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
    try {
      return stringify(value instanceof Map || value instanceof Set ? [...value] : value);
    } catch {
      return String(value);
    }
  }
  const log = (...values) => void tell({ log: values.map(show).join(" ").slice(0, 4000) });

  let returned, threw;
  function fail(error) {
    // QuickJS throws null when it has no room left to make an error.
    const text = error === null ? "InternalError: out of memory" : show(error).slice(0, 4000);
    threw ??= { text, line: lineOf(error), n: callErrors.get(error) };
  }

  function begin(opening) {
    atOnce = opening.atOnce;
    Math.random = seeded(opening.seed);
    Object.assign(globalThis, {
      input: opening.input,
      call,
      log,
      console: { log, info: log, warn: log, error: log, debug: log },
      performance: { now: () => now - opening.at },
      setTimeout: setTimer(false),
      setInterval: setTimer(true),
      clearTimeout: clearTimer,
      clearInterval: clearTimer,
    });
    // The code starts on the first line, so that errors have its own line numbers.
    const main = evaluate(`(async function () {${opening.code.replace(/^#!/, "//")}\n})`);
    main().then((value) => (returned = { value, early: waiting.length + underWay.size > 0 }), fail);
  }

  function endTurn() {
    // As after main() with no await. Its result and its errors would be lost, and a second try would repeat its writes.
    if (returned && returned.value === undefined && waiting[0]?.n === 1) {
      threw ??= { text: "it ended without awaiting any call, so none was made", line: waiting[0].line };
    }
    if (threw) return tell({ end: { threw } });
    while (waiting.length > 0 && underWay.size < atOnce) {
      const { text, ...started } = waiting.shift();
      underWay.set(started.n, started);
      send(text, true);
    }
    const timer = nextTimer()?.due;
    if (!returned || underWay.size > 0) return tell({ end: { timer } });
    const value = toParent(returned.value) ?? "null";
    send(`{"end":{"early":${returned.early},"timer":${timer ?? 0},"value":${value}}}`, false);
  }

  return (line) => {
    try {
      if (line === undefined) return endTurn();
      const given = parseExactly(line);
      now = given.at;
      if ("code" in given) begin(given);
      else if (given.n > 0) endCall(given);
      else fireTimer();
    } catch (error) {
      fail(error);
      if (line === undefined) endTurn();
    }
  };
})();
