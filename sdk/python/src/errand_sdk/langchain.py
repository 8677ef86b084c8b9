"""A toolset as tools of LangChain, whose langchain-core must be installed."""

import copy
from typing import Any, Unpack

from langchain_core.tools import BaseTool, ToolException

from ._adapter import AdapterOptions, dispatch
from ._toolset import AsyncToolset, Toolset
from ._types import check_options

__all__ = ["langchain_tools"]


def langchain_tools(toolset: Toolset | AsyncToolset, **options: Unpack[AdapterOptions]) -> list[BaseTool]:
    """The `tools` of an agent or a model, or of a LangGraph ToolNode. Those of an AsyncToolset need ainvoke."""
    check_options(options, AdapterOptions)

    class ErrandTool(BaseTool):
        def _run(self, /, **args: Any) -> str:
            if isinstance(toolset, AsyncToolset):
                raise NotImplementedError("these tools are an AsyncErrand's: use ainvoke, or Errand().toolset()")
            return _content(toolset.dispatch(_call(self.name, args), **options))

        async def _arun(self, /, **args: Any) -> str:
            return _content(await dispatch(toolset, _call(self.name, args), options))

    # LangChain does not validate against a JSON Schema, which leaves that to errand.
    return [
        ErrandTool(
            name=d.name, description=d.description, args_schema=copy.deepcopy(d.input_schema), handle_tool_error=True
        )
        for d in toolset.definitions
    ]


def _call(name: str, args: dict[str, Any]) -> dict[str, Any]:
    return {"type": "tool_use", "id": "", "name": name, "input": args}


def _content(answer: dict[str, Any]) -> str:
    if answer["is_error"]:
        raise ToolException(answer["content"])  # handled by the tool itself, so no retry of LangChain's sees it
    return str(answer["content"])
