"""A typed client of the errand command."""

from ._client import AsyncErrand, Errand
from ._error import ErrandError, interrupted
from ._toolset import AsyncToolset, Toolset
from ._types import (
    Action,
    CallOptions,
    Category,
    Check,
    Definition,
    Earlier,
    Event,
    ExecOptions,
    Outcome,
    Preview,
    Problem,
    Result,
    ResumeOptions,
    ScriptOptions,
    Token,
    TokenOptions,
    Tool,
    ToolInfo,
    ToolsetOptions,
)

__all__ = [
    "Action",
    "AsyncErrand",
    "AsyncToolset",
    "CallOptions",
    "Category",
    "Check",
    "Definition",
    "Earlier",
    "Errand",
    "ErrandError",
    "Event",
    "ExecOptions",
    "Outcome",
    "Preview",
    "Problem",
    "Result",
    "ResumeOptions",
    "ScriptOptions",
    "Token",
    "TokenOptions",
    "Tool",
    "ToolInfo",
    "Toolset",
    "ToolsetOptions",
    "interrupted",
]
