// The child process, `errand pipe`. internal/door/pipe describes its lines.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Socket } from "node:net";

import { chooseBinary } from "./binary.js";
import { tryParse } from "./json.js";
import { bodyOf, byLine, type Frame, isCall, type Lost, readFrame, type Transport, type Watch } from "./operation.js";
import type { ClientOptions, Failure } from "./types.js";

export type Env = Record<string, string | undefined>;

// A call that kills its child must not go on killing the next, with everybody else's calls.
const MOST_DEATHS = 3;
// Clients that differ, as in a tenant's variable, each have a child. The least recently used ones end.
const MOST_CHILDREN = 8;

// Clients with the same settings share one, so that a client costs nothing and need not be closed.
const children = new Map<string, Child>();

/** All that a new process would differ by. */
interface Settings extends Pick<ClientOptions, "binary" | "project"> {
  env: Env;
  cwd: string | undefined;
}

function settingsOf({ binary, project }: ClientOptions, env: Env): Settings {
  const settings = { binary, project, env: { ...process.env, ...env } };
  try {
    return { ...settings, cwd: process.cwd() };
  } catch {
    // it has been removed
    return { ...settings, cwd: undefined };
  }
}

/** `need` says what calls for the binary, if a server would otherwise have done. */
export function throughChild(client: ClientOptions, env: Env, need?: string): Transport {
  const settings = settingsOf(client, env);
  return ({ route, fields, args }, watch) => {
    let deaths = 0;
    return async (resent) => {
      let child: Child;
      try {
        child = childFor(settings, need);
      } catch (cause) {
        return cannotRun(chooseBinary(client.binary), cause, need);
      }
      const end = await child.send(
        route,
        bodyOf(resent && isCall(route) ? { ...fields, resent } : fields, args),
        watch,
      );
      return "lost" in end && ++deaths >= MOST_DEATHS ? { ...end, final: true } : end;
    };
  };
}

function childFor(settings: Settings, need: string | undefined): Child {
  const key = JSON.stringify(settings);
  const known = children.get(key);
  const child = known?.usable ? known : new Child(settings, need);
  children.delete(key);
  children.set(key, child);
  for (const [oldKey, old] of children) {
    if (children.size <= MOST_CHILDREN) break;
    children.delete(oldKey);
    old.retire();
  }
  return child;
}

/** Resolves once the client's child, if it has one, has answered its calls and ended. */
export async function closeChild(client: ClientOptions, env: Env): Promise<void> {
  await children.get(JSON.stringify(settingsOf(client, env)))?.close();
}

function cannotRun(binary: string, cause: unknown, need: string | undefined): Lost {
  const why = need ? `, which ${need} needs` : "";
  const error = `cannot run ${binary}${why}; install errand or set ERRAND_BIN: ${String(cause)}`;
  return { lost: { error, category: "subprocess", retryable: false, outcome: "failed" }, doubt: false, final: true };
}

class Child {
  /** It takes new operations. */
  usable = true;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #waiting = new Map<string, { watch: Watch; end: (end: Frame | Lost) => void }>();
  #count = 0;
  #greeted = false;
  #awaited = false;
  #noise = "";

  constructor({ binary: chosen, project, env, cwd }: Settings, need: string | undefined) {
    const binary = chooseBinary(chosen);
    const argv = ["pipe", ...(project === undefined ? [] : [`--project=${project}`])];
    const child = (this.#process = spawn(binary, argv, { env, cwd, windowsHide: true }));
    this.#ended = new Promise((resolve) => {
      const end = (lost: Lost): void => {
        this.usable = false;
        for (const waiter of [...this.#waiting.values()]) waiter.end(lost);
        resolve();
      };
      child.on("error", (error) => {
        if (child.pid === undefined) end(cannotRun(binary, error, need));
      });
      child.on("close", (code, signal) => {
        end(this.#death(code, signal));
      });
    });
    if (child.pid === undefined) return;
    child.on("exit", () => {
      this.usable = false;
      setTimeout(() => child.stderr.destroy(), 100).unref(); // a process that it started may hold that open
    });
    child.stdin.on("error", () => undefined); // its death is reported as that
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.#noise = (this.#noise + text).slice(0, 2000)));
    const read = byLine((line) => {
      this.#hear(line);
    });
    child.stdout.on("data", (chunk: Buffer) => {
      try {
        read(chunk);
      } catch (error) {
        // such as a line longer than a string can be
        this.#noise = String(error);
        this.usable = false;
        child.stdin.end();
        child.stdout.destroy();
      }
    });
  }

  send(route: string, body: string, watch: Watch): Promise<Frame | Lost> {
    const id = String(++this.#count);
    const cancel = (): void => {
      this.#write(`${id} cancel\n`);
    };
    return new Promise((resolve) => {
      this.#waiting.set(id, {
        watch,
        end: (end) => {
          watch.signal?.removeEventListener("abort", cancel);
          this.#waiting.delete(id);
          this.#settle();
          resolve(end);
        },
      });
      this.#write(`${id} ${route} ${body}\n`);
      watch.signal?.addEventListener("abort", cancel);
      this.#settle();
    });
  }

  /** Lets it end once it has answered. */
  retire(): void {
    this.usable = false;
    this.#settle();
  }

  close(): Promise<void> {
    this.#awaited = true;
    this.retire();
    return this.#ended;
  }

  #write(line: string): void {
    if (this.#process.pid !== undefined) this.#process.stdin.write(line);
  }

  #hear(line: string): void {
    const space = line.indexOf(" ");
    this.#greeted ||= line === "0 {}";
    const waiter = this.#waiting.get(line.slice(0, space));
    if (!waiter) return;
    const frame = readFrame(line.slice(space + 1));
    if (frame.event) waiter.watch.onEvent?.(frame.event);
    else waiter.end(frame);
  }

  /** Only a child that is waited for keeps the program alive. It ends with its input. */
  #settle(): void {
    const child = this.#process;
    if (child.pid === undefined) return;
    const hold = this.#waiting.size > 0 || this.#awaited ? "ref" : "unref";
    child[hold]();
    for (const pipe of child.stdio) if (pipe instanceof Socket) pipe[hold]();
    if (!this.usable && this.#waiting.size === 0) child.stdin.end();
  }

  #death(code: number | null, signal: string | null): Lost {
    const said = this.#greeted ? undefined : (tryParse(this.#noise) as Failure | undefined);
    if (said?.category === "config") return { lost: { ...said, outcome: "failed" }, doubt: false, final: true };
    const words = (said?.error ?? this.#noise).trim().replace(/\s+/g, " ").slice(0, 500);
    const how = [signal ?? `exit ${String(code)}`, words].filter(Boolean).join(": ");
    const lost: Failure = {
      error: `errand ended without a result (${how})`,
      category: "subprocess",
      retryable: false,
      outcome: "failed",
    };
    if (said) lost.suggested_action = "install an errand that is as new as this SDK";
    return { lost, doubt: this.#greeted, final: !this.#greeted && signal === null };
  }
}
