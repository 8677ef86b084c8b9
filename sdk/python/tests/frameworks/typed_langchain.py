"""Only checked by mypy: the framework must take the tools."""

from langchain.agents import create_agent

from errand_sdk import AsyncToolset, Toolset
from errand_sdk.langchain import langchain_tools


def build(toolset: Toolset | AsyncToolset) -> None:
    create_agent("model", tools=langchain_tools(toolset, wait=True))
    langchain_tools(toolset, key="k")  # type: ignore[call-arg]
