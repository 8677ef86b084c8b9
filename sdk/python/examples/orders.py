"""Place an order at a shop that is busy at first, then let a model read it back.

It needs only errand: the shop is served from here, and the project is temporary.
"""

import asyncio
import itertools
import json
import os
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from errand_sdk import AsyncErrand, Errand

DESCRIPTION = """
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders:
    get: {operationId: orders/list, summary: List orders}
    post: {operationId: orders/create, summary: Place an order, requestBody: {content: {application/json: {}}}}
"""
orders: list[object] = []
reads = itertools.count()


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(503 if next(reads) == 0 else 200)

    def do_POST(self) -> None:
        orders.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer(200)

    def answer(self, status: int) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"orders": orders}).encode())


def place_order(errand: Errand) -> None:
    tool = errand.discover("make a new order")[0]
    result = errand.exec(tool.canonical_id, {"body": {"item": "tea"}}, key="order-1")
    print(f"{tool.canonical_id}: {result.outcome}")


async def serve_model(errand: AsyncErrand) -> None:
    # Give tools.anthropic() to the model. Its reply holds blocks like this one.
    tools = await errand.toolset(only=["shop.orders.list"])
    block = {"type": "tool_use", "id": "toolu_1", "name": tools.anthropic()[0]["name"], "input": {}}
    answer = await tools.dispatch(block, on_retry=lambda event: print(f"retry {event.attempt}: {event.reason}"))
    print("the model reads", json.dumps(json.loads(answer["content"])["data"], separators=(",", ":")))


with HTTPServer(("127.0.0.1", 0), Shop) as shop, tempfile.TemporaryDirectory() as project:
    threading.Thread(target=shop.serve_forever, daemon=True).start()
    os.environ["ERRAND_HOME"] = str(Path(project, "home"))
    os.environ["ERRAND_KEYRING"] = "off"
    Path(project, "shop.yaml").write_text(DESCRIPTION)
    url = f"http://127.0.0.1:{shop.server_port}"
    for command in ["get", "shop.yaml", "--name", "shop", "--base-url", url], ["add", "shop.*"]:
        argv = [os.environ.get("ERRAND_BIN") or "errand", *command, "--project", project]
        subprocess.run(argv, cwd=project, stdout=subprocess.DEVNULL, check=True)

    with Errand(project=project) as client:  # closed only because its project is about to be removed
        place_order(client)
        asyncio.run(serve_model(AsyncErrand(project=project)))
    shop.shutdown()
