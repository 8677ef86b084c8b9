// Places an order at a shop that is busy at first, then lets a model read it back.
// It needs only errand: the shop is served from here, and the project is temporary.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

import { Errand } from "errand-sdk";

const orders = [];
let reads = 0;
const shop = createServer(async (request, response) => {
  if (request.method === "POST") orders.push(await json(request));
  const busy = request.method === "GET" && reads++ === 0;
  response.writeHead(busy ? 503 : 200, { "Content-Type": "application/json" }).end(JSON.stringify({ orders }));
}).listen(0, "127.0.0.1");
await once(shop, "listening");

const project = mkdtempSync(join(tmpdir(), "errand-example-"));
const env = { ERRAND_HOME: join(project, "home"), ERRAND_KEYRING: "off" };
try {
  writeFileSync(join(project, "shop.yaml"), `
openapi: 3.1.0
info: {title: Shop, version: "1"}
servers: [{url: "http://127.0.0.1:${shop.address().port}"}]
paths:
  /orders:
    get: {operationId: orders/list, summary: List orders}
    post: {operationId: orders/create, summary: Place an order, requestBody: {content: {application/json: {}}}}
`);
  for (const command of [["get", "shop.yaml", "--name", "shop"], ["add", "shop.*"]]) {
    execFileSync(process.env.ERRAND_BIN || "errand", [...command, "--project", project], { cwd: project, env: { ...process.env, ...env } });
  }

  const errand = new Errand({ project, env });
  const [tool] = await errand.discover("make a new order");
  const result = await errand.exec(tool.canonical_id, { body: { item: "tea" } }, { key: "order-1" });
  console.log(`${tool.canonical_id}: ${result.outcome}`);

  // Give tools.anthropic() to the model. Its reply holds blocks like this one.
  const tools = await errand.toolset({ only: ["shop.orders.list"] });
  const block = { type: "tool_use", id: "toolu_1", name: tools.anthropic()[0].name, input: {} };
  const answer = await tools.dispatch(block, { onRetry: (event) => console.log(`retry ${event.attempt}: ${event.reason}`) });
  console.log(`the model reads ${JSON.stringify(JSON.parse(answer.content).data)}`);
  await errand.close(); // only because its project is about to be removed
} finally {
  shop.close();
  rmSync(project, { recursive: true });
}
