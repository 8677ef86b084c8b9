// A person approves one write and declines another, in the official TypeScript client.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const job = JSON.parse(process.argv[2]);
const require = createRequire(job.packages + "/");
const old = job.package === "sdk";
const paths = old ? ["/client/index.js", "/client/stdio.js", "/client/streamableHttp.js", "/types.js"] : ["", "/stdio"];
const mcp = Object.assign({}, ...paths.map((path) => require("@modelcontextprotocol/" + job.package + path)));

const pinned = job.pin ? { versionNegotiation: { mode: { pin: job.pin } } } : {};
const client = new mcp.Client({ name: "e2e", version: "1" }, { capabilities: { elicitation: { form: {} } }, ...pinned });
const shown = [];
client.setRequestHandler(old ? mcp.ElicitRequestSchema : "elicitation/create", ({ params }) => {
  shown.push(params.message);
  return shown.length === 1 ? { action: "accept", content: { approve: true } } : { action: "decline" };
});
const requestInit = { headers: { Authorization: "Bearer " + job.token } };
const args = ["mcp", "serve", "--approve-in-client"];
await client.connect(
  job.url
    ? new mcp.StreamableHTTPClientTransport(new URL(job.url), { requestInit })
    : new mcp.StdioClientTransport({ command: job.command, args, env: process.env }),
);

async function write(word) {
  const call = { tool: "things.create", args: { body: { word, job: job.name } } };
  return JSON.parse((await client.callTool({ name: "errand_exec", arguments: call })).content[0].text);
}

assert.equal((await write("wanted")).outcome, "succeeded");
assert.match(shown[0], /"word": "wanted"/);
assert.equal((await write("unwanted")).category, "policy_denied");
assert.equal(shown.length, 2);
await client.close();
