// One run of the command, from its arguments to its result or its error.
import { spawn } from "node:child_process";

import { chooseBinary } from "./binary.js";
import { ErrandError, unsent } from "./error.js";
import { tryParse } from "./json.js";
import type { CallEvent, CallOptions, ClientOptions, Failure } from "./types.js";

type Flag = string | number | boolean | undefined | readonly string[];

export interface Command {
  words: string[];
  flags?: Record<string, Flag>;
  operands?: readonly string[] | undefined;
  input?: string;
  /** It may send a write. */
  sends?: boolean;
}

export interface Output {
  value: object;
  text: string;
}

interface Exit {
  stdout: string;
  failure: Omit<Failure, "outcome"> | undefined;
  /** For a run that reported nothing: how it ended, and its last words. */
  how: string;
  /** Why the run was asked to stop, if it was. */
  stopped: { cause: unknown } | undefined;
}

export async function run(client: ClientOptions, command: Command, options: CallOptions): Promise<Output> {
  if (options.signal?.aborted) throw unsent("cancelled", "cancelled before it began", options.signal.reason);
  const binary = chooseBinary(client.binary);
  const exit = await start(binary, client, command, options).catch((cause: unknown) => {
    throw unsent("subprocess", `cannot run ${binary}; install errand or set ERRAND_BIN: ${String(cause)}`, cause);
  });
  // A whole result is the truth, whatever became of the process afterwards.
  const value = tryParse(exit.stdout);
  if (value) return { value, text: exit.stdout.trimEnd() };
  // The command leaves the outcome out only where it made no call.
  if (exit.failure) throw new ErrandError({ outcome: "failed", ...exit.failure }, exit.stopped);
  throw new ErrandError({
    error: `errand ended without a result (${exit.how})`,
    category: exit.stopped ? "cancelled" : "subprocess",
    retryable: false,
    outcome: command.sends ? "unknown" : "failed",
    ...(command.sends && { suggested_action: "see `errand calls list` for what became of a write" }),
  }, exit.stopped);
}

// Values are joined to their flags and operands follow "--", so no text can pass for a flag.
function argv({ words, flags, operands = [] }: Command, project: string | undefined): string[] {
  const all: Record<string, Flag> = { json: true, project, ...flags };
  const given = Object.entries(all).flatMap(([name, value]) =>
    value === undefined || value === false ? [] : [value].flat().map((v) => `--${name}=${String(v)}`));
  return [...words, ...given, "--", ...operands];
}

/** Rejects only if the process never started. */
function start(binary: string, client: ClientOptions, command: Command, { signal, onRetry, onWait }: CallOptions): Promise<Exit> {
  return new Promise((resolve, reject) => {
    const child = spawn(binary, argv(command, client.project), { env: { ...process.env, ...client.env }, windowsHide: true });
    child.on("error", (error) => {
      if (child.pid === undefined) reject(error);
    });
    if (child.pid === undefined) return;

    const exit: Exit = { stdout: "", failure: undefined, how: "", stopped: undefined };
    // Never SIGKILL: the command needs a moment to record the outcome and report it.
    const stop = (cause: unknown): void => {
      exit.stopped ??= { cause };
      child.kill("SIGTERM");
    };
    const abort = (): void => {
      stop(signal?.reason);
    };
    signal?.addEventListener("abort", abort);

    let noise = "";
    const hear = (line: string): void => {
      const message = tryParse(line);
      if (message && "category" in message && "error" in message) {
        exit.failure = message as Failure;
      } else if (message && "event" in message) {
        try {
          (message.event === "retry" ? onRetry : onWait)?.(message as CallEvent);
        } catch (cause) {
          stop(cause);
        }
      } else {
        noise = `${noise} ${line}`.slice(0, 500);
      }
    };
    let partial = "";
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      const [first = "", ...rest] = chunk.split("\n");
      const lines = [partial + first, ...rest];
      partial = lines.pop() ?? "";
      lines.forEach(hear);
    });
    const chunks: Buffer[] = [];
    child.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
    child.stdin.on("error", () => undefined); // a command that stops reading says why itself
    child.stdin.end(command.input);

    child.on("close", (code, killedBy) => {
      signal?.removeEventListener("abort", abort);
      hear(partial);
      exit.how = [killedBy ?? `exit ${String(code)}`, noise.trim()].filter(Boolean).join(": ");
      try {
        exit.stdout = Buffer.concat(chunks).toString();
      } catch (error) { // longer than a string can be
        exit.how = String(error);
      }
      resolve(exit);
    });
  });
}
