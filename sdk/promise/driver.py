"""A program that uses the Python SDK as promise.test.js tells it to, one line at a time."""

import asyncio
import json
import queue
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "src"))

from errand_sdk import AsyncErrand, Errand, interrupted

orders: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
cancels: list[Callable[[], object]] = []


def use(tool: str, args: object) -> dict[str, object]:
    return {"type": "tool_use", "id": "1", "name": tool.replace(".", "_"), "input": args}


def make(tool: str, args: dict[str, Any], model: bool = False, **options: Any) -> Any:
    errand, cancel = Errand(), threading.Event()  # a client for each call, which must not mean a child for each
    cancels.append(cancel.set)
    if model:
        return json.loads(errand.toolset().dispatch(use(tool, args), cancel=cancel)["content"])
    return vars(errand.exec(tool, args, cancel=cancel, **options))


async def make_async(tool: str, args: dict[str, Any], **options: Any) -> Any:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    cancels.append(lambda: loop.call_soon_threadsafe(task.cancel))
    try:
        return vars(await AsyncErrand().exec(tool, args, **options))
    except asyncio.CancelledError as cancelled:
        return interrupted(cancelled).failure


def listen() -> None:
    for line in sys.stdin:
        if line == "cancel\n":
            cancels[-1]()
        else:
            orders.put(json.loads(line))
    orders.put(None)


signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
threading.Thread(target=listen, daemon=True).start()
while order := orders.get():
    try:
        end = asyncio.run(make_async(**order)) if "asyncio" in sys.argv else make(**order)
    except BaseException as exception:
        end = interrupted(exception).failure
    said = {name: end[name] for name in ("outcome", "category", "call_id") if end.get(name)}
    print(json.dumps({**said, "replayed": end.get("replayed", False)}), flush=True)
