"""The child process, `errand pipe`. internal/door/pipe describes its lines."""

import contextlib
import io
import itertools
import os
import queue
import subprocess
import threading
from collections.abc import Iterator
from typing import NamedTuple, cast

from ._binary import choose_binary
from ._json import try_loads
from ._operation import CALLS, Frame, Lost, Operation, Send, Settings, Transport, Watch, body_of, failure, read_frame

_MOST_DEATHS = 3  # a call that kills its child must not go on killing the next, with everybody else's calls
_MOST_CHILDREN = 8  # clients that differ, as in a tenant's variable, each have one; the least recently used ones end


class _Launch(NamedTuple):
    """All that a new process would differ by."""

    argv: tuple[str, ...]
    cwd: str | None
    env: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, settings: Settings) -> "_Launch":
        project = () if settings.project is None else (f"--project={os.fspath(settings.project)}",)
        env = tuple((name, value) for name, value in {**os.environ, **settings.env}.items() if value is not None)
        try:
            cwd = os.getcwd()
        except OSError:  # it has been removed
            cwd = None
        return cls((choose_binary(settings.binary), "pipe", *project), cwd, env)


class _Child:
    def __init__(self, launch: _Launch) -> None:
        pipe = subprocess.PIPE
        # Unbuffered files have no lock that a fork could leave held.
        self._process = subprocess.Popen(
            launch.argv, cwd=launch.cwd, env=dict(launch.env), stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0
        )
        self._stdin, self._stdout, self._stderr = (
            cast(io.FileIO, file) for file in (self._process.stdin, self._process.stdout, self._process.stderr)
        )
        self._ids = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[bytes | Lost]] = {}  # under _lock, as is usable
        self._writing = threading.Lock()
        self._noise = b""
        self.usable = True
        self.reader = threading.Thread(target=self._read, name="errand", daemon=True)
        self.reader.start()

    def expect(self) -> tuple[int, queue.SimpleQueue[bytes | Lost]]:
        """Take a place, with _lock held, so that the child is not retired before it has answered."""
        id = next(self._ids)
        self._waiting[id] = queue.SimpleQueue()
        return id, self._waiting[id]

    def send(self, id: int, inbox: queue.SimpleQueue[bytes | Lost], line: bytes, watch: Watch) -> Frame | Lost:
        try:
            written = self._write(b"%d %b\n" % (id, line))
            with watch.on_stop(lambda: self._write(b"%d cancel\n" % id)):
                while not isinstance(heard := inbox.get(), Lost):
                    if not (frame := read_frame(heard)).event:
                        return frame
                    watch.on_event(frame.event)
            return heard._replace(doubt=heard.doubt and written)
        finally:
            with _lock:
                del self._waiting[id]
                if not self.usable:
                    self.retire()

    def retire(self) -> None:
        """Let it end once it has answered, with _lock held. It ends with its input."""
        self.usable = False
        if not self._waiting:
            with self._writing:
                self._stdin.close()

    def disown(self) -> None:
        """Let go in a fork, whose copy of the pipes would keep the child alive after its parent."""
        for file in self._stdin, self._stdout, self._stderr:
            file.close()
        self._process.returncode = 0  # it is not this process's to wait for

    def _write(self, line: bytes) -> bool:
        rest = memoryview(line)
        with self._writing, contextlib.suppress(OSError, ValueError):  # its death is reported as that
            while rest:
                rest = rest[self._stdin.write(rest) :]
        return not rest

    def _lines(self) -> Iterator[bytes]:
        held: list[bytes] = []
        while chunk := self._stdout.read(1 << 16):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield b"".join([*held, end])
                held = []
            held.append(rest)

    def _listen(self) -> None:
        with self._stderr:
            while chunk := self._stderr.read(1 << 16):
                self._noise = (self._noise + chunk)[:2000]

    def _read(self) -> None:
        listener, greeted = threading.Thread(target=self._listen, name="errand", daemon=True), False
        listener.start()
        with self._stdout:
            for line in self._lines():
                greeted = greeted or line == b"0 {}"
                id, _, frame = line.partition(b" ")
                if id.isdigit() and (inbox := self._waiting.get(int(id))):
                    inbox.put(frame)
        with _lock:
            self.retire()
        code = self._process.wait()
        listener.join(0.1)  # a process that it started may hold that open
        lost = self._death(code, greeted)
        with _lock:
            for inbox in self._waiting.values():
                inbox.put(lost)
            _living.discard(self)

    def _death(self, code: int, greeted: bool) -> Lost:
        words, more = self._noise.decode(errors="replace"), {}
        if not greeted and isinstance(said := try_loads(words), dict):
            if said.get("category") == "config":
                return Lost(said, final=True)
            words, more = str(said.get("error")), {"suggested_action": "install an errand that is as new as this SDK"}
        words = " ".join(words.split())[:500]
        how = (f"signal {-code}" if code < 0 else f"exit {code}") + (f": {words}" if words else "")
        lost = failure("subprocess", f"errand ended without a result ({how})", **more)
        return Lost(lost, doubt=greeted, final=not greeted and code >= 0)


# Clients with the same settings share one, so that a client costs nothing and need not be closed.
_children: dict[_Launch, _Child] = {}
_living: set[_Child] = set()  # the retired ones too
_lock = threading.RLock()  # Popen may fork with it held


def _after_fork() -> None:
    for child in _living:
        child.disown()
    _living.clear()
    _children.clear()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork)


def _child_for(launch: _Launch) -> _Child:
    child = _children.pop(launch, None)
    if not (child and child.usable):
        _living.add(child := _Child(launch))
    _children[launch] = child
    if len(_children) > _MOST_CHILDREN:
        _children.pop(next(iter(_children))).retire()
    return child


def through_child(settings: Settings, need: str | None = None) -> Transport:
    """need says what calls for the binary, if a server would otherwise have done."""
    launch = _Launch.of(settings)

    def transport(operation: Operation, watch: Watch) -> Send:
        route, fields, args = operation
        deaths = itertools.count(1)

        def send(resent: bool) -> Frame | Lost:
            body = body_of({**fields, "resent": True} if resent and route in CALLS else fields, args)
            try:
                with _lock:
                    child = _child_for(launch)
                    id, inbox = child.expect()
            except (OSError, ValueError) as error:
                binary = launch.argv[0] + (f", which {need} needs" if need else "")
                message = f"cannot run {binary}; install errand or set ERRAND_BIN: {error}"
                return Lost(failure("subprocess", message), final=True)
            end = child.send(id, inbox, b"%b %b" % (route.encode(), body), watch)
            return end._replace(final=True) if isinstance(end, Lost) and next(deaths) >= _MOST_DEATHS else end

        return send

    return transport


def close_child(settings: Settings) -> None:
    """Return once the client's child, if it has one, has answered its calls and ended."""
    with _lock:
        if child := _children.get(_Launch.of(settings)):
            child.retire()
    if child:
        child.reader.join()
