import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from test_client import CREATE, LIST, ORDER, fails

from errand_sdk import Errand

UPLOAD = "shop.receipts.upload"


def test_files_are_the_clients(shop, options):
    errand, contents = Errand(**options), b"\xfe" * 200_000

    def picture(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: image/png\r\n\r\n" + contents)

    shop.replies = [picture] * 4
    saved = errand.exec(LIST)
    assert saved.saved_to.startswith(options["env"]["ERRAND_HOME"])
    assert json.loads(saved.text)["saved_to"] == saved.saved_to
    told = errand.toolset().dispatch({"type": "tool_use", "id": "1", "name": "shop_orders_list", "input": {}})
    (folder := shop.project / "out").mkdir()
    (folder / "old").write_text("old")
    (link := shop.project / "link").symlink_to(folder / "old")
    errand.exec(LIST, output=link)
    for path in saved.saved_to, json.loads(told["content"])["saved_to"], folder / "old":
        assert Path(path).read_bytes() == contents
    assert (os.listdir(folder), errand.exec(LIST, output=os.devnull).saved_to) == (["old"], os.devnull)

    (scan := shop.project / 'a "scan" é.txt').write_text("receipt " * 100_000)
    errand.exec(UPLOAD, {"body": {"scan": {"$file": str(scan)}}})
    assert "receipt " * 100_000 in shop.requests[4][1]
    for path in folder, shop.project / "absent" / "x":
        with fails(category="validation", outcome="failed"):
            errand.exec(UPLOAD, {"body": {"scan": {"$file": str(path)}}})
        with fails(category="validation", outcome="failed"):
            errand.exec(CREATE, ORDER, output=path)
    assert len(shop.requests) == 5


def test_calls_overlap(shop, options):
    errand, together = Errand(**options), threading.Barrier(3)
    shop.replies = [lambda handler: (together.wait(60), handler.answer(200, "{}"))] * 3
    with ThreadPoolExecutor(3) as pool:
        made = pool.map(lambda amount: errand.exec(CREATE, {"body": {"amount": amount}}).call_id, range(3))
    assert len(set(made)) == 3


FORKING = """
import json, os, sys
from errand_sdk import Errand

errand = Errand(**json.loads(sys.argv[1]))
def order(amount):
    assert errand.exec("shop.orders.create", {"body": {"amount": amount}}).data == {"amount": amount}

order(0)
done, hold = os.pipe()
pid = os.fork()
for n in range(1, 6):
    order(n if pid else -n)
if pid:
    errand.close()  # it returns only if the fork has let go of the child
    os.write(hold, b"x")
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
os.read(done, 1)
"""


def test_a_fork_has_its_own_child_and_connections(shop, options):
    argv = [sys.executable, "-W", "error::ResourceWarning", "-c", FORKING, json.dumps(options, default=str)]
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "src")}
    ran = subprocess.run(argv, env=env, capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr, len(shop.requests)) == (0, b"", 11)


def test_a_variable_that_is_set_later_is_seen(shop, monkeypatch):
    with Errand(project=shop.project, env=shop.env) as errand:
        errand.exec(LIST)
        with monkeypatch.context() as patch, errand:
            patch.setenv("ERRAND_DEMO", "1")
            assert errand.exec(CREATE, ORDER).simulated
            assert (errand.simulation.show().tools[CREATE]["applied"], len(shop.requests)) == (1, 1)
            errand.simulation.reset()
            assert errand.simulation.show().tools == {}


def test_a_lost_reply_is_simulated(shop):
    env = {**shop.env, "ERRAND_DEMO": "1", "ERRAND_FAULTS": f"{CREATE}=lose-reply"}
    with Errand(project=shop.project, env=env) as errand:
        for category in "network", "outcome_unknown":
            with fails(category=category, outcome="unknown", simulated=True):
                errand.exec(CREATE, ORDER)
        assert (errand.simulation.show().tools[CREATE]["applied"], shop.requests) == (1, [])


def test_what_needs_the_binary_gets_it_and_no_test_makes_a_real_call(shop):
    with shop.served() as options:
        testing = {**options["env"], "ERRAND_DEMO": "1"}
        for more, category in [
            ({"env": testing}, "subprocess"),
            ({"env": testing, "binary": None}, "config"),
            ({"token": None, "binary": None}, "auth"),
            ({"token": "errand_wrong"}, "auth"),
        ]:
            with Errand(**options | more) as errand, fails(category=category, outcome="failed"):
                errand.exec(CREATE, ORDER)
        assert shop.requests == []
        Errand(**options | {"env": {"ERRAND_DEMO": "0"}}).exec(CREATE, ORDER)
    with fails(category="network", outcome="failed", retryable=True):
        Errand(**options).exec(CREATE, ORDER)


def test_a_token_goes_only_to_its_server_and_is_never_shown(shop):
    address, token = f"127.0.0.1:{shop.server_port}", "errand_secret"
    shop.replies = [lambda handler: handler.answer(307, headers=[("Location", "/elsewhere")])]
    for options, category in [
        ({"server": f"http://{address}/under/"}, "config"),
        ({"server": f"http://0.0.0.0:{shop.server_port}"}, "config"),
        ({"server": f"http://ada:{token}@{address}"}, "config"),
        ({"server": f"http://{address}", "project": "."}, "config"),
        ({"server": f"http://{address}", "token": f"{token}\nX: y"}, "auth"),
    ]:
        errand = Errand(**{"token": token} | options)
        with fails(category=category, outcome="failed") as caught:
            errand.exec(CREATE, ORDER)
        assert token not in repr([vars(errand), caught.value])
    assert [path for path, _ in shop.requests] == ["/under/v1/exec"]


def test_a_toolset_goes_through_the_binary_to_a_server_that_lacks_its_routes(shop):
    def no_route(handler):
        error = {"error": f"the server has no route GET {handler.path}", "category": "not_found"}
        handler.answer(404, json.dumps(error), [("Errand-Server", "1")])

    tool = {"name": "shop_orders_list", "canonical_id": LIST, "description": "", "input_schema": {"type": "object"}}
    shop.replies = [no_route, no_route, json.dumps({"tools": [tool]})]
    options = {"server": f"http://127.0.0.1:{shop.server_port}", "token": "errand_x", "env": shop.env}
    with fails(outcome="failed", suggested_action="upgrade the server, or install errand here"):
        Errand(**options, binary=shop.project / "absent").toolset()
    with Errand(**options) as errand:
        assert [d.canonical_id for d in errand.toolset().definitions] == [LIST]
    assert shop.requests[2][0].startswith("/v1/toolset?")


def test_a_receipt_is_implied_only_by_a_server_that_names_none(shop):
    result = {"data": {}, "call_id": "c", "request": {"method": "POST"}, "attempts": 1, "outcome": "succeeded"}
    frame = json.dumps({"result": result}, separators=(",", ":"))
    head = "HTTP/1.0 200 OK\r\nContent-Type: application/x-ndjson\r\n"
    for echo in "Errand-Receipts: 1\r\n", "":
        reply = f"{head}{echo}\r\n{frame}\n".encode()
        shop.replies = [lambda handler, reply=reply: handler.wfile.write(reply)]
        Errand(server=f"http://127.0.0.1:{shop.server_port}", token="errand_x").exec(CREATE, ORDER)
    assert [path for path, _ in shop.requests] == ["/v1/exec", "/v1/exec", "/v1/calls/c/acknowledge"]


def test_a_servers_certificate_is_checked(shop):
    cert, key = shop.project / "cert.pem", shop.project / "key.pem"
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=errand"
    argv = [Path(sys.prefix, "bin", "openssl"), *made.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*argv, "-out", cert, "-keyout", key], check=True, capture_output=True)
    with shop.served("--tls-cert", cert, "--tls-key", key) as options:
        with fails(category="network", outcome="failed"):
            Errand(**options).exec(CREATE, ORDER)
        errand = Errand(**options | {"env": {"SSL_CERT_FILE": str(cert)}})
        for amount in 1, 2:
            assert errand.exec(CREATE, {"body": {"amount": amount}}).data == {"amount": amount}
    assert len(shop.requests) == 2
