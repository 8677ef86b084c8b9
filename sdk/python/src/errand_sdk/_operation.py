"""What both transports carry: an operation of the server's API, and the frames of its answer."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._json import dumps, loads
from ._types import Event, Path

EXEC = "POST /v1/exec"
DRY_RUN = "POST /v1/exec/dry-run"
DEMO = "POST /v1/exec/demo"
TOOL_CALL = "POST /v1/toolset/call"
ACKNOWLEDGE = "POST /v1/calls/{id}/acknowledge"
INTERRUPT = "POST /v1/exec/interrupt"

SENDS = (EXEC, TOOL_CALL)
CALLS = (*SENDS, DRY_RUN, DEMO)  # each has a request id, and is answered in frames; any other is a question

Failure = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    binary: Path | None
    project: Path | None
    env: Mapping[str, str | None] = field(repr=False)  # it may hold a token


class Operation(NamedTuple):
    route: str  # as the server's API has it, such as "GET /v1/calls/{id}"
    fields: Mapping[str, Any]  # those of the path too; one that is None is left out
    args: str | None = None  # a call's arguments as JSON, written once so that every try sends the same


def body_of(fields: Mapping[str, Any], args: str | None = None) -> bytes:
    text = dumps({name: value for name, value in fields.items() if value is not None})
    return (text if args is None else f'{text[:-1]},"args":{args}}}').encode(errors="backslashreplace")


class Output(NamedTuple):
    value: Any
    text: str  # the value's JSON, with every digit


class Frame(NamedTuple):
    """One line of an answer. The last has a result or an error."""

    result: Output | None = None
    error: Failure | None = None
    acknowledge: str | None = None
    event: Event | None = None
    body: str | None = None
    missing_files: list[str] | None = None


class Lost(NamedTuple):
    """A try that brought no answer."""

    failure: Failure
    doubt: bool = False  # the other side may have acted on it
    final: bool = False  # another try would not help
    for_binary: bool = False  # nothing was done, and the binary may get further


def failure(category: str, message: str, **more: object) -> Failure:
    return {"error": message, "category": category, "retryable": False, "outcome": "failed", **more}


def read_frame(line: bytes) -> Frame:
    text = line.decode(errors="replace").rstrip()
    if not text.startswith('{"result":'):
        f = loads(text)
        event = Event._of({**f["event"], "event": f["event"]["type"]}) if "event" in f else None
        return Frame(None, f.get("error"), f.get("acknowledge"), event, f.get("body"), f.get("missing_files"))
    text, receipt = text[len('{"result":') : -1], None
    if text.endswith('"'):  # a result is an object or an array, so this is a receipt
        text, _, quoted = text.rpartition(',"acknowledge":')
        receipt = json.loads(quoted)
    return Frame(Output(loads(text), text), acknowledge=receipt)


class Watch:
    """How an operation is told to stop, and tells of its pauses. A call that is stopped still gets its answer."""

    def __init__(self, on_event: Callable[[Event], object] = lambda event: None) -> None:
        self.on_event = on_event
        self.stopped = False
        self._lock = threading.Lock()
        self._listener: Callable[[], object] | None = None

    def stop(self) -> None:
        with self._lock:
            if not self.stopped:
                self.stopped = True
                self._tell()

    @contextlib.contextmanager
    def on_stop(self, listener: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._listener = listener
            self._tell()
        try:
            yield
        finally:
            self._listener = None

    def sleep(self, seconds: float) -> bool:
        """Return False if it was cut short."""
        woken = threading.Event()
        with self.on_stop(woken.set):
            return not woken.wait(seconds)

    def _tell(self) -> None:
        if self.stopped and (listener := self._listener):  # it may block, and this may be an event loop's thread
            threading.Thread(target=listener, daemon=True).start()


# Tries an operation once. Its argument says that an earlier try may have arrived.
Send = Callable[[bool], Frame | Lost]
Transport = Callable[[Operation, Watch], Send]
