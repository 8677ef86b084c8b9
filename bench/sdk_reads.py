"""Time a read by the SDK and on a kept connection, by turns, for the row `sdk`. It prints nanoseconds."""

import http.client
import json
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "sdk" / "python" / "src"))

from errand_sdk import Errand

provider, token, proof, runs = sys.argv[1:]
errand, connection = Errand(), http.client.HTTPConnection(provider.removeprefix("http://"))


def sdk() -> Any:
    return errand.exec("github.repos.get", {"params": {"owner": "octo", "repo": "hello"}}).data


def direct() -> Any:
    connection.request("GET", "/repos/octo/hello", headers={"Authorization": f"Bearer {token}"})
    return json.load(connection.getresponse())


times: dict[str, list[int]] = {"sdk": [], "direct": []}
for turn in range(-int(runs), int(runs)):  # the first half only warms up
    for read in (sdk, direct) if turn % 2 else (direct, sdk):
        began = time.perf_counter_ns()
        data = read()
        took = time.perf_counter_ns() - began
        if data["name"] != proof:
            sys.exit(f"{read.__name__} gave {data}")
        if turn >= 0:
            times[read.__name__].append(took)
print(json.dumps(times))
