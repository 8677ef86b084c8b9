"""Your customers' own accounts. Through a server, these need a token with the role `app`."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from ._calling import ask, ask_list, listed, named
from ._error import unsent
from ._operation import Settings
from ._run import Request, run_async, run_sync
from ._types import Record, check_options

_CONNECTIONS = "/v1/tenants/{tenant}/connections"


@dataclass(frozen=True)
class Connection(Record):
    """A tenant's stored credential, without its secret."""

    tenant: str
    name: str
    state: Literal["ready", "broken"]  # broken means that only connecting again can help, and problem says why
    problem: str | None = None
    base_url: str | None = None
    warnings: Sequence[str] = ()  # of a new connection: what may keep calls from using it


@dataclass(frozen=True)
class Disconnection(Record):
    removed: bool
    revoked: bool = False  # the provider has ended the grant too; if it could have and did not, warnings says why
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Link(Record):
    """Where to send a tenant's browser. It works once."""

    url: str
    expires_at: str


class LinkOptions(TypedDict, total=False):
    base_url: str | None  # the tenant's site, if you know it; otherwise the page asks
    client_id: str | None  # for a site that has its own OAuth client
    client_secret: str | None
    scopes: Sequence[str] | None


def _whose(tenant: str) -> str:
    # With none, it would act on everyone's connections, or on the project's own.
    if not tenant:
        raise unsent("validation", "tenant is empty")
    return str(tenant)


def _list(tenant: str) -> Request[list[Connection]]:
    return ask_list(Connection, "connections", f"GET {_CONNECTIONS}", tenant=_whose(tenant))


def _connect(tenant: str, name: str, credential: Mapping[str, Any]) -> Request[Connection]:
    return ask(Connection, f"PUT {_CONNECTIONS}/{{name}}", **{**credential, "tenant": _whose(tenant), "name": name})


def _disconnect(tenant: str, name: str) -> Request[Disconnection]:
    return ask(Disconnection, f"DELETE {_CONNECTIONS}/{{name}}", tenant=_whose(tenant), name=name)


def _link(tenant: str, name: str, return_to: str, options: LinkOptions) -> Request[Link]:
    check_options(options, LinkOptions)
    return ask(
        Link,
        f"POST {_CONNECTIONS}/{{name}}/link",
        tenant=_whose(tenant),
        name=name,
        return_to=named("return-to", return_to),
        base_url=named("base-url", options.get("base_url")),
        client_id=options.get("client_id"),
        client_secret=(options.get("client_secret") or "").strip() or None,
        scopes=listed(options.get("scopes")),
    )


def _confirm(tenant: str, id: str) -> Request[Connection]:
    return ask(Connection, "POST /v1/links/{id}/confirm", tenant=_whose(tenant), id=id)


class Connections:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def list(self, tenant: str) -> builtins.list[Connection]:
        """List a tenant's connections."""
        return run_sync(self._settings, _list(tenant))

    def connect(self, tenant: str, name: str, credential: Mapping[str, Any]) -> Connection:
        """Store a credential that you already hold: the JSON of `errand auth connect --stdin`."""
        return run_sync(self._settings, _connect(tenant, name, credential))

    def disconnect(self, tenant: str, name: str) -> Disconnection:
        """Remove a connection, and revoke it where the provider can."""
        return run_sync(self._settings, _disconnect(tenant, name))

    def link(self, tenant: str, name: str, return_to: str, **options: Unpack[LinkOptions]) -> Link:
        """Make a link at which the tenant connects their account. It leads to return_to with `link`, or `error`."""
        return run_sync(self._settings, _link(tenant, name, return_to, options))

    def confirm(self, tenant: str, id: str) -> Connection:
        """Complete a link. tenant is who is signed in to your app, and id the `link` that their browser brought."""
        return run_sync(self._settings, _confirm(tenant, id))


class AsyncConnections:
    """Connections for asyncio."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def list(self, tenant: str) -> builtins.list[Connection]:
        return await run_async(self._settings, _list(tenant))

    async def connect(self, tenant: str, name: str, credential: Mapping[str, Any]) -> Connection:
        return await run_async(self._settings, _connect(tenant, name, credential))

    async def disconnect(self, tenant: str, name: str) -> Disconnection:
        return await run_async(self._settings, _disconnect(tenant, name))

    async def link(self, tenant: str, name: str, return_to: str, **options: Unpack[LinkOptions]) -> Link:
        return await run_async(self._settings, _link(tenant, name, return_to, options))

    async def confirm(self, tenant: str, id: str) -> Connection:
        return await run_async(self._settings, _confirm(tenant, id))
