"""Checks an installed errand, whose command is the arguments, in a project that has an entry for an editor."""

import json
import signal
import subprocess
import sys
from pathlib import Path

errand = sys.argv[1:]
assert subprocess.run([*errand, "exec", "--no-such-flag"], capture_output=True).returncode == 2

entry = json.loads(Path(".mcp.json").read_text())["mcpServers"]["errand"]
client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "editor", "version": "1"}}
hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
for command in [entry["command"], *entry["args"]], [*errand, "mcp", "serve"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(hello, file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "errand"
        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0, "errand did not hear the signal"
