"""A call's options, as the fields of its operation."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ._error import unsent
from ._json import dumps
from ._operation import DEMO, DRY_RUN, EXEC, Operation, Output
from ._run import Request
from ._types import Record, Result, ResumeOptions, check_options

R = TypeVar("R", bound=Record)
Args = Mapping[str, Any] | None

_MOST_MIB = 16
_FLAGS = "wait", "again", "paginate", "poll", "include", "no_validate"


def named(name: str, value: object) -> str | None:
    """An empty variable must not quietly drop a key or a tenant. A number or a UUID stands for its text."""
    if value == "":
        raise unsent("validation", f"--{name} is empty")
    return None if value is None or value is False else str(value)


def listed(value: str | Sequence[str] | None) -> list[str] | None:
    """Take a list, one item, or items joined by commas."""
    if value is None:
        return None
    return [item for text in ([value] if isinstance(value, str) else value) if text for item in text.split(",")]


def path_of(value: str | os.PathLike[str] | None) -> str | None:
    return os.fspath(value) if value else None


def within_limit(args: str) -> str:
    if len(args) * 4 > _MOST_MIB << 20 and len(args.encode(errors="replace")) > _MOST_MIB << 20:
        raise unsent("validation", f"the arguments are larger than the limit of {_MOST_MIB} MiB")
    return args


def call_operation(what: Mapping[str, str], args: Args, o: Mapping[str, Any], dry_run: bool = False) -> Operation:
    """what names a tool, has a script's code, or names what to resume."""
    if dry_run and o.get("demo"):
        raise unsent("validation", "--dry-run and --demo cannot be used together")
    if o.get("output") == "-":
        raise unsent("validation", "output must name a file")
    if o.get("max_pages") is not None and not (o.get("paginate") and o["max_pages"] >= 1):
        raise unsent("validation", "--max-pages needs --paginate, and must be at least 1")
    fields = {
        **what,
        **{name: named(name.replace("_", "-"), o.get(name)) for name in ("key", "tenant", "workflow_id")},
        **{name: True for name in _FLAGS if o.get(name)},  # an older server may not know them all
        "jq": o.get("jq"),
        "max_pages": o.get("max_pages"),
        "output": path_of(o.get("output")),
        "distinct_from": listed(o.get("distinct_from")),
    }
    route = DRY_RUN if dry_run else DEMO if o.get("demo") else EXEC
    return Operation(route, fields, None if args is None else within_limit(dumps(args)))


def result(output: Output) -> Result:
    return Result._of({**output.value, "text": output.text, "simulated": "_simulated" in output.value})


def record(kind: type[R]) -> Callable[[Output], R]:
    return lambda output: kind._of(output.value)


def ask(kind: type[R], route: str, /, **fields: object) -> Request[R]:
    return Request(Operation(route, fields), record(kind))


def ask_list(kind: type[R], member: str, route: str, /, **fields: object) -> Request[list[R]]:
    return Request(Operation(route, fields), lambda output: [kind._of(item) for item in output.value[member] or []])


def going_on(field: str, id: str, args: Args, options: Mapping[str, Any]) -> Request[Result]:
    kind = "runs" if id.startswith("run_") else "approvals" if id.startswith("apr_") else "calls"
    show = Operation(f"GET /v1/{kind}/{{id}}", {"id": id}) if id and options.get("tenant") is None else None
    return Request(call_operation({field: id}, args, options), result, options, show)


def resume(id: str, options: ResumeOptions) -> Request[Result]:
    check_options(options, ResumeOptions)
    return going_on("resume", id, None, options)
