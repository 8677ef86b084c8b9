"""Writes the types of a project with each kind of tool to the named file. With no file, it is the MCP server."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def holding(kind):
    """Both tools call a different schema by one name."""
    note = {"type": "object", "required": ["value"], "properties": {"value": {"type": kind}}}
    return {
        "type": "object",
        "required": ["note"],
        "properties": {"note": {"$ref": "#/$defs/Note"}},
        "$defs": {"Note": note},
    }


def serve():
    kinds = {"text": "string", "count": "integer"}
    tools = [
        {"name": name, "inputSchema": holding(kind), "outputSchema": holding(kind)} for name, kind in kinds.items()
    ]
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "n", "version": "1"},
    }
    results = {"initialize": hello, "tools/list": {"tools": tools}}
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = results.get(request["method"])
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


def generate(project, output):
    def errand(*args):
        env = {"ERRAND_HOME": str(project / "home"), "ERRAND_KEYRING": "off"}
        subprocess.run([os.environ["ERRAND_BIN"], *args], cwd=project, env=env, stdout=subprocess.DEVNULL, check=True)

    errand("get", HERE / "awkward.yaml", "--name", "api")
    errand("get", HERE / "schema.graphql", "--name", "books", "--base-url", "http://127.0.0.1:9")
    errand("get", HERE / "operations.graphql", "--name", "books")
    errand("get", "--mcp", shlex.join([sys.executable, str(HERE / "generate.py")]), "--name", "notes")
    errand("add", "api.*", "books.*", "notes.*")
    file = project / ".errand/integrations/manifest.json"
    manifest = json.loads(file.read_text())
    manifest["api.api"]["shape"] = {"api.issues.list": {"pin": {"params.owner": "acme"}}}
    file.write_text(json.dumps(manifest))
    errand("types", "--output", output)


if sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder), Path(sys.argv[1]).resolve())
else:
    serve()
