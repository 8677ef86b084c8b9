import asyncio
import json
import os

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from scenarios import AsyncScenarios, Scenarios, order, play

from errand_sdk import AsyncErrand, Errand
from errand_sdk.langchain import langchain_tools

for variable in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
    del os.environ[variable]  # with none of these, nothing is traced


def langchain_agent(toolset, script, options):
    class Model(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **_):
            functions = [convert_to_openai_tool(tool)["function"] for tool in tools]
            script.schemas = {function["name"]: function["parameters"] for function in functions}
            return self

        def _generate(self, messages, *_, **__):
            answers = [message for message in messages if message.type == "tool"]
            assert all((a.status == "error") == ("category" in json.loads(a.content)) for a in answers)
            script.answers = [answer.content for answer in answers]
            calls = [{"id": id, "name": name, "args": json.loads(text)} for id, name, text in script.next()]
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])

    return create_agent(Model(), tools=langchain_tools(toolset, **options))


async def langchain(toolset, script, **options):
    await langchain_agent(toolset, script, options).ainvoke({"messages": [("user", "Go.")]})


async def langchain_sync(toolset, script, **options):
    await asyncio.to_thread(langchain_agent(toolset, script, options).invoke, {"messages": [("user", "Go.")]})


@pytest.mark.parametrize("client", [Errand, AsyncErrand])
@pytest.mark.parametrize("run", [langchain])
class TestAinvoke(AsyncScenarios):
    pass


@pytest.mark.parametrize(("run", "client"), [(langchain_sync, Errand)])
class TestInvoke(Scenarios):
    pass


def test_the_tools_of_an_async_client_say_that_they_need_ainvoke(shop):
    with pytest.raises(NotImplementedError, match="use ainvoke"):
        play(langchain_sync, AsyncErrand, shop, [order(item="tea")])
    assert not shop.requests
