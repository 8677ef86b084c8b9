"""What goes to the command and what comes back. Fields keep the command's spelling."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict

Path = str | os.PathLike[str]
Outcome = Literal["succeeded", "failed", "unknown"]
Category = Literal[
    "validation",
    "config",
    "not_found",
    "auth",
    "policy_denied",
    "approval_required",
    "policy_error",
    "provider_rejected",
    "provider_unavailable",
    "rate_limit",
    "timeout",
    "network",
    "circuit_open",
    "outcome_unknown",
    "possible_duplicate",
    "cancelled",
    "subprocess",
    "internal",
]


@dataclass(frozen=True)
class Record:
    @classmethod
    def _of(cls, value: Mapping[str, Any]) -> Self:
        # A newer errand may give more fields.
        return cls(**{name: value[name] for name in cls.__dataclass_fields__ if name in value})


@dataclass(frozen=True)
class Event(Record):
    """A pause in a call."""

    event: Literal["retry", "wait"]
    reason: str
    delay_ms: int  # 0 if the length is not known
    attempt: int = 0  # 1 for the first retry
    max_retries: int = 0


@dataclass(frozen=True)
class Result(Record):
    """A call that succeeded."""

    data: Any  # the reply's JSON or text; a number that a float would change is a Decimal
    request: dict[str, str]  # method and url
    attempts: int
    outcome: Literal["succeeded"]
    text: str = field(repr=False)  # the whole result, as errand wrote it
    status_code: int | None = None
    call_id: str | None = None
    pages: int | None = None
    run_id: str | None = None  # set for a script, and for a workflow, whose data is its outputs
    replayed: bool = False  # an earlier call's result; nothing was sent
    settled_by: Literal["confirm", "user"] | None = None
    saved_to: str | None = None  # the file that holds the body, in place of data
    content_type: str | None = None
    bytes: int | None = None
    demo: bool = False
    warnings: list[str] = field(default_factory=list)
    failed_steps: list[str] = field(default_factory=list)  # those that failed, and that the run went on from
    more: bool = False  # data is one page of a list that goes on
    next: dict[str, Any] | None = None  # the next page's arguments, unless only paginate can reach it
    polls: int | None = None  # how many looks poll took
    location: str | None = None  # the reply's Location header
    headers: dict[str, str] | None = None  # under include: by lower-case name, with no cookies
    log: list[str] = field(default_factory=list)  # what a script has logged
    simulated: bool = False  # no provider was called: it is from demo, ERRAND_DEMO or ERRAND_REPLAY


@dataclass(frozen=True)
class Check(Record):
    """What a look at the provider has shown of a write."""

    call_id: str
    outcome: Outcome | Literal["running"]  # the write's, after the look
    settled_by: Literal["confirm", "user"] | None = None
    data: Any = None
    candidates: list[Any] | None = None  # these resemble the request, and settle nothing
    read_with: str | None = None  # the tool that gave them
    note: str | None = None  # what was found, or why no look could be taken


@dataclass(frozen=True)
class Preview(Record):
    """A request as it would be sent, with its credentials masked."""

    method: str
    url: str
    headers: dict[str, str]
    body: Any
    warnings: list[str] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)  # a workflow's steps, or a script's writes
    data: Any = None  # what a script returns, if its dry run gets that far
    log: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tool(Record):
    canonical_id: str
    integration: str
    http_method: str
    endpoint: str  # the path template
    summary: str
    enabled: bool
    needs: Sequence[str] = field(default=(), kw_only=True)  # from discover: reads that supply the ids it takes


@dataclass(frozen=True)
class ToolInfo(Tool):
    description: str
    input_schema: dict[str, Any]
    example: dict[str, Any]
    deprecated: bool = False
    returns: str | None = None  # an outline of the result's data, such as [{id:int,title}]
    pinned: dict[str, Any] | None = None  # the inputs that the project sets
    default_jq: str | None = None  # the filter of a model that gives none


@dataclass(frozen=True)
class Definition(Record):
    """A tool as a model sees it. One of errand's own has an empty canonical_id."""

    name: str
    canonical_id: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class Problem(Record):
    """One fault in a call's arguments."""

    path: str
    message: str


@dataclass(frozen=True)
class Action(Record):
    """One way on from a failure."""

    do: str  # such as "retry" or "settle"
    id: str | None = None  # the record that it is done with


@dataclass(frozen=True)
class Earlier(Record):
    """The call that a possible_duplicate may repeat."""

    call_id: str
    outcome: Outcome
    started_at: str
    request: dict[str, Any] | None = None
    data: Any = None


class CallOptions(TypedDict, total=False):
    key: str | None  # calls with this key take effect once, and the rest get the stored result
    wait: bool  # if the call needs approval, wait for the decision
    cancel: threading.Event | None  # set it, from any thread, to stop the call
    on_retry: Callable[[Event], object] | None  # told of each retry, before its pause
    on_wait: Callable[[Event], object] | None  # told of every other pause


class ResumeOptions(TypedDict, total=False):
    """Each is as in ExecOptions. With no tenant, the call goes on for its own."""

    tenant: str | None
    wait: bool
    jq: str | None
    output: Path | None
    cancel: threading.Event | None
    on_retry: Callable[[Event], object] | None
    on_wait: Callable[[Event], object] | None


class TypedOptions(CallOptions, total=False):
    """The options of exec with which data is still the reply that the tool's description gives."""

    tenant: str | None  # the end user on whose behalf the call is made
    again: bool  # send a write although the same one has an unknown outcome
    distinct_from: str | Sequence[str] | None  # after possible_duplicate: the calls that this one is not
    workflow_id: str | None  # gives the same call under this id the same idempotency key
    include: bool  # add the reply's headers to the result
    demo: bool  # answer from the description's examples, and send nothing
    no_validate: bool  # send arguments that the description's schema refuses


class ExecOptions(TypedOptions, total=False):
    jq: str | None  # a filter whose output becomes data
    paginate: bool  # make data one array of every page's items
    max_pages: int | None
    poll: bool  # if the provider answers 202, wait for the work and give its result
    output: Path | None  # a file to write the reply's body to


# A file among a call's arguments. It has one of the first three.
FileInput = TypedDict(
    "FileInput", {"$file": str, "$text": str, "$base64": str, "filename": str, "content_type": str}, total=False
)


class ScriptOptions(CallOptions, total=False):
    """Each is as in ExecOptions."""

    tenant: str | None
    again: bool
    distinct_from: str | Sequence[str] | None
    jq: str | None
    demo: bool


class ToolsetOptions(TypedDict, total=False):
    """What the application decides, and a model cannot."""

    mode: Literal["search", "direct"] | None  # all that MCP offers; by default, the enabled tools alone
    only: Sequence[str] | None  # ids or globs of the tools to offer; a call of any other is refused
    tenant: str | None  # the end user on whose behalf every call is made
    files: Path | None  # the one folder whose files the model may use
    max_chars: int  # a longer result reaches the model as a marked preview; 30,000 by default


def check_options(given: Mapping[str, object], known: type) -> None:
    """Refuse a misspelt option, which would otherwise drop a key or a tenant in silence."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"unexpected option {name!r}; the options are {', '.join(known.__annotations__)}")


class TokenOptions(TypedDict, total=False):
    """The limits of a new token. What is left out is the maker's own limit."""

    tenant: str
    only: Sequence[str]  # ids or globs of the only tools that it sees
    expires: str  # such as "30m" or "7d"; the default is an hour


@dataclass(frozen=True)
class Token(Record):
    """A service token with the role `agent`."""

    token: str = field(repr=False)  # the secret, for ERRAND_TOKEN; it cannot be had again
    id: str
    name: str
    created_at: str
    expires_at: str
    tenant: str | None = None
    only: list[str] | None = None
