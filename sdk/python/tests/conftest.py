import asyncio
import contextlib
import inspect
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from errand_sdk import AsyncErrand, AsyncToolset, Errand


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.path, body))
        reply = self.server.replies.pop(0) if self.server.replies else body if body.startswith("{") else "{}"
        if callable(reply):
            return reply(self)
        self.answer(*((reply, '{"why":"scripted"}') if isinstance(reply, int) else (200, reply)))

    do_POST = do_DELETE = do_GET

    def answer(self, status, text="", headers=()):
        self.send_response_only(status)
        for header in [("Content-Type", "application/json"), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())


class Shop(ThreadingHTTPServer):
    """A project on a loopback shop. Each reply is a status, JSON text, or a function of the handler.

    When they run out, the shop echoes the request's body.
    """

    def __init__(self, project):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.replies, self.project = [], [], project
        self.env = {"ERRAND_HOME": str(project / "home"), "ERRAND_KEYRING": "off", "SHOP_API_KEY": "the-owners-key"}
        description = Path(__file__).parents[2] / "testdata" / "shop.yaml"
        self.cli("get", description, "--name", "shop", "--base-url", f"http://127.0.0.1:{self.server_port}")
        self.cli("add", "shop.*")
        file = project / ".errand/integrations/manifest.json"
        manifest = json.loads(file.read_text())
        manifest["shop.shop"]["execution_policy"] = {"base_delay_ms": 1, "jitter": 0}
        file.write_text(json.dumps(manifest))

    def cli(self, *args):
        argv = [os.environ["ERRAND_BIN"], *args, "--json", "--project", self.project]
        return json.loads(subprocess.run(argv, env=self.env, capture_output=True, check=True).stdout)

    @contextlib.contextmanager
    def served(self, *flags):
        """Run errand-server, and give the options of a client that has no binary."""
        binary = Path(os.environ["ERRAND_BIN"]).with_name("errand-server")
        made = subprocess.check_output([binary, "token", "create", "ada", "--role", "admin", "--json"], env=self.env)
        argv = [binary, "--project", self.project, "--listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(argv, env=self.env, stderr=subprocess.PIPE) as server:
            try:
                yield {
                    "server": json.loads(server.stderr.readline())["url"],
                    "token": json.loads(made)["token"],
                    "binary": self.project / "absent",
                    "env": {"ERRAND_HOME": str(self.project / "client")},
                }
            finally:
                server.kill()

    def hang(self, then):
        """Take the next request, call then, and say nothing until the caller leaves."""
        self.replies.append(lambda handler: (then(), handler.rfile.read()))


class Blocking:
    """Lets one test drive both clients."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        method = getattr(self.inner, name)
        if not inspect.iscoroutinefunction(method):
            return method

        def call(*args, **options):
            value = asyncio.run(method(*args, **options))
            return Blocking(value) if isinstance(value, AsyncToolset) else value

        return call


@pytest.fixture
def shop(tmp_path):
    assert "ERRAND_BIN" in os.environ, "use sdk/run"
    with Shop(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["child", "server"])
def options(request, shop):
    if request.param == "server":
        with shop.served() as options:
            yield options
    else:
        with Errand(**(options := {"project": shop.project, "env": shop.env})):
            yield options


@pytest.fixture(params=[Errand, AsyncErrand])
def kind(request):
    return request.param


@pytest.fixture
def connect(kind, options):
    return lambda **more: Blocking(kind(**{**options, **more}))


@pytest.fixture
def errand(connect):
    return connect()
