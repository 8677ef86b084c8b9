"""The journal's writes, approvals and runs. A list is newest first, and with no limit whole."""

import builtins
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

from ._calling import ask, ask_list, going_on, named, resume
from ._operation import Settings
from ._run import Request, run_async, run_sync
from ._types import Check, Event, Outcome, Record, Result, ResumeOptions, check_options

ApprovalStatus = Literal["pending", "approved", "denied", "used", "expired"]
RunState = Literal["running", "interrupted", "paused", "succeeded", "failed", "cancelled"]
Seen = Literal["pending", "approved"] | None


@dataclass(frozen=True)
class Call(Record):
    """A write in the journal."""

    call_id: str
    outcome: Outcome | Literal["running"]
    tool: str
    method: str
    url: str  # without its query
    attempts: int
    pending: bool  # it still bears on the next same call: it is running, held, or its result was never delivered
    started_at: str
    finished_at: str | None = None
    tenant: str | None = None
    key: str | None = None
    run_id: str | None = None
    requested_by: str | None = None
    settled_by: Literal["confirm", "user"] | None = None
    error: str | None = None
    # From show, for as long as they are kept: its result, and its request with credentials masked.
    status_code: int | None = None
    data: Any = None
    request: dict[str, Any] | None = None
    suggested_action: str | None = None


@dataclass(frozen=True)
class Approval(Record):
    """A request that was put to a person."""

    id: str
    status: ApprovalStatus
    tool: str
    policy_id: str  # the rule that asked
    message: str  # what it says
    request: dict[str, Any]
    requested_at: str
    expires_at: str
    tenant: str | None = None
    requested_by: str | None = None
    decided_by: str | None = None
    decided_at: str | None = None
    note: str | None = None
    call_id: str | None = None  # the call that used it
    run_id: str | None = None  # the run that it holds up


@dataclass(frozen=True)
class Run(Record):
    """A run of a workflow or a script."""

    run_id: str
    tool: str
    state: RunState
    pending: bool  # the same call leads to this run
    started_at: str
    updated_at: str
    tenant: str | None = None
    key: str | None = None
    requested_by: str | None = None
    cancelled_by: str | None = None
    error: str | None = None
    suggested_action: str | None = None
    # From show and cancel: its steps, those whose writes took effect, and what it needs to go on.
    steps: list[dict[str, Any]] = field(default_factory=list)
    applied_steps: list[str] = field(default_factory=list)
    needs: str | None = None


class CallsOptions(TypedDict, total=False):
    outcome: Outcome | Literal["running"] | None
    tool: str | None
    tenant: str | None
    limit: int | None


class RunResumeOptions(TypedDict, total=False):
    """The rest are as in ResumeOptions."""

    again: bool  # send the step whose outcome is unknown as a new call
    outputs: Mapping[str, Any] | None  # those of a step that succeeded without a reply
    tenant: str | None
    wait: bool
    jq: str | None
    cancel: threading.Event | None
    on_retry: Callable[[Event], object] | None
    on_wait: Callable[[Event], object] | None


def _list_calls(options: CallsOptions) -> Request[list[Call]]:
    check_options(options, CallsOptions)
    return ask_list(Call, "calls", "GET /v1/calls", **{**options, "tenant": named("tenant", options.get("tenant"))})


def _resolve(id: str, outcome: str, data: object, if_attempts: int | None) -> Request[Call]:
    return ask(Call, "POST /v1/calls/{id}/resolve", id=id, outcome=outcome, data=data, if_attempts=if_attempts)


def _decide(verb: str, id: str, note: str | None, if_status: Seen) -> Request[Approval]:
    return ask(Approval, f"POST /v1/approvals/{{id}}/{verb}", id=id, note=note, if_status=if_status)


def _resume_run(id: str, options: RunResumeOptions) -> Request[Result]:
    check_options(options, RunResumeOptions)
    return going_on("run_id", id, options.get("outputs"), options)


def _cancel_run(id: str, if_state: RunState | None, if_steps: int | None) -> Request[Run]:
    return ask(Run, "POST /v1/runs/{id}/cancel", id=id, if_state=if_state, if_steps=if_steps)


class _Records:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings


class Calls(_Records):
    """The journal of writes."""

    def list(self, **options: Unpack[CallsOptions]) -> builtins.list[Call]:
        return run_sync(self._settings, _list_calls(options))

    def show(self, id: str) -> Call:
        """Show one call, a read too, with what is kept of it."""
        return run_sync(self._settings, ask(Call, "GET /v1/calls/{id}", id=id))

    def resolve(
        self, id: str, outcome: Literal["succeeded", "failed"], *, data: object = None, if_attempts: int | None = None
    ) -> Call:
        """Say what became of an unknown write, once you have checked with the provider.

        After "failed" the same call is sent anew, and after "succeeded" it gets data as its result.
        """
        return run_sync(self._settings, _resolve(id, outcome, data, if_attempts))

    def check(self, id: str) -> Check:
        """Look at the provider for a write whose outcome is unknown. Only its tool's `confirm` can settle it."""
        return run_sync(self._settings, ask(Check, "POST /v1/calls/{id}/check", id=id))

    def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        """Go on from a write's kept request. It never applies a write twice."""
        return run_sync(self._settings, resume(id, options))


class AsyncCalls(_Records):
    """Calls for asyncio."""

    async def list(self, **options: Unpack[CallsOptions]) -> builtins.list[Call]:
        return await run_async(self._settings, _list_calls(options))

    async def show(self, id: str) -> Call:
        return await run_async(self._settings, ask(Call, "GET /v1/calls/{id}", id=id))

    async def resolve(
        self, id: str, outcome: Literal["succeeded", "failed"], *, data: object = None, if_attempts: int | None = None
    ) -> Call:
        return await run_async(self._settings, _resolve(id, outcome, data, if_attempts))

    async def check(self, id: str) -> Check:
        return await run_async(self._settings, ask(Check, "POST /v1/calls/{id}/check", id=id))

    async def resume(self, id: str, **options: Unpack[ResumeOptions]) -> Result:
        return await run_async(self._settings, resume(id, options))


class Approvals(_Records):
    """The calls that wait for a person. Through a server, answering needs the role `approver`."""

    def list(
        self, *, status: ApprovalStatus | Literal["all"] = "pending", limit: int | None = None
    ) -> builtins.list[Approval]:
        return run_sync(
            self._settings, ask_list(Approval, "approvals", "GET /v1/approvals", status=status, limit=limit)
        )

    def show(self, id: str) -> Approval:
        return run_sync(self._settings, ask(Approval, "GET /v1/approvals/{id}", id=id))

    def approve(self, id: str, *, note: str | None = None, if_status: Seen = None) -> Approval:
        """Let one exact request run, once. It is made when its caller comes again, or by `resume`."""
        return run_sync(self._settings, _decide("approve", id, note, if_status))

    def deny(self, id: str, *, note: str | None = None, if_status: Seen = None) -> Approval:
        """Refuse a request, or take back an approval that has not been used. Its caller is told the note."""
        return run_sync(self._settings, _decide("deny", id, note, if_status))


class AsyncApprovals(_Records):
    """Approvals for asyncio."""

    async def list(
        self, *, status: ApprovalStatus | Literal["all"] = "pending", limit: int | None = None
    ) -> builtins.list[Approval]:
        request = ask_list(Approval, "approvals", "GET /v1/approvals", status=status, limit=limit)
        return await run_async(self._settings, request)

    async def show(self, id: str) -> Approval:
        return await run_async(self._settings, ask(Approval, "GET /v1/approvals/{id}", id=id))

    async def approve(self, id: str, *, note: str | None = None, if_status: Seen = None) -> Approval:
        return await run_async(self._settings, _decide("approve", id, note, if_status))

    async def deny(self, id: str, *, note: str | None = None, if_status: Seen = None) -> Approval:
        return await run_async(self._settings, _decide("deny", id, note, if_status))


class Runs(_Records):
    """The runs of workflows and scripts."""

    def list(
        self, *, state: RunState | None = None, tool: str | None = None, limit: int | None = None
    ) -> builtins.list[Run]:
        return run_sync(self._settings, ask_list(Run, "runs", "GET /v1/runs", state=state, tool=tool, limit=limit))

    def show(self, id: str) -> Run:
        return run_sync(self._settings, ask(Run, "GET /v1/runs/{id}", id=id))

    def resume(self, id: str, **options: Unpack[RunResumeOptions]) -> Result:
        """Go on from where it stopped. No finished step is sent again."""
        return run_sync(self._settings, _resume_run(id, options))

    def cancel(self, id: str, *, if_state: RunState | None = None, if_steps: int | None = None) -> Run:
        """End it after the step in flight. Nothing is undone."""
        return run_sync(self._settings, _cancel_run(id, if_state, if_steps))


class AsyncRuns(_Records):
    """Runs for asyncio."""

    async def list(
        self, *, state: RunState | None = None, tool: str | None = None, limit: int | None = None
    ) -> builtins.list[Run]:
        request = ask_list(Run, "runs", "GET /v1/runs", state=state, tool=tool, limit=limit)
        return await run_async(self._settings, request)

    async def show(self, id: str) -> Run:
        return await run_async(self._settings, ask(Run, "GET /v1/runs/{id}", id=id))

    async def resume(self, id: str, **options: Unpack[RunResumeOptions]) -> Result:
        return await run_async(self._settings, _resume_run(id, options))

    async def cancel(self, id: str, *, if_state: RunState | None = None, if_steps: int | None = None) -> Run:
        return await run_async(self._settings, _cancel_run(id, if_state, if_steps))
