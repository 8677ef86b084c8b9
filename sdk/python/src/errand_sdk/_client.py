import builtins
from collections.abc import Mapping
from typing import Any, Unpack, cast

from ._command import Command, Output, Settings, run_async, run_sync
from ._connections import AsyncConnections, Connections
from ._json import dumps
from ._toolset import AsyncToolset, Toolset, list_command
from ._types import (
    CallOptions,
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

Args = Mapping[str, Any] | None


def _exec(tool: str, args: Args, options: ExecOptions, *, dry_run: bool = False) -> Command:
    check_options(options, ExecOptions)
    return _call({"tool": tool}, args, options, dry_run)


def _script(code: str, input: Args, options: ScriptOptions, *, dry_run: bool = False) -> Command:
    check_options(options, ScriptOptions)
    return _call({"code": code}, input, options, dry_run)


def _call(what: Mapping[str, str], args: Args, options: Mapping[str, Any], dry_run: bool) -> Command:
    flags = {name: value for name, value in options.items() if name not in ("cancel", "on_retry", "on_wait")}
    return Command(
        ["exec"],
        {"args": "-", "events": True, "dry_run": dry_run, **flags},
        input=dumps({**what, "args": {} if args is None else args}),
        sends=not (dry_run or options.get("demo")),
    )


def _resume(id: str, options: ResumeOptions) -> Command:
    check_options(options, ResumeOptions)
    flags = {name: value for name, value in options.items() if name not in ("cancel", "on_retry", "on_wait")}
    return Command(["resume"], {"events": True, **flags}, [id], sends=True)


def _discover(intent: str, top: int | None, enabled: bool) -> Command:
    return Command(["discover"], {"top": top, "enabled": enabled}, [intent])


def _create_token(options: TokenOptions) -> Command:
    check_options(options, TokenOptions)
    # The command refuses an empty limit, so a variable that is None makes no token wider than was meant.
    return Command(["token", "create"], {name: value or "" for name, value in options.items()})


def _result(output: Output) -> Result:
    return Result._of({**output.value, "text": output.text})


def _tools(output: Output, field: str) -> list[Tool]:
    return [Tool._of(tool) for tool in output.value[field]]


class _Client:
    def __init__(
        self, *, project: Path | None = None, binary: Path | None = None, env: Mapping[str, str | None] | None = None
    ) -> None:
        """
        project: by default $ERRAND_PROJECT, or the nearest one above the working folder.
        binary: by default $ERRAND_BIN, or errand on the PATH.
        env: added to this process's environment; None removes a variable.
        """
        self._settings = Settings(binary, project, dict(env or {}))


class Errand(_Client):
    """A client of one project. Each method runs the command once, and raises ErrandError."""

    @property
    def connections(self) -> Connections:
        """Your customers' own accounts."""
        return Connections(self._settings)

    def exec(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Result:
        """Call an enabled tool. The command does all retrying: do not wrap this in a loop of your own."""
        return _result(run_sync(self._settings, _exec(tool, args, options), options))

    def script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Result:
        """Run the body of an async JavaScript function, which has input, log and call. data is what it returns."""
        return _result(run_sync(self._settings, _script(code, input, options), options))

    def dry_run_script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Preview:
        """Make a script's reads, and return its writes as steps, up to the first whose result it needs."""
        return Preview._of(run_sync(self._settings, _script(code, input, options, dry_run=True), options).value)

    def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        """Go on from the kept request of a write, an approval or a run. It never applies a write twice."""
        return _result(run_sync(self._settings, _resume(id, options), cast(CallOptions, options)))

    def check(self, call_id: str) -> Check:
        """Look at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it."""
        return Check._of(run_sync(self._settings, Command(["calls", "check"], operands=[call_id]), {}).value)

    def dry_run(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Preview:
        """Check a call, rules included, and return the request that it would send."""
        return Preview._of(run_sync(self._settings, _exec(tool, args, options, dry_run=True), options).value)

    def discover(self, intent: str, *, top: int | None = None, enabled: bool = False) -> builtins.list[Tool]:
        """Find imported tools by intent, best first. `enabled` leaves out those that cannot be called."""
        return _tools(run_sync(self._settings, _discover(intent, top, enabled), {}), "capabilities")

    def list(self) -> builtins.list[Tool]:
        """List the enabled tools."""
        return _tools(run_sync(self._settings, Command(["list", "tooling"]), {}), "methods")

    def info(self, tool: str) -> ToolInfo:
        """Describe an imported tool."""
        return ToolInfo._of(run_sync(self._settings, Command(["info"], operands=[tool]), {}).value[0])

    def create_token(self, **options: Unpack[TokenOptions]) -> Token:
        """Mint a token for an agent, no wider than this client's own. It needs the role `app` or `admin`."""
        return Token._of(run_sync(self._settings, _create_token(options), {}).value)

    def toolset(self, **options: Unpack[ToolsetOptions]) -> Toolset:
        """Give the enabled tools to a model."""
        return Toolset(self._settings, run_sync(self._settings, list_command(options), {}), options)


class AsyncErrand(_Client):
    """Errand for asyncio. Cancelling a task stops its call, and `interrupted` gives the outcome."""

    @property
    def connections(self) -> AsyncConnections:
        """Your customers' own accounts."""
        return AsyncConnections(self._settings)

    async def exec(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Result:
        """Call an enabled tool. The command does all retrying: do not wrap this in a loop of your own."""
        return _result(await run_async(self._settings, _exec(tool, args, options), options))

    async def script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Result:
        """Run the body of an async JavaScript function, which has input, log and call. data is what it returns."""
        return _result(await run_async(self._settings, _script(code, input, options), options))

    async def dry_run_script(self, code: str, input: Args = None, **options: Unpack[ScriptOptions]) -> Preview:
        """Make a script's reads, and return its writes as steps, up to the first whose result it needs."""
        command = _script(code, input, options, dry_run=True)
        return Preview._of((await run_async(self._settings, command, options)).value)

    async def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        """Go on from the kept request of a write, an approval or a run. It never applies a write twice."""
        return _result(await run_async(self._settings, _resume(id, options), cast(CallOptions, options)))

    async def check(self, call_id: str) -> Check:
        """Look at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it."""
        return Check._of((await run_async(self._settings, Command(["calls", "check"], operands=[call_id]), {})).value)

    async def dry_run(self, tool: str, args: Args = None, **options: Unpack[ExecOptions]) -> Preview:
        """Check a call, rules included, and return the request that it would send."""
        return Preview._of((await run_async(self._settings, _exec(tool, args, options, dry_run=True), options)).value)

    async def discover(self, intent: str, *, top: int | None = None, enabled: bool = False) -> builtins.list[Tool]:
        """Find imported tools by intent, best first. `enabled` leaves out those that cannot be called."""
        return _tools(await run_async(self._settings, _discover(intent, top, enabled), {}), "capabilities")

    async def list(self) -> builtins.list[Tool]:
        """List the enabled tools."""
        return _tools(await run_async(self._settings, Command(["list", "tooling"]), {}), "methods")

    async def info(self, tool: str) -> ToolInfo:
        """Describe an imported tool."""
        return ToolInfo._of((await run_async(self._settings, Command(["info"], operands=[tool]), {})).value[0])

    async def create_token(self, **options: Unpack[TokenOptions]) -> Token:
        """Mint a token for an agent, no wider than this client's own. It needs the role `app` or `admin`."""
        return Token._of((await run_async(self._settings, _create_token(options), {})).value)

    async def toolset(self, **options: Unpack[ToolsetOptions]) -> AsyncToolset:
        """Give the enabled tools to a model."""
        return AsyncToolset(self._settings, await run_async(self._settings, list_command(options), {}), options)
