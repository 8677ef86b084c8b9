"""A toolset as tools of OpenAI's Agents SDK, which must be installed."""

import copy
from typing import Unpack

from agents import FunctionTool, Tool

from ._adapter import AdapterOptions, dispatch
from ._toolset import AsyncToolset, Toolset
from ._types import Definition, check_options

__all__ = ["agent_tools"]


def agent_tools(toolset: Toolset | AsyncToolset, **options: Unpack[AdapterOptions]) -> list[Tool]:
    """The `tools` of an Agent."""
    check_options(options, AdapterOptions)

    def tool(definition: Definition) -> FunctionTool:
        async def invoke(_: object, arguments: str) -> str:
            call = {"type": "function_call", "call_id": "", "name": definition.name, "arguments": arguments or "{}"}
            return str((await dispatch(toolset, call, options))["output"])

        return FunctionTool(
            name=definition.name,
            description=definition.description,
            params_json_schema=copy.deepcopy(definition.input_schema),
            on_invoke_tool=invoke,
            strict_json_schema=False,  # which would make every input required
        )

    return [tool(definition) for definition in toolset.definitions]
