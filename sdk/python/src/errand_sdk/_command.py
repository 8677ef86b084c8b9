"""One run of the command. Threads serve its pipes, so that the two clients differ only in how they wait."""

import asyncio
import contextlib
import os
import queue
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, cast

from ._binary import choose_binary
from ._error import ErrandError, unsent
from ._json import try_loads
from ._types import CallOptions, Event, Path

_POLL_SECONDS = 0.02  # a threading.Event cannot be waited for together with a process


@dataclass(frozen=True)
class Settings:
    binary: Path | None
    project: Path | None
    env: Mapping[str, str | None]


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    flags: Mapping[str, object] = field(default_factory=dict)
    operands: Sequence[str] = ()
    input: str = ""
    sends: bool = False  # it may send a write

    def argv(self, project: Path | None) -> list[str]:
        # Values are joined to their flags and operands follow "--", so no text can pass for a flag.
        given = []
        for name, value in {"json": True, "project": project, **self.flags}.items():
            if value is not None and value is not False:
                for v in value if isinstance(value, list | tuple) else [value]:
                    given.append(f"--{name.replace('_', '-')}={os.fspath(v) if isinstance(v, os.PathLike) else v}")
        return [*self.words, *given, "--", *self.operands]


class Output(NamedTuple):
    value: Any
    text: str


class _Run:
    """Posts each Event, then None once `end` is set."""

    end: Output | ErrandError | None = None

    def __init__(
        self, settings: Settings, command: Command, options: CallOptions, post: Callable[[Event | None], object]
    ) -> None:
        self._command, self._options, self._post = command, options, post
        self._stopped = False
        self._stdout = b""
        cancel = options.get("cancel")
        if cancel and cancel.is_set():
            raise unsent("cancelled", "cancelled before it began")
        binary = choose_binary(settings.binary)
        env = {name: value for name, value in {**os.environ, **settings.env}.items() if value is not None}
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                [binary, *command.argv(settings.project)], env=env, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except (OSError, ValueError) as error:
            raise unsent("subprocess", f"cannot run {binary}; install errand or set ERRAND_BIN: {error}") from error
        threading.Thread(target=self._follow, daemon=True).start()
        if cancel:
            threading.Thread(target=self._watch, args=[cancel], daemon=True).start()

    def stop(self) -> None:
        # Never SIGKILL: the command needs a moment to record the outcome and report it.
        self._stopped = True
        self._process.terminate()

    def tell(self, event: Event) -> None:
        if callback := self._options.get("on_retry") if event.event == "retry" else self._options.get("on_wait"):
            callback(event)

    def output(self) -> Output:
        if isinstance(self.end, Output):
            return self.end
        raise self.error()

    def error(self) -> ErrandError:
        """What became of a run that has ended, for a caller who will not get its result."""
        if not isinstance(self.end, Output):
            return cast(ErrandError, self.end)
        result = self.end.value if self._command.sends else {"outcome": "failed"}
        return ErrandError({**result, "error": "interrupted as it finished", "category": "cancelled"})

    def _watch(self, cancel: threading.Event) -> None:
        while self.end is None:
            if cancel.wait(_POLL_SECONDS):
                self.stop()
                return

    def _exchange(self) -> None:
        # The command reads all its input before it prints a result, and one that stops reading says why itself.
        with contextlib.suppress(OSError), cast(IO[bytes], self._process.stdin) as stdin:
            stdin.write(self._command.input.encode(errors="backslashreplace"))
        with cast(IO[bytes], self._process.stdout) as stdout:
            self._stdout = stdout.read()

    def _follow(self) -> None:
        exchange = threading.Thread(target=self._exchange, daemon=True)
        exchange.start()
        failure, noise = None, ""
        with cast(IO[bytes], self._process.stderr) as stderr:
            for raw in stderr:
                match message := try_loads(line := raw.decode(errors="replace")):
                    case {"error": _, "category": _}:
                        failure = message
                    case {"event": _, "reason": _, "delay_ms": _}:
                        self._post(Event._of(message))
                    case _:
                        noise = f"{noise} {line.strip()}"[:500]
        exchange.join()
        self.end = self._conclude(self._process.wait(), failure, noise.strip())
        self._post(None)

    def _conclude(self, code: int, failure: dict[str, Any] | None, noise: str) -> Output | ErrandError:
        text = self._stdout.decode(errors="replace").rstrip()
        # A whole result is the truth, whatever became of the process afterwards.
        if (value := try_loads(text)) is not None:
            return Output(value, text)
        if failure is None:
            how = (f"signal {-code}" if code < 0 else f"exit {code}") + (f": {noise}" if noise else "")
            failure = {
                "error": f"errand ended without a result ({how})",
                "category": "cancelled" if self._stopped else "subprocess",
                "retryable": False,
            }
            if self._command.sends:
                failure["outcome"] = "unknown"
                failure["suggested_action"] = "see `errand calls list` for what became of a write"
        # The command leaves the outcome out only where it made no call.
        return ErrandError({"outcome": "failed", **failure})


def run_sync(settings: Settings, command: Command, options: CallOptions) -> Output:
    inbox: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    run = _Run(settings, command, options, inbox.put)
    try:
        while event := inbox.get():
            run.tell(event)
    except BaseException as interruption:
        run.stop()
        while run.end is None:
            inbox.get()
        raise interruption from run.error()
    return run.output()


async def run_async(settings: Settings, command: Command, options: CallOptions) -> Output:
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Event | None] = asyncio.Queue()

    def post(event: Event | None) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(inbox.put_nowait, event)

    run = _Run(settings, command, options, post)
    try:
        while event := await inbox.get():
            run.tell(event)
    except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit) as interruption:
        run.stop()
        while run.end is None:
            with contextlib.suppress(asyncio.CancelledError):  # a second one must not lose the outcome
                await inbox.get()
        # The same exception goes on, since asyncio.timeout and task groups know it by its type.
        raise interruption from run.error()
    return run.output()
