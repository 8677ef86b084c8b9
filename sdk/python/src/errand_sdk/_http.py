"""Operations over HTTP. It follows no redirect, so the token goes nowhere else."""

import base64
import contextlib
import functools
import http.client
import ipaddress
import os
import re
import select
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from ._error import ErrandError, unsent
from ._files import Download, Uploads, check_output
from ._json import loads, try_loads
from ._operation import (
    CALLS,
    EXEC,
    INTERRUPT,
    TOOL_CALL,
    Frame,
    Lost,
    Operation,
    Output,
    Send,
    Transport,
    Watch,
    body_of,
    failure,
    read_frame,
)

_STREAM, _JSON = "application/x-ndjson", "application/json"
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 12  # a call's stream has a heartbeat every 3 s
_ANSWER_SECONDS = 60
_INTERRUPT_SECONDS = 3  # after an interrupt, the server has this long to say how the call ended
_IDLE_SECONDS = 4  # under proxies' usual 5: a call on a connection that is being closed would be in doubt for nothing
_NO_TOOLSET = r"the server has no route \w+ /v1/toolset/"  # the binary can make one of an earlier release's routes


class Address(NamedTuple):
    origin: str
    host: str
    port: int
    path: str
    secure: bool
    loopback: bool


@functools.lru_cache(maxsize=64)
def parse_server(address: str) -> Address:
    try:
        url = urlsplit(address)
        host, port, secure = url.hostname or "", url.port, url.scheme == "https"
        if not host or url.scheme not in ("http", "https") or "@" in url.netloc or url.query or url.fragment:
            raise ValueError
    except ValueError:  # the address is not quoted, since it may hold a password
        raise unsent("config", "the server's address must be an https:// URL with no user, query or fragment") from None
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = host in ("localhost", "localhost.")
    if not (secure or loopback):
        raise unsent("config", f"a token is not sent over plain HTTP to {url.netloc}; use https://")
    path = quote(url.path.rstrip("/"), safe="/%")
    return Address(f"{url.scheme}://{url.netloc}", host, port or (443 if secure else 80), path, secure, loopback)


class _Pool:
    """The idle connections to one server. It trusts what the binary would."""

    def __init__(self, address: Address, cafile: str, capath: str) -> None:
        self.address = address
        self._idle: list[tuple[float, http.client.HTTPConnection]] = []
        weakref.finalize(self, _close_all, self._idle)
        try:
            self._tls = ssl.create_default_context() if address.secure else None
            if self._tls and (cafile or capath):
                self._tls.load_verify_locations(cafile or None, capath or None)
        except OSError as error:
            raise unsent("config", f"SSL_CERT_FILE cannot be read: {error}") from error

    def take(self) -> http.client.HTTPConnection:
        with contextlib.suppress(IndexError):
            while True:
                since, connection = self._idle.pop()
                if time.monotonic() - since < _IDLE_SECONDS and not _readable(connection.sock):
                    return connection
                connection.close()
        host, port = self.address.host, self.address.port
        if self._tls:
            return http.client.HTTPSConnection(host, port, timeout=_CONNECT_SECONDS, context=self._tls)
        return http.client.HTTPConnection(host, port, timeout=_CONNECT_SECONDS)

    def keep(self, connection: http.client.HTTPConnection) -> None:
        self._idle.append((time.monotonic(), connection))


def _close_all(idle: list[tuple[float, http.client.HTTPConnection]]) -> None:
    for _, connection in idle:
        connection.close()


def _readable(sock: socket.socket) -> bool:
    """An idle connection is so only once the server has closed it."""
    if not hasattr(select, "poll"):
        return bool(select.select([sock], [], [], 0)[0])
    poll = select.poll()  # select cannot take a high descriptor
    poll.register(sock, select.POLLIN)
    return bool(poll.poll(0))


_pool = functools.lru_cache(maxsize=64)(_Pool)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def through_server(address: Address, token: str, get: Callable[[str], str]) -> Transport:
    if re.search(r"""[^!-~]|["']""", token):
        raise unsent("auth", "the token holds a space, a quote or another character that no token has")
    trust = (get("SSL_CERT_FILE"), get("SSL_CERT_DIR")) if address.secure else ("", "")
    server = _Server(_pool(address, *trust), token, get)
    return lambda operation, watch: (server.call if operation.route in CALLS else server.ask)(operation, watch)


class _Call(NamedTuple):
    id: str
    uploads: Uploads
    download: Download


class _Server:
    def __init__(self, pool: _Pool, token: str, get: Callable[[str], str]) -> None:
        self._pool, self._token, self._get = pool, token, get

    def ask(self, operation: Operation, watch: Watch) -> Send:
        """The fields fill the path, and then the query of a GET or DELETE, or the body."""
        method, pattern = operation.route.split(" ")
        rest = {name: value for name, value in operation.fields.items() if value is not None}

        def fill(name: re.Match[str]) -> str:
            if not (value := str(rest.pop(name[1], ""))).strip("."):  # it would name another route
                raise unsent("not_found", f'nothing has the {name[1]} "{value}"')
            return quote(value, safe="", errors="replace")

        path = re.sub(r"\{(\w+)\}", fill, pattern)
        if method in ("GET", "DELETE"):
            path += "?" + urlencode(rest, doseq=True, errors="replace")
        return lambda resent: self._send(method, path, None if "?" in path else body_of(rest), watch)

    def call(self, operation: Operation, watch: Watch) -> Send:
        route, fields, args = operation.route, dict(operation.fields), operation.args
        if output := fields.pop("output", None):
            check_output(output)
            fields["reply"] = "file"
        uploads, fresh, resumes = Uploads(args), True, "resume" in fields or "run_id" in fields

        def send(resent: bool) -> Frame | Lost:
            nonlocal fresh
            if resent:  # permission to repeat a write is for once, and may have been used
                fresh = False
                fields.update({"resent": True} if route == TOOL_CALL else {"again": None})
            while True:
                body = body_of({**fields, "unreadable": uploads.unreadable or None}, args)
                with contextlib.closing(Download(output, self._get)) as download:
                    call = _Call(fields["request_id"], uploads, download)
                    end = self._send("POST", route.removeprefix("POST "), body, watch, call)
                    if isinstance(end, Lost):  # only the server knows what became of a request id that it has had
                        return end._replace(failure={**end.failure, "outcome": "failed"}) if fresh else end
                    if end.result and route == EXEC and end.acknowledge is None and not resumes:
                        end = end._replace(acknowledge=_implied_receipt(end.result.value))
                    if end.result:
                        return download.keep(end)
                if watch.stopped or not uploads.add(end.missing_files or []):
                    return end
                fresh = fresh and "run_id" not in (end.error or {})  # a run may have written before it needed the file

        return send

    def _send(
        self, method: str, path: str, body: bytes | None, watch: Watch, call: _Call | None = None
    ) -> Frame | Lost:
        accept, content_type = _STREAM if call else _JSON, _JSON
        content: bytes | Iterable[bytes] | None = body
        if call and call.uploads.paths:
            content_type, content = call.uploads.form(body or b"", watch)
        headers = {"Authorization": f"Bearer {self._token}", "User-Agent": "errand-sdk", "Errand-Receipts": "1"}
        headers |= {"Accept": accept, "Content-Type": content_type}
        connection, sent, reusable, ended = self._pool.take(), False, False, threading.Event()
        try:
            if connection.sock is None:
                connection.connect()
            sock = connection.sock
            if watch.stopped:
                raise unsent("cancelled", "interrupted")
            sock.settimeout(_SILENCE_SECONDS if call else _ANSWER_SECONDS)
            sent = True
            with watch.on_stop(lambda: self._interrupt(call, sock, ended)):
                with contextlib.suppress(ConnectionError):  # a server that stops reading may have said why
                    connection.request(method, self._pool.address.path + path, content, headers)
                with connection.getresponse() as response:
                    if response.status != 200 or not response.getheader("Content-Type", "").startswith(accept):
                        return self._refusal(response)
                    end = _read_stream(response, watch, call.download) if call else _read_object(response)
                    with contextlib.suppress(OSError, http.client.HTTPException):  # the answer is whole without that
                        reusable = not response.read() and not response.will_close
                    return end
        except ErrandError as error:  # what was left unfinished from this side cannot have been acted on
            return Lost(error.failure, final=True)
        except (OSError, http.client.HTTPException, ValueError) as error:
            untrusted = isinstance(error, ssl.SSLCertVerificationError)  # Python may lack the system's authorities
            return self._broken(str(error) or type(error).__name__, sent)._replace(for_binary=untrusted and not sent)
        finally:
            ended.set()
            if reusable and not watch.stopped:
                self._pool.keep(connection)
            else:
                connection.close()

    def _interrupt(self, call: _Call | None, sock: socket.socket, ended: threading.Event) -> None:
        """Closing the connection could not say this, since a network does that too."""

        def ask(id: str) -> None:
            send = self.ask(Operation(INTERRUPT, {"request_id": id}), Watch())
            while isinstance(send(False), Lost) and not ended.wait(0.1):
                pass

        if call:
            threading.Thread(target=ask, args=[call.id], daemon=True).start()
        if not ended.wait(_INTERRUPT_SECONDS if call else 0):
            with contextlib.suppress(OSError):  # it has just ended
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # under any TLS, which another thread is reading

    def _refusal(self, response: http.client.HTTPResponse) -> Lost:
        marked = response.getheader("Errand-Server") is not None
        refusal = try_loads(response.read(1 << 20).decode(errors="replace")) if marked else None
        if isinstance(refusal, dict) and "category" in refusal:
            if for_binary := bool(re.match(_NO_TOOLSET, str(refusal.get("error")))):
                refusal["suggested_action"] = "upgrade the server, or install errand here"
            return Lost(refusal, final=response.status != 503, for_binary=for_binary)
        status = f"{response.status} {http.client.responses.get(response.status, '')}".strip()
        if response.status >= 500 or marked:  # a proxy cannot say how far the request got
            return self._broken(status, True)
        message = f"{self._pool.address.origin} answered {status}, which is no answer of errand-server's"
        advice = "check ERRAND_URL, and the limits of any proxy in front of the server"
        return Lost(failure("config", message, suggested_action=advice), final=True)

    def _broken(self, why: str, sent: bool) -> Lost:
        server, advice = f"the server {self._pool.address.origin}", "check ERRAND_URL, and that the server is ready"
        message = f"the connection to {server} was lost: {why}" if sent else f"{server} cannot be reached: {why}"
        return Lost(failure("network", message, retryable=not sent, suggested_action=advice), doubt=sent)


def _read_object(response: http.client.HTTPResponse) -> Frame:
    text = response.read().decode(errors="replace")
    return Frame(Output(loads(text), text))


def _read_stream(response: http.client.HTTPResponse, watch: Watch, download: Download) -> Frame:
    while (line := response.readline()).endswith(b"\n"):
        frame = read_frame(line)
        if frame.acknowledge is None and response.getheader("Errand-Receipts"):
            frame = frame._replace(acknowledge="")  # none is implied
        if frame.result or frame.error:
            return frame
        if frame.event:
            watch.on_event(frame.event)
        elif frame.body:
            download.write(base64.b64decode(frame.body))
    raise ConnectionError("its answer has no end")


def _implied_receipt(result: dict[str, Any]) -> str | None:
    """A server of an earlier release names no receipt, and awaits one for every POST, PATCH and workflow."""
    if result.get("demo") or result["request"]["method"] in ("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"):
        return None
    return result.get("run_id") or result.get("call_id")
