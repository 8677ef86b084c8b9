"""Only checked by mypy: the framework must take the tools."""

from agents import Agent

from errand_sdk import AsyncToolset, Toolset
from errand_sdk.openai_agents import agent_tools


def build(toolset: Toolset | AsyncToolset) -> None:
    Agent(name="buyer", tools=agent_tools(toolset, wait=True))
    agent_tools(toolset, key="k")  # type: ignore[call-arg]
