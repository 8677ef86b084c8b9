// Which way an operation goes. The environment is read at each one, as a command would read it.
import { type Env, throughChild } from "./child.js";
import { unsent } from "./error.js";
import { isLoopback, parseServer, throughServer } from "./http.js";
import type { Operation, Send, Transport } from "./operation.js";
import type { ClientOptions } from "./types.js";

// Only the binary knows what these mean. Without it, a test would make real calls.
const TESTING = ["ERRAND_DEMO", "ERRAND_RECORD", "ERRAND_REPLAY", "ERRAND_FAULTS"];
const OFF = /^["']*(0|false|no|off)?["']*$/i;

/** What the client changes in this process's environment. */
export function overrides({ env, server, token }: ClientOptions): Env {
  return {
    ...env,
    ...(server !== undefined && { ERRAND_URL: server }),
    ...(token !== undefined && { ERRAND_TOKEN: token }),
  };
}

export function chooseTransport(client: ClientOptions, operation: Operation): Transport {
  // An unset variable must not quietly mean this machine's project, or its user's own sign-in.
  for (const name of ["server", "token"] as const) {
    if (client[name]?.trim() === "") throw unsent("config", `${name} is empty; give it a value, or leave it out`);
  }
  const env = overrides(client);
  const get = (name: string): string => (name in env ? env[name] : process.env[name])?.trim() ?? "";
  const address = get("ERRAND_URL");
  if (!address) return throughChild(client, env);
  if (client.project)
    throw unsent("config", "project cannot be used with ERRAND_URL or server, since the server has its own");
  const url = parseServer(address);
  const token = get("ERRAND_TOKEN") || get("SWYTCHCODE_TOKEN");
  const need =
    TESTING.find((name) => !OFF.test(get(name))) ??
    (token ? undefined : "a server with no ERRAND_TOKEN") ??
    (operation.fields.files ? "a toolset with files" : undefined) ??
    (isProxied(url, get) ? "HTTPS_PROXY" : undefined);
  if (need) return throughChild(client, env, need);
  return withFallback(throughServer(url, token, get), () => throughChild(client, env));
}

/** With no binary to fall back on, what went wrong with the server is the better error. */
function withFallback(server: Transport, child: () => Transport): Transport {
  return (operation, watch) => {
    const first = server(operation, watch);
    let second: Send | undefined;
    return async (resent) => {
      const end = await first(resent);
      if (!("lost" in end && end.forBinary) || watch.signal?.aborted) return end;
      const other = await (second ??= child()(operation, watch))(resent);
      return "lost" in other && other.final && !other.doubt ? end : other;
    };
  };
}

function isProxied({ hostname }: URL, get: (name: string) => string): boolean {
  if (isLoopback(hostname) || !(get("HTTPS_PROXY") || get("https_proxy"))) return false;
  // The binary knows the rarer forms, such as a range of addresses.
  return !(get("NO_PROXY") || get("no_proxy"))
    .toLowerCase()
    .split(",")
    .map((name) => name.trim())
    .some((name) => name === "*" || name === hostname || hostname.endsWith(`.${name.replace(/^\*?\./, "")}`));
}
