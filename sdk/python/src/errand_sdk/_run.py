"""An operation runs on a thread of its own, where no Ctrl+C can cut it short. The clients differ in how they wait."""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from ._error import ErrandError, unsent
from ._exchange import acknowledge, exchange
from ._operation import CALLS, SENDS, Frame, Operation, Output, Settings, Transport, Watch, failure
from ._transport import choose_transport
from ._types import Event
from ._workers import start

T = TypeVar("T")

_POLL_SECONDS = 0.02  # a threading.Event cannot be waited for together with anything else
_WAKE_SECONDS = 0.1 if os.name == "nt" else None  # there Ctrl+C does not end a wait


@dataclass(frozen=True)
class Request(Generic[T]):
    """An operation, and what its method makes of the result."""

    operation: Operation
    read: Callable[[Output], T]
    options: Mapping[str, Any] = field(default_factory=dict)  # cancel, on_retry and on_wait are read
    tenant_from: Operation | None = None  # shows the record whose tenant it is, for a caller who has only the id


class _Run:
    """Posts each Event, then None once `end` is set."""

    end: Output | ErrandError | None = None

    def __init__(self, settings: Settings, request: Request[Any], post: Callable[[Event | None], object]) -> None:
        self._request, self._post, self._watch = request, post, Watch(post)
        self._cancel: threading.Event | None = request.options.get("cancel")
        self._abandoned = False
        if self._cancel and self._cancel.is_set():
            raise unsent("cancelled", "cancelled before it began")
        self._transport = choose_transport(settings, request.operation)

    def begin(self) -> None:
        start(self._work)
        if cancel := self._cancel:
            start(lambda: self._follow(cancel))

    def abandon(self) -> None:
        """Stop, for a caller who will get an exception. A result then stays undelivered, for their same call."""
        self._abandoned = True
        self._watch.stop()

    def tell(self, event: Event) -> None:
        if callback := self._request.options.get("on_retry" if event.event == "retry" else "on_wait"):
            callback(event)

    def output(self) -> Output:
        if isinstance(self.end, Output):
            return self.end
        raise self.error()

    def error(self) -> ErrandError:
        """What became of a run that has ended, for a caller who will not get its result."""
        if not isinstance(self.end, Output):
            return cast(ErrandError, self.end)
        route = self._request.operation.route
        result = self.end.value if route in SENDS else {}
        done = route not in CALLS and not route.startswith("GET")
        outcome = result.get("outcome", "succeeded" if done else "failed")
        return ErrandError({**result, **failure("cancelled", "interrupted as it finished", outcome=outcome)})

    def _follow(self, cancel: threading.Event) -> None:
        while self.end is None:
            if cancel.wait(_POLL_SECONDS):
                self._watch.stop()
                return

    def _work(self) -> None:
        try:
            last = self._exchange(self._transport)
            # The outcome is left out only where no call was made.
            self.end = last.result or ErrandError({"outcome": "failed", **cast(dict[str, Any], last.error)})
        except ErrandError as error:
            self.end = error
        except Exception as error:  # the caller must not be left waiting
            self.end = ErrandError(failure("internal", f"the SDK failed: {error!r}", outcome="unknown"))
            self.end.__cause__ = error
        self._post(None)

    def _exchange(self, transport: Transport) -> Frame:
        operation, more = self._request.operation, {}
        if operation.route in CALLS:
            more["request_id"] = os.urandom(16).hex()
        # The resume itself tells of a record that is not found.
        if (show := self._request.tenant_from) and (record := exchange(transport, show, self._watch).result):
            more["tenant"] = record.value.get("tenant")
        if self._watch.stopped:
            raise unsent("cancelled", "cancelled before it began")
        last = exchange(transport, operation._replace(fields={**operation.fields, **more}), self._watch)
        # It is waited for, or the caller's next same call could be taken for this one.
        if last.acknowledge and not self._abandoned:
            acknowledge(transport, last.acknowledge, self._watch)
        return last


def run_sync(settings: Settings, request: Request[T]) -> T:
    inbox: queue.SimpleQueue[Event | None] = queue.SimpleQueue()

    def take() -> Event | None:
        while True:
            with contextlib.suppress(queue.Empty):
                return inbox.get(timeout=_WAKE_SECONDS)

    run = _Run(settings, request, inbox.put)
    run.begin()
    try:
        while event := take():
            run.tell(event)
    except BaseException as interruption:
        run.abandon()
        while run.end is None:
            take()
        raise interruption from run.error()
    return request.read(run.output())


async def run_async(settings: Settings, request: Request[T]) -> T:
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Event | None] = asyncio.Queue()

    def post(event: Event | None) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(inbox.put_nowait, event)

    run = _Run(settings, request, post)
    run.begin()
    try:
        while event := await inbox.get():
            run.tell(event)
    except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit) as interruption:
        run.abandon()
        while run.end is None:
            with contextlib.suppress(asyncio.CancelledError):  # a second one must not lose the outcome
                await inbox.get()
        # The same exception goes on, since asyncio.timeout and task groups know it by its type.
        raise interruption from run.error()
    return request.read(run.output())
