import asyncio
import builtins
from collections.abc import Mapping
from typing import Self, Unpack

from ._calling import Args, ask, ask_list, call_operation, listed, record, result, resume
from ._child import close_child
from ._connections import AsyncConnections, Connections
from ._error import unsent
from ._operation import Operation, Settings
from ._records import Approvals, AsyncApprovals, AsyncCalls, AsyncRuns, Calls, Runs
from ._run import Request, run_async, run_sync
from ._simulation import AsyncSimulation, Simulation
from ._toolset import AsyncToolset, Toolset, list_tools
from ._types import (
    Check,
    ExecOptions,
    Path,
    Preview,
    Result,
    ResumeOptions,
    ScriptOptions,
    Token,
    TokenOptions,
    Tool,
    ToolInfo,
    ToolsetOptions,
    check_options,
)


def _exec(tool: str, args: Args, options: ExecOptions, *, dry_run: bool = False) -> Operation:
    check_options(options, ExecOptions)
    return call_operation({"tool": tool}, args, options, dry_run)


def _script(code: str, input: Args, options: ScriptOptions, *, dry_run: bool = False) -> Operation:
    check_options(options, ScriptOptions)
    return call_operation({"code": code}, input, options, dry_run)


def _discover(intent: str, top: int | None, enabled: bool) -> Request[list[Tool]]:
    return ask_list(Tool, "capabilities", "GET /v1/discover", intent=intent, top=top, enabled=enabled)


def _list() -> Request[list[Tool]]:
    return ask_list(Tool, "methods", "GET /v1/tools", kind="tooling")


def _info(tool: str) -> Request[ToolInfo]:
    return Request(Operation("GET /v1/tools/{id}", {"id": tool}), lambda output: ToolInfo._of(output.value[0]))


def _create_token(options: TokenOptions) -> Request[Token]:
    check_options(options, TokenOptions)
    for name, value in options.items():
        if not value:  # a variable that is None must not make a token wider than was meant
            raise unsent("validation", f"{name} is empty; give it a value, or leave it out")
    fields: dict[str, object] = {name: str(value) for name, value in options.items()}
    if "only" in options:
        fields["only"] = [glob.strip() for glob in listed(options["only"]) or []]
    return ask(Token, "POST /v1/tokens", **fields)


class _Client:
    def __init__(
        self,
        *,
        project: Path | None = None,
        binary: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        server: str | None = None,
        token: str | None = None,
    ) -> None:
        """
        project: by default $ERRAND_PROJECT, or the nearest one above the working folder.
        binary: by default $ERRAND_BIN, the packaged one, or errand on the PATH.
        env: added to this process's environment; None removes a variable.
        server: the address of an errand-server; by default $ERRAND_URL, and with none the project is on this machine.
        token: a service token for it; by default $ERRAND_TOKEN, or else the session of `errand login`.
        """
        env = dict(env or {})
        for name, variable, value in ("server", "ERRAND_URL", server), ("token", "ERRAND_TOKEN", token):
            if value is not None:
                if not value.strip():  # it must not quietly mean this machine's project, or its user's own sign-in
                    raise unsent("config", f"{name} is empty; give it a value, or leave it out")
                env[variable] = value
        self._settings = Settings(binary, project, env)


class Errand(_Client):
    """A client of one project, on this machine or on a server. Each method raises ErrandError."""

    @property
    def calls(self) -> Calls:
        """The journal of writes."""
        return Calls(self._settings)

    @property
    def approvals(self) -> Approvals:
        """The calls that wait for a person."""
        return Approvals(self._settings)

    @property
    def runs(self) -> Runs:
        """The runs of workflows and scripts."""
        return Runs(self._settings)

    @property
    def connections(self) -> Connections:
        """Your customers' own accounts."""
        return Connections(self._settings)

    @property
    def simulation(self) -> Simulation:
        """The counts of a test's requests."""
        return Simulation(self._settings)

    def exec(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Result:
        """Call an enabled tool. errand does all retrying: do not wrap this in a loop of your own."""
        return run_sync(self._settings, Request(_exec(tool, args, options), result, options))

    def script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Result:
        """Run the body of an async JavaScript function, which has input, log and call. data is what it returns."""
        return run_sync(self._settings, Request(_script(code, input, options), result, options))

    def dry_run_script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Preview:
        """Make a script's reads, and return its writes as steps, up to the first whose result it needs."""
        operation = _script(code, input, options, dry_run=True)
        return run_sync(self._settings, Request(operation, record(Preview), options))

    def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        """Go on from the kept request of a write, an approval or a run. It never applies a write twice."""
        return run_sync(self._settings, resume(id, options))

    def check(self, call_id: str) -> Check:
        """Look at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it."""
        return self.calls.check(call_id)

    def dry_run(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Preview:
        """Check a call, rules included, and return the request that it would send."""
        operation = _exec(tool, args, options, dry_run=True)
        return run_sync(self._settings, Request(operation, record(Preview), options))

    def discover(self, intent: str, *, top: int | None = None, enabled: bool = False) -> builtins.list[Tool]:
        """Find imported tools by intent, best first. `enabled` leaves out those that cannot be called."""
        return run_sync(self._settings, _discover(intent, top, enabled))

    def list(self) -> builtins.list[Tool]:
        """List the enabled tools."""
        return run_sync(self._settings, _list())

    def info(self, tool: str) -> ToolInfo:
        """Describe an imported tool."""
        return run_sync(self._settings, _info(tool))

    def create_token(self, **options: Unpack[TokenOptions]) -> Token:
        """Mint a token for an agent, no wider than this client's own. It needs the role `app` or `admin`."""
        return run_sync(self._settings, _create_token(options))

    def toolset(self, **options: Unpack[ToolsetOptions]) -> Toolset:
        """Give the enabled tools to a model."""
        return Toolset(self._settings, run_sync(self._settings, list_tools(options)), options)

    def close(self) -> None:
        """End the child process, if there is one, once it has answered the calls in flight.

        A later call starts another. A program need not do this before it exits, but may before it removes the project.
        """
        close_child(self._settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncErrand(_Client):
    """Errand for asyncio. Cancelling a task stops its call, and `interrupted` gives the outcome."""

    @property
    def calls(self) -> AsyncCalls:
        """The journal of writes."""
        return AsyncCalls(self._settings)

    @property
    def approvals(self) -> AsyncApprovals:
        """The calls that wait for a person."""
        return AsyncApprovals(self._settings)

    @property
    def runs(self) -> AsyncRuns:
        """The runs of workflows and scripts."""
        return AsyncRuns(self._settings)

    @property
    def connections(self) -> AsyncConnections:
        """Your customers' own accounts."""
        return AsyncConnections(self._settings)

    @property
    def simulation(self) -> AsyncSimulation:
        """The counts of a test's requests."""
        return AsyncSimulation(self._settings)

    async def exec(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Result:
        """Call an enabled tool. errand does all retrying: do not wrap this in a loop of your own."""
        return await run_async(self._settings, Request(_exec(tool, args, options), result, options))

    async def script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Result:
        """Run the body of an async JavaScript function, which has input, log and call. data is what it returns."""
        return await run_async(self._settings, Request(_script(code, input, options), result, options))

    async def dry_run_script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Preview:
        """Make a script's reads, and return its writes as steps, up to the first whose result it needs."""
        operation = _script(code, input, options, dry_run=True)
        return await run_async(self._settings, Request(operation, record(Preview), options))

    async def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        """Go on from the kept request of a write, an approval or a run. It never applies a write twice."""
        return await run_async(self._settings, resume(id, options))

    async def check(self, call_id: str) -> Check:
        """Look at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it."""
        return await self.calls.check(call_id)

    async def dry_run(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Preview:
        """Check a call, rules included, and return the request that it would send."""
        operation = _exec(tool, args, options, dry_run=True)
        return await run_async(self._settings, Request(operation, record(Preview), options))

    async def discover(self, intent: str, *, top: int | None = None, enabled: bool = False) -> builtins.list[Tool]:
        """Find imported tools by intent, best first. `enabled` leaves out those that cannot be called."""
        return await run_async(self._settings, _discover(intent, top, enabled))

    async def list(self) -> builtins.list[Tool]:
        """List the enabled tools."""
        return await run_async(self._settings, _list())

    async def info(self, tool: str) -> ToolInfo:
        """Describe an imported tool."""
        return await run_async(self._settings, _info(tool))

    async def create_token(self, **options: Unpack[TokenOptions]) -> Token:
        """Mint a token for an agent, no wider than this client's own. It needs the role `app` or `admin`."""
        return await run_async(self._settings, _create_token(options))

    async def toolset(self, **options: Unpack[ToolsetOptions]) -> AsyncToolset:
        """Give the enabled tools to a model."""
        return AsyncToolset(self._settings, await run_async(self._settings, list_tools(options)), options)

    async def close(self) -> None:
        """End the child process, as Errand.close does."""
        await asyncio.to_thread(close_child, self._settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
