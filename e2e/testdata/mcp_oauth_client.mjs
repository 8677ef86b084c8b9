// The official TypeScript client, given only an address: node mcp_oauth_client.mjs <job as JSON>.
// It prints a line of JSON whenever it needs the test, and reads a line to go on.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const job = JSON.parse(process.argv[2]);
const require = createRequire(job.packages + "/");
const { Client, StreamableHTTPClientTransport, UnauthorizedError } = Object.assign(
  {},
  ...(job.package === "sdk" ? ["/client/index.js", "/client/auth.js", "/client/streamableHttp.js"] : [""]).map((path) =>
    require("@modelcontextprotocol/" + job.package + path),
  ),
);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const tell = (what) => console.log(JSON.stringify(what));

const { promise: answered, resolve } = Promise.withResolvers();
const back = createServer((request, response) => {
  resolve(new URL(request.url, "http://127.0.0.1").searchParams);
  response.end("Connected");
});
await new Promise((listening) => back.listen(0, "127.0.0.1", listening));

const saved = {};
const authProvider = {
  redirectUrl: `http://127.0.0.1:${back.address().port}/back`,
  clientMetadata: { client_name: job.name, redirect_uris: ["http://127.0.0.1/back"], token_endpoint_auth_method: "none" },
  state: () => "of this client",
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  invalidateCredentials: () => void (saved.tokens = undefined),
  redirectToAuthorization: (url) => tell({ url }),
};

// The earlier client gives up on a 401 that arrives after another call has renewed the token. So calls that are made
// together get theirs together, and all renew it at once.
let refusalsAwaited = 0;
const allRefused = Promise.withResolvers();
async function fetchInStep(url, init) {
  const reply = await fetch(url, init);
  if (reply.status !== 401 || init?.method !== "POST" || refusalsAwaited === 0) return reply;
  const whole = new Response(await reply.text(), reply);
  if (--refusalsAwaited === 0) allRefused.resolve();
  await allRefused.promise;
  return whole;
}
const transport = () => new StreamableHTTPClientTransport(new URL(job.url), { authProvider, fetch: fetchInStep });
const newClient = () => new Client({ name: "e2e", version: "1" }, job.pin ? { versionNegotiation: { mode: { pin: job.pin } } } : {});

const first = transport();
await assert.rejects(newClient().connect(first), UnauthorizedError);
const answer = await answered;
assert.equal(answer.get("state"), "of this client");
await first.finishAuth(job.package === "sdk" ? answer.get("code") : answer); // the later client checks iss

const client = newClient();
await client.connect(transport());
async function call() {
  const result = await client.callTool({ name: "errand_exec", arguments: { tool: "things.list" } });
  assert.equal(JSON.parse(result.content[0].text).data.ok, true, JSON.stringify(result));
}
await call();
const before = saved.tokens;
tell({ token: before.access_token });

await lines.next(); // the token has expired
refusalsAwaited = 3;
await Promise.all([call(), call(), call()]);
assert.notEqual(saved.tokens.refresh_token, before.refresh_token);
tell({ token: saved.tokens.access_token });

await lines.next(); // the grant has been ended, so the client asks for a new one
await assert.rejects(call(), UnauthorizedError);
process.exit(0);
