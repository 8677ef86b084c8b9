// Operations over HTTP. It follows no redirect, so the token goes nowhere else.
import { readFileSync } from "node:fs";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { isIPv4 } from "node:net";
import tls from "node:tls";

import { ErrandError, unsent } from "./error.js";
import { checkOutput, Download, Uploads } from "./files.js";
import { parse, tryParse } from "./json.js";
import {
  bodyOf,
  byLine,
  EXEC,
  type Frame,
  INTERRUPT,
  isCall,
  type Lost,
  type Operation,
  readFrame,
  type Send,
  type Transport,
  type Watch,
} from "./operation.js";
import type { Failure, Result } from "./types.js";

const STREAM = "application/x-ndjson";
const JSON_TYPE = "application/json";
const CONNECT_MS = 10_000;
// A call's stream has a heartbeat every 3 s.
const SILENCE_MS = 12_000;
const ANSWER_MS = 60_000;
// After an interrupt, the server has this long to say how the call ended.
const INTERRUPT_MS = 3_000;
// Shorter than proxies' usual 5 s: a call on a connection that is just being closed would be in doubt for nothing.
const KEEP = { keepAlive: true, timeout: 4_000 };
// The binary has the system's authorities where Node may not.
const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF_SIGNATURE)/;
// The binary can make a toolset of an earlier release's routes.
const NO_TOOLSET = /^the server has no route \w+ \/v1\/toolset\//;

type Get = (variable: string) => string;

export function isLoopback(hostname: string): boolean {
  return /^(localhost\.?|\[::1\])$/.test(hostname) || (isIPv4(hostname) && hostname.startsWith("127."));
}

export function parseServer(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The address is not quoted, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw unsent("config", "the server's address must be an https:// URL with no user, query or fragment");
  } else if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw unsent("config", `a token is not sent over plain HTTP to ${url.host}; use https://`);
  }
  return url;
}

const agents = new Map<string, http.Agent>();

/** It trusts what the binary would: the system's authorities, and those in $SSL_CERT_FILE. */
function agentFor(secure: boolean, get: Get): http.Agent {
  const file = secure ? get("SSL_CERT_FILE") : "";
  const key = `${String(secure)} ${file}`;
  let agent = agents.get(key);
  if (agent) return agent;
  if (secure) {
    const { getCACertificates: known } = tls as { getCACertificates?: (kind: string) => string[] }; // since Node 22.15
    const ca = known ? [...known("default"), ...known("system")] : file ? [...tls.rootCertificates] : undefined;
    try {
      if (file) ca?.push(readFileSync(file, "utf8"));
    } catch (cause) {
      throw unsent("config", `SSL_CERT_FILE cannot be read: ${String(cause)}`, cause);
    }
    agent = new https.Agent({ ...KEEP, rejectUnauthorized: true, secureContext: tls.createSecureContext({ ca }) });
  }
  agents.set(key, (agent ??= new http.Agent(KEEP)));
  return agent;
}

export function throughServer(url: URL, token: string, get: Get): Transport {
  if (/[^!-~]|["']/.test(token))
    throw unsent("auth", "the token holds a space, a quote or another character that no token has");
  const server = new Server(url, token, agentFor(url.protocol === "https:", get));
  return (operation, watch) =>
    isCall(operation.route) ? server.call(operation, watch, get) : server.ask(operation, watch);
}

interface Request {
  method: string;
  path: string;
  body?: string | undefined;
  /** Set for a call, whose answer comes in frames. */
  call?: { id: unknown; uploads: Uploads; download: Download };
}

class Server {
  readonly #url: URL;
  readonly #token: string;
  readonly #agent: http.Agent;

  constructor(url: URL, token: string, agent: http.Agent) {
    [this.#url, this.#token, this.#agent] = [url, token, agent];
  }

  /** The fields fill the path, and then the query of a GET or DELETE, or the body. */
  ask({ route, fields, args }: Operation, watch: Watch): Send {
    const [method = "", pattern = ""] = route.split(" ");
    const rest = new Map(Object.entries(fields).filter(([, value]) => value !== undefined && value !== null));
    const path = pattern.replace(/\{(\w+)\}/g, (_, name: string) => {
      const value = String(rest.get(name));
      // It would name another route.
      if (/^\.*$/.test(value)) throw unsent("not_found", `nothing has the ${name} ${JSON.stringify(value)}`);
      rest.delete(name);
      return encodeURIComponent(Buffer.from(value).toString());
    });
    if (method !== "GET" && method !== "DELETE") {
      return () => this.#send({ method, path, body: bodyOf(Object.fromEntries(rest), args) }, watch);
    }
    const query = new URLSearchParams(
      [...rest].flatMap(([name, value]) => [value].flat().map((v): [string, string] => [name, String(v)])),
    );
    return () => this.#send({ method, path: `${path}?${query.toString()}` }, watch);
  }

  call({ route, fields: { output: named, ...fields }, args }: Operation, watch: Watch, get: Get): Send {
    const output = named as string | undefined;
    if (output) {
      checkOutput(output);
      fields.reply = "file";
    }
    const uploads = new Uploads(args);
    let fresh = true;
    return async (resent) => {
      if (resent) {
        // permission to repeat a write is for once, and may have been used
        fresh = false;
        Object.assign(fields, "arguments" in fields ? { resent } : { again: undefined });
      }
      for (;;) {
        const download = new Download(output, get);
        const body = bodyOf({ ...fields, unreadable: uploads.unreadable }, args);
        try {
          const call = { id: fields.request_id, uploads, download };
          const end = await this.#send({ method: "POST", path: route.slice("POST ".length), body, call }, watch);
          // Only the server can know what became of a request id that it has had before.
          if ("lost" in end) return fresh ? { ...end, lost: { ...end.lost, outcome: "failed" } } : end;
          if (end.result && route === EXEC && !fields.resume && !fields.run_id)
            end.acknowledge ??= impliedReceipt(end.result.value);
          if (end.result) return download.keep(end);
          if (watch.signal?.aborted || !uploads.add(end.missing_files)) return end;
          fresh &&= !end.error?.run_id; // a run may have written before it needed the file
        } finally {
          download.discard();
        }
      }
    };
  }

  #send({ method, path, body, call }: Request, { signal, onEvent }: Watch): Promise<Frame | Lost> {
    const url = this.#url;
    const accept = call ? STREAM : JSON_TYPE;
    const form = call?.uploads.form(body ?? "");
    const request = (url.protocol === "https:" ? https : http).request({
      agent: this.#agent,
      method,
      hostname: url.hostname.replace(/^\[|\]$/g, ""),
      port: url.port,
      path: url.pathname.replace(/\/+$/, "") + path,
      headers: {
        Authorization: `Bearer ${this.#token}`,
        "User-Agent": "errand-sdk",
        Accept: accept,
        "Content-Type": form?.type ?? JSON_TYPE,
        "Errand-Receipts": "1",
      },
    });
    return new Promise((resolve) => {
      let sent = false;
      let last: Frame | undefined;
      const settled = signal && new AbortController();
      const finish = (end: Frame | Lost): void => {
        settled?.abort();
        signal?.removeEventListener("abort", cancel);
        resolve(end);
      };
      const fail = (cause: unknown): void => {
        // An upload that was left unfinished from this side cannot have been acted on.
        finish(
          last ??
            (cause instanceof ErrandError
              ? { lost: cause.toJSON(), doubt: false, final: true }
              : this.#broken(cause, sent)),
        );
        request.destroy();
      };
      const cancel = (): void => {
        if (!sent || (form && !request.writableEnded)) fail(unsent("cancelled", "interrupted"));
        else if (call && settled) this.#interrupt(call.id, settled.signal, fail);
        else fail("interrupted");
      };
      signal?.addEventListener("abort", cancel);
      request.on("error", fail).on("timeout", () => {
        fail("it fell silent");
      });
      onceConnected(request, url.protocol === "https:", () => {
        sent = true;
        request.setTimeout(call ? SILENCE_MS : ANSWER_MS);
      });
      request.on("response", (response) => {
        const good = response.statusCode === 200 && response.headers["content-type"]?.startsWith(accept);
        const chunks: Buffer[] = [];
        const read =
          !good || !call
            ? (chunk: Buffer) => chunks.push(chunk)
            : byLine((line) => {
                const frame = readFrame(line);
                if ("errand-receipts" in response.headers) frame.acknowledge ??= ""; // none is implied
                if (frame.result ?? frame.error) last = frame;
                else if (frame.event) onEvent?.(frame.event);
                else if (frame.body) call.download.write(Buffer.from(frame.body, "base64"));
              });
        const guarded =
          <T>(step: (value: T) => unknown) =>
          (value: T): void => {
            try {
              step(value);
            } catch (cause) {
              fail(cause);
            }
          };
        response
          .on("error", fail)
          .on("data", guarded(read))
          .on(
            "end",
            guarded(() => {
              const text = Buffer.concat(chunks).toString();
              if (!good) finish(this.#refusal(response, text));
              else if (!call) finish({ result: { value: parse(text) as object, text } });
              else finish(last ?? this.#broken("its answer has no end", true));
              if (!request.writableEnded) request.destroy();
            }),
          );
      });
      if (form) form.write(request).catch(fail);
      else request.end(body);
    });
  }

  /** Closing the connection could not say this, since a network does that too. */
  #interrupt(id: unknown, settled: AbortSignal, fail: (cause: string) => void): void {
    const late = setTimeout(() => {
      fail("interrupted");
    }, INTERRUPT_MS);
    settled.addEventListener("abort", () => {
      clearTimeout(late);
    });
    const send = this.ask({ route: INTERRUPT, fields: { request_id: id } }, { signal: settled });
    const ask = async (): Promise<void> => {
      if (!settled.aborted && "lost" in (await send(false))) setTimeout(() => void ask(), 100).unref();
    };
    void ask();
  }

  #refusal({ statusCode = 0, statusMessage = "", headers }: IncomingMessage, text: string): Lost {
    const marked = "errand-server" in headers;
    const refusal = marked ? (tryParse(text) as Partial<Failure> | undefined) : undefined;
    if (refusal?.category) {
      const lost = { outcome: "failed", ...refusal } as Failure;
      const forBinary = NO_TOOLSET.test(lost.error);
      if (forBinary) lost.suggested_action = "upgrade the server, or install errand here";
      return { lost, doubt: false, final: statusCode !== 503, forBinary };
    }
    const status = `${String(statusCode)} ${http.STATUS_CODES[statusCode] ?? statusMessage}`;
    if (statusCode >= 500 || marked) return this.#broken(status, true); // a proxy cannot say how far the request got
    const lost: Failure = {
      error: `${this.#url.origin} answered ${status}, which is no answer of errand-server's`,
      category: "config",
      retryable: false,
      outcome: "failed",
      suggested_action: "check ERRAND_URL, and the limits of any proxy in front of the server",
    };
    return { lost, doubt: false, final: true };
  }

  #broken(cause: unknown, sent: boolean): Lost {
    const server = `the server ${this.#url.origin}`;
    const code = String((cause as NodeJS.ErrnoException).code);
    const why = cause instanceof Error ? cause.message || code : String(cause);
    const lost: Failure = {
      error: sent ? `the connection to ${server} was lost: ${why}` : `${server} cannot be reached: ${why}`,
      category: "network",
      retryable: !sent,
      outcome: "failed",
      suggested_action: "check ERRAND_URL, and that the server is ready",
    };
    return { lost, doubt: sent, final: false, forBinary: !sent && UNKNOWN_AUTHORITY.test(code) };
  }
}

/** Nothing can have been sent until then. */
function onceConnected(request: ClientRequest, secure: boolean, then: () => void): void {
  request.on("socket", (socket) => {
    if (!socket.connecting) then();
    else socket.setTimeout(CONNECT_MS).once(secure ? "secureConnect" : "connect", then);
  });
}

/** A server of an earlier release names no receipt, and awaits one for every POST, PATCH and workflow. */
function impliedReceipt(result: object): string | undefined {
  const { request, run_id, call_id, demo } = result as Result;
  return demo || /^(GET|HEAD|OPTIONS|TRACE|PUT|DELETE)$/.test(request.method) ? undefined : (run_id ?? call_id);
}
