"""Which way an operation goes. The environment is read at each one, as a command would read it."""

import os
from collections.abc import Callable

from ._child import through_child
from ._error import unsent
from ._http import Address, parse_server, through_server
from ._operation import Frame, Lost, Operation, Send, Settings, Transport, Watch

# Only the binary knows what these mean. Without it, a test would make real calls.
_TESTING = "ERRAND_DEMO", "ERRAND_RECORD", "ERRAND_REPLAY", "ERRAND_FAULTS"
_OFF = "", "0", "false", "no", "off"


def choose_transport(settings: Settings, operation: Operation) -> Transport:
    def get(name: str) -> str:
        return ((settings.env[name] if name in settings.env else os.environ.get(name)) or "").strip()

    if not (url := get("ERRAND_URL")):
        return through_child(settings)
    if settings.project:
        raise unsent("config", "project cannot be used with ERRAND_URL or server, since the server has its own")
    address, token = parse_server(url), get("ERRAND_TOKEN") or get("SWYTCHCODE_TOKEN")
    if need := next((name for name in _TESTING if get(name).strip("\"'").lower() not in _OFF), None):
        return through_child(settings, need)
    if not token:
        return through_child(settings, "a server with no ERRAND_TOKEN")
    if operation.fields.get("files"):
        return through_child(settings, "a toolset with files")
    if _is_proxied(address, get):
        return through_child(settings, "HTTPS_PROXY")
    return _with_fallback(through_server(address, token, get), settings)


def _with_fallback(server: Transport, settings: Settings) -> Transport:
    """With no binary to fall back on, what went wrong with the server is the better error."""

    def transport(operation: Operation, watch: Watch) -> Send:
        first, second = server(operation, watch), None

        def send(resent: bool) -> Frame | Lost:
            nonlocal second
            end = first(resent)
            if not (isinstance(end, Lost) and end.for_binary) or watch.stopped:
                return end
            second = second or through_child(settings)(operation, watch)
            other = second(resent)
            return end if isinstance(other, Lost) and other.final and not other.doubt else other

        return send

    return transport


def _is_proxied(address: Address, get: Callable[[str], str]) -> bool:
    if address.loopback or not (get("HTTPS_PROXY") or get("https_proxy")):
        return False
    # The binary knows the rarer forms, such as a range of addresses.
    names = (
        name.strip().lstrip("*") for name in (get("NO_PROXY") or get("no_proxy")).lower().split(",") if name.strip()
    )
    return not any(name in ("", address.host) or address.host.endswith("." + name.lstrip(".")) for name in names)
