"""What the adapters share.

A framework's id for a call is never made its key: a model's retry has a new id, and some models number their calls
from zero in every conversation.
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import Any, TypedDict

from ._error import ErrandError
from ._toolset import AsyncToolset, Toolset
from ._types import Event


class AdapterOptions(TypedDict, total=False):
    """Each is as in CallOptions, and holds for every call of the tools."""

    wait: bool
    on_retry: Callable[[Event], object] | None
    on_wait: Callable[[Event], object] | None


async def dispatch(toolset: Toolset | AsyncToolset, call: object, options: AdapterOptions) -> Any:
    """Run a call on either kind of toolset. Cancelling the task stops the call, and waits for its outcome."""
    if isinstance(toolset, AsyncToolset):
        return await toolset.dispatch(call, **options)
    cancel = threading.Event()

    def run() -> Any:
        try:
            return toolset.dispatch(call, cancel=cancel, **options)
        except ErrandError as error:
            return error

    running = asyncio.get_running_loop().run_in_executor(None, run)
    try:
        end = await asyncio.shield(running)
    except asyncio.CancelledError as interruption:
        cancel.set()
        while not running.done():
            with contextlib.suppress(asyncio.CancelledError):  # a second one must not lose the outcome
                await asyncio.wait([running])
        end = running.result()
        raise interruption from end if isinstance(end, ErrandError) else None
    if isinstance(end, ErrandError):
        raise end
    return end
