// Through a server, files are still the client's: those that the arguments name go up, and a reply's body comes down.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";

import { unsent } from "./error.js";
import type { Frame } from "./operation.js";
import type { Failure, Result } from "./types.js";

const stat = (path: string): fs.Stats | undefined => {
  try {
    return fs.statSync(path);
  } catch {
    return undefined;
  }
};

/** Finds the usual mistakes before anything is sent. */
export function checkOutput(path: string): void {
  if (stat(path)?.isDirectory()) throw unsent("validation", `the output ${path} is a folder; name a file`);
  if (!stat(dirname(path))?.isDirectory()) {
    throw unsent("validation", `the output ${path} cannot be written: there is no folder ${dirname(path)}`);
  }
}

function names(value: unknown, path: string): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).some((v) => names(v, path));
  return value === path || value === `@${path}`;
}

/** The files that the server says the arguments name, which only the tool's schema can tell. */
export class Uploads {
  /** By path, why a file is not sent. */
  unreadable: Record<string, string> | undefined;
  readonly #args: string;
  readonly #paths: string[] = [];

  constructor(args = "{}") {
    this.#args = args;
  }

  /** Reports whether there is anything new to send. */
  add(missing: string[] = []): boolean {
    const args: unknown = missing.length && JSON.parse(this.#args);
    // A server cannot ask for a file that the caller never named.
    const added = missing.filter(
      (path) => !this.#paths.includes(path) && !Object.hasOwn(this.unreadable ?? {}, path) && names(args, path),
    );
    for (const path of added) {
      try {
        if (!fs.statSync(path).isFile())
          throw new Error("it is not a regular file, so a retry could not read it again");
        fs.accessSync(path, fs.constants.R_OK);
        this.#paths.push(path);
      } catch (cause) {
        // "ENOENT: no such file or directory, stat 'x'"
        this.unreadable = { ...this.unreadable, [path]: (cause as Error).message.replace(/^E\w+: ([^,]*),.*/s, "$1") };
      }
    }
    return added.length > 0;
  }

  /** The call and each file under its path, if there are any. */
  form(call: string): { type: string; write: (to: Writable) => Promise<void> } | undefined {
    if (this.#paths.length === 0) return undefined;
    const boundary = randomUUID();
    const write = (to: Writable): Promise<void> =>
      pipeline(parts(boundary, call, this.#paths), (chunks) => pour(chunks, to));
    return { type: `multipart/form-data; boundary=${boundary}`, write };
  }
}

/** Unlike a pipe, it leaves `to` open after a failure, so that its owner can tell whose the failure was. */
async function pour(chunks: AsyncIterable<string | Buffer>, to: Writable): Promise<void> {
  for await (const chunk of chunks) {
    if (to.destroyed) return;
    await new Promise((written) =>
      to.once("close", written).write(chunk, () => {
        to.off("close", written);
        written(undefined);
      }),
    );
  }
  to.end();
}

async function* parts(boundary: string, call: string, paths: string[]): AsyncGenerator<string | Buffer> {
  const head = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n`;
  yield `${head("call")}${call}\r\n`;
  for (const path of paths) {
    const was = stat(path);
    yield head(encodeURIComponent(path));
    try {
      yield* fs.createReadStream(path, { highWaterMark: 256 << 10 }) as AsyncIterable<Buffer>;
    } catch (cause) {
      throw unsent("validation", `the file ${JSON.stringify(path)} cannot be read: ${String(cause)}`, cause);
    }
    const now = stat(path);
    if (now?.size !== was?.size || now?.mtimeMs !== was?.mtimeMs) {
      throw unsent("validation", `the file ${JSON.stringify(path)} changed during the call`);
    }
    yield "\r\n";
  }
  yield `--${boundary}--\r\n`;
}

/** A reply's body, on its way to the output or else to a file under errand's home. */
export class Download {
  readonly #output: string | undefined;
  readonly #get: (variable: string) => string;
  #part: { path: string; fd: number } | undefined;
  #failure: unknown;

  constructor(output: string | undefined, get: (variable: string) => string) {
    [this.#output, this.#get] = [output, get];
  }

  /** A failure waits for the result, which says what call it was. */
  write(bytes: Buffer): void {
    try {
      if (!this.#failure) fs.writeFileSync(this.#open().fd, bytes);
    } catch (cause) {
      this.#failure = cause;
    }
  }

  /** Puts the file in its place, and that place in the result. */
  keep(frame: Frame): Frame {
    const result = frame.result?.value as Result;
    if (!frame.result || typeof result.saved_to !== "string") return frame;
    try {
      const was = `"saved_to":${JSON.stringify(result.saved_to)}`;
      const path = (result.saved_to = this.#move(result.saved_to));
      frame.result.text = frame.result.text.replace(was, () => `"saved_to":${JSON.stringify(path)}`);
      return frame;
    } catch (cause) {
      // with no acknowledgement, the same call gets a write's result again
      const { call_id, run_id, attempts, status_code } = result;
      const again = {
        suggested_action: "the write took effect. The same call, made within an hour, gets its stored result",
        actions: [{ do: "retry" }],
      };
      const error = {
        error: `the call succeeded, but its reply could not be saved: ${String(cause)}`,
        category: "internal",
        outcome: "succeeded",
        retryable: !frame.acknowledge && !result.replayed,
        call_id,
        run_id,
        attempts,
        status_code,
        ...(frame.acknowledge && again),
      };
      return { error: error as Failure };
    }
  }

  discard(): void {
    if (!this.#part) return;
    if (this.#part.fd >= 0) fs.closeSync(this.#part.fd);
    fs.rmSync(this.#part.path, { force: true });
    this.#part = undefined;
  }

  /** A link keeps its target. A device or a pipe, such as /dev/null, is not replaced. */
  #target(): { path: string; was: fs.Stats | undefined } | undefined {
    if (!this.#output) return undefined;
    const was = stat(this.#output);
    return { path: was?.isFile() ? fs.realpathSync(this.#output) : this.#output, was };
  }

  #open(): { path: string; fd: number } {
    if (this.#part) return this.#part;
    const target = this.#target();
    let folder = resolve(this.#get("ERRAND_HOME") || join(homedir(), ".errand"), "downloads");
    if (target) folder = target.was?.isFile() === false ? tmpdir() : dirname(target.path);
    else fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const path = join(folder, `.errand-${randomUUID()}.tmp`);
    return (this.#part = { path, fd: fs.openSync(path, "wx", 0o600) });
  }

  #move(suggested: string): string {
    this.write(Buffer.alloc(0)); // an empty body is a file too
    if (this.#failure) throw this.#failure as Error;
    const [part, target] = [this.#open(), this.#target()];
    fs.fsyncSync(part.fd);
    fs.closeSync(part.fd);
    part.fd = -1;
    const path = target?.path ?? join(dirname(part.path), basename(suggested));
    if (target?.was?.isFile() === false) {
      fs.writeFileSync(path, fs.readFileSync(part.path));
    } else {
      if (target) fs.chmodSync(part.path, target.was?.mode ?? 0o644);
      fs.renameSync(part.path, path);
    }
    return resolve(this.#output ?? path);
  }
}
