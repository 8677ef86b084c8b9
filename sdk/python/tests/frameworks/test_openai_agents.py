import agents
import pytest
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from scenarios import AsyncScenarios

from errand_sdk import AsyncErrand, Errand
from errand_sdk.openai_agents import agent_tools

agents.set_tracing_disabled(True)


async def openai_agents(toolset, script, **options):
    class Model(agents.Model):
        stream_response = None

        async def get_response(self, input, tools, **_):
            assert not any(tool.strict_json_schema for tool in tools)
            script.schemas = {tool.name: tool.params_json_schema for tool in tools}
            script.answers = [item["output"] for item in input if item.get("type") == "function_call_output"]
            calls = [
                ResponseFunctionToolCall(type="function_call", call_id=id, name=name, arguments=text)
                for id, name, text in script.next()
            ]
            words = [ResponseOutputText(type="output_text", text="Done.", annotations=[])]
            done = ResponseOutputMessage(type="message", id="m", role="assistant", status="completed", content=words)
            return agents.ModelResponse(output=calls or [done], usage=agents.Usage(), response_id=None)

    agent = agents.Agent(name="buyer", model=Model(), tools=agent_tools(toolset, **options))
    await agents.Runner.run(agent, "Go.", run_config=agents.RunConfig(tracing_disabled=True))


@pytest.mark.parametrize("client", [Errand, AsyncErrand])
@pytest.mark.parametrize("run", [openai_agents])
class TestRunner(AsyncScenarios):
    pass
