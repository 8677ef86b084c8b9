"""Your customers' own accounts. Through a server, these need a token with the role `app`."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from ._command import Command, Settings, run_async, run_sync
from ._error import unsent
from ._json import dumps
from ._types import Record, check_options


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


def _auth(verb: str, tenant: str, *operands: str, input: str = "", **flags: object) -> Command:
    # With no flag, the command would act on everyone's connections, or on the project's own.
    if not tenant:
        raise unsent("validation", "tenant is empty")
    return Command(["auth", verb], {"tenant": tenant, **flags}, operands, input)


def _link(tenant: str, name: str, return_to: str, options: LinkOptions) -> Command:
    check_options(options, LinkOptions)
    return _auth(
        "link",
        tenant,
        name,
        input=options.get("client_secret") or "",
        stdin=True,
        return_to=return_to,
        base_url=options.get("base_url"),
        client_id=options.get("client_id"),
        scope=options.get("scopes"),
    )


class Connections:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def _run(self, command: Command) -> Any:
        return run_sync(self._settings, command, {}).value

    def list(self, tenant: str) -> builtins.list[Connection]:
        """List a tenant's connections."""
        return [Connection._of(c) for c in self._run(_auth("list", tenant))["connections"]]

    def connect(self, tenant: str, name: str, credential: Mapping[str, Any]) -> Connection:
        """Store a credential that you already hold: the JSON of `errand auth connect --stdin`."""
        return Connection._of(self._run(_auth("connect", tenant, name, input=dumps(credential), stdin=True)))

    def disconnect(self, tenant: str, name: str) -> Disconnection:
        """Remove a connection, and revoke it where the provider can."""
        return Disconnection._of(self._run(_auth("disconnect", tenant, name)))

    def link(self, tenant: str, name: str, return_to: str, **options: Unpack[LinkOptions]) -> Link:
        """Make a link at which the tenant connects their account. It leads to return_to with `link`, or `error`."""
        return Link._of(self._run(_link(tenant, name, return_to, options)))

    def confirm(self, tenant: str, id: str) -> Connection:
        """Complete a link. tenant is who is signed in to your app, and id the `link` that their browser brought."""
        return Connection._of(self._run(_auth("confirm", tenant, id)))


class AsyncConnections:
    """Connections for asyncio."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def _run(self, command: Command) -> Any:
        return (await run_async(self._settings, command, {})).value

    async def list(self, tenant: str) -> builtins.list[Connection]:
        return [Connection._of(c) for c in (await self._run(_auth("list", tenant)))["connections"]]

    async def connect(self, tenant: str, name: str, credential: Mapping[str, Any]) -> Connection:
        return Connection._of(await self._run(_auth("connect", tenant, name, input=dumps(credential), stdin=True)))

    async def disconnect(self, tenant: str, name: str) -> Disconnection:
        return Disconnection._of(await self._run(_auth("disconnect", tenant, name)))

    async def link(self, tenant: str, name: str, return_to: str, **options: Unpack[LinkOptions]) -> Link:
        return Link._of(await self._run(_link(tenant, name, return_to, options)))

    async def confirm(self, tenant: str, id: str) -> Connection:
        return Connection._of(await self._run(_auth("confirm", tenant, id)))
