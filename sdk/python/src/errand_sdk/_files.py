"""Through a server, files are still the client's: those in the arguments go up, and a reply's body comes down."""

import contextlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from typing import IO
from urllib.parse import quote

from ._error import unsent
from ._json import dumps
from ._operation import Frame, Output, Watch, failure


def check_output(path: str) -> None:
    """Find the usual mistakes before anything is sent."""
    if os.path.isdir(path):
        raise unsent("validation", f"the output {path} is a folder; name a file")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise unsent("validation", f"the output {path} cannot be written: there is no folder {folder}")


def _names(value: object, path: str) -> bool:
    if isinstance(value, dict | list):
        return any(_names(v, path) for v in (value.values() if isinstance(value, dict) else value))
    return value in (path, f"@{path}")


class Uploads:
    """The files that the server says the arguments name, which only the tool's schema can tell."""

    def __init__(self, args: str | None) -> None:
        self._args = args or "{}"
        self.paths: list[str] = []
        self.unreadable: dict[str, str] = {}  # by path, why a file is not sent

    def add(self, missing: list[str]) -> bool:
        """Report whether there is anything new to send."""
        args = missing and json.loads(self._args)
        # A server cannot ask for a file that the caller never named.
        added = [path for path in missing if path not in (*self.paths, *self.unreadable) and _names(args, path)]
        for path in added:
            try:
                if not stat.S_ISREG(os.stat(path).st_mode):
                    raise ValueError("it is not a regular file, so a retry could not read it again")
                open(path, "rb").close()
                self.paths.append(path)
            except (OSError, ValueError) as error:
                self.unreadable[path] = (getattr(error, "strerror", None) or str(error)).lower()
        return bool(added)

    def form(self, call: bytes, watch: Watch) -> tuple[str, Iterator[bytes]]:
        """Return the media type and the parts: the call, and each file under its path."""
        boundary = os.urandom(16).hex()

        def head(name: str) -> bytes:
            return f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode()

        def parts() -> Iterator[bytes]:
            yield head("call") + call + b"\r\n"
            for path in self.paths:
                yield head(quote(path, safe=""))
                yield from _contents(path, watch)
                yield b"\r\n"
            yield f"--{boundary}--\r\n".encode()

        return f"multipart/form-data; boundary={boundary}", parts()


def _contents(path: str, watch: Watch) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            was = os.fstat(file.fileno())
            while chunk := file.read(256 << 10):
                if watch.stopped:
                    raise unsent("cancelled", "interrupted")
                yield chunk
            now = os.fstat(file.fileno())
    except OSError as error:
        raise unsent("validation", f'the file "{path}" cannot be read: {error}') from error
    if (now.st_size, now.st_mtime_ns) != (was.st_size, was.st_mtime_ns):
        raise unsent("validation", f'the file "{path}" changed during the call')


class Download:
    """A reply's body, on its way to the output or else to a file under errand's home."""

    def __init__(self, output: str | None, get: Callable[[str], str]) -> None:
        self._output, self._get = output, get
        self._part: IO[bytes] | None = None
        self._failure: OSError | None = None

    def write(self, data: bytes) -> None:
        try:
            if not self._failure:
                self._open().write(data)
        except OSError as error:  # it waits for the result, which says what call it was
            self._failure = error

    def keep(self, frame: Frame) -> Frame:
        """Put the file in its place, and that place in the result."""
        if not frame.result or not isinstance(name := frame.result.value.get("saved_to"), str):
            return frame
        result, text = frame.result
        try:
            path = self._move(name)
        except OSError as cause:  # with no acknowledgement, the same call gets a write's result again
            kept = {
                field: result[field] for field in ("call_id", "run_id", "attempts", "status_code") if field in result
            }
            kept |= {"outcome": "succeeded", "retryable": not (frame.acknowledge or result.get("replayed"))}
            if frame.acknowledge:
                advice = "the write took effect. The same call, made within an hour, gets its stored result"
                kept |= {"suggested_action": advice, "actions": [{"do": "retry"}]}
            message = f"the call succeeded, but its reply could not be saved: {cause}"
            return Frame(error=failure("internal", message, **kept))
        text = text.replace(f'"saved_to":{dumps(name)}', f'"saved_to":{dumps(path)}', 1)
        return frame._replace(result=Output({**result, "saved_to": path}, text))

    def close(self) -> None:
        if self._part:
            with contextlib.suppress(OSError):
                self._part.close()
            with contextlib.suppress(OSError):  # keep may have moved it
                os.remove(self._part.name)

    def _is_device(self) -> bool:
        """A device or a pipe, such as /dev/null, is not replaced."""
        return self._output is not None and os.path.exists(self._output) and not os.path.isfile(self._output)

    def _open(self) -> IO[bytes]:
        if not self._part:
            if self._output:
                folder = None if self._is_device() else os.path.dirname(os.path.realpath(self._output))
            else:
                home = os.path.abspath(self._get("ERRAND_HOME") or os.path.expanduser("~/.errand"))
                for folder in home, os.path.join(home, "downloads"):
                    os.makedirs(folder, 0o700, exist_ok=True)
            self._part = tempfile.NamedTemporaryFile(prefix=".errand-", suffix=".tmp", dir=folder, delete=False)  # noqa: SIM115
        return self._part

    def _move(self, suggested: str) -> str:
        if self._failure:
            raise self._failure
        with self._open() as part:  # an empty body is a file too
            part.flush()
            os.fsync(part.fileno())
        if not self._output:
            os.replace(part.name, path := os.path.join(os.path.dirname(part.name), os.path.basename(suggested)))
            return path
        if self._is_device():
            with open(part.name, "rb") as body, open(self._output, "wb") as device:
                shutil.copyfileobj(body, device)
        else:
            target = os.path.realpath(self._output)  # a link keeps its target, and a file its mode
            os.chmod(part.name, os.stat(target).st_mode if os.path.exists(target) else 0o644)
            os.replace(part.name, target)
        return os.path.abspath(self._output)
