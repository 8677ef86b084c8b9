"""Tools for a model. What goes to a model's API is typed Any, so that it passes for that SDK's own types."""

from collections.abc import Mapping
from typing import Any, Unpack

from ._command import Command, Output, Settings, run_async, run_sync
from ._error import ErrandError, unsent
from ._json import dumps
from ._types import CallOptions, Definition, ToolsetOptions, check_options


def _only(options: ToolsetOptions) -> list[str] | None:
    if (only := options.get("only")) is None:
        return None
    if not only:  # with no flag to pass, it would offer everything
        raise unsent("validation", "only is empty; leave it out to offer every enabled tool")
    return [only] if isinstance(only, str) else list(only)


def _offer(options: ToolsetOptions) -> dict[str, object]:
    return {"mode": options.get("mode"), "only": _only(options), "files": options.get("files")}


def list_command(options: ToolsetOptions) -> Command:
    check_options(options, ToolsetOptions)
    return Command(["tools", "list"], _offer(options))


def _get(call: object, name: str) -> Any:
    return call.get(name) if isinstance(call, Mapping) else getattr(call, name, None)


class _Toolset:
    def __init__(self, settings: Settings, listing: Output, options: ToolsetOptions) -> None:
        self.definitions = [Definition._of(tool) for tool in listing.value["tools"]]
        self._settings = settings
        max_chars = options.get("max_chars", 30_000)
        self._flags = {**_offer(options), "tenant": options.get("tenant"), "max_chars": max_chars}

    def anthropic(self) -> list[Any]:
        """The `tools` of Anthropic's Messages API."""
        return [
            {"name": d.name, "description": d.description, "input_schema": d.input_schema} for d in self.definitions
        ]

    def openai_chat(self) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API."""
        return [{"type": "function", "function": function} for function in self._functions()]

    def openai_responses(self) -> list[Any]:
        """The `tools` of OpenAI's Responses API. They are not strict, which would make every input required."""
        return [{"type": "function", **function, "strict": False} for function in self._functions()]

    def _functions(self) -> list[dict[str, Any]]:
        return [{"name": d.name, "description": d.description, "parameters": d.input_schema} for d in self.definitions]

    def _command(self, call: object, options: CallOptions) -> Command:
        check_options(options, CallOptions)
        match _get(call, "type"):
            case "tool_use":
                named, args = call, _get(call, "input")
            case "function":
                named, args = _get(call, "function"), _get(_get(call, "function"), "arguments")
            case "function_call":
                named, args = call, _get(call, "arguments")
            case _:
                raise TypeError("dispatch takes a tool call whose type is tool_use, function or function_call")
        return Command(
            ["tools", "call"],
            {"events": True, **self._flags, "key": options.get("key"), "wait": options.get("wait")},
            [str(_get(named, "name"))],
            args if isinstance(args, str) else dumps({} if args is None else args),  # text goes digit for digit
            sends=True,
        )

    def _answer(self, call: object, end: Output | ErrandError) -> dict[str, Any]:
        if isinstance(end, ErrandError) and end.category == "cancelled":
            raise end
        text = end.text if isinstance(end, Output) else dumps(end.failure)
        match _get(call, "type"):
            case "tool_use":
                failed = isinstance(end, ErrandError)
                return {"type": "tool_result", "tool_use_id": _get(call, "id"), "content": text, "is_error": failed}
            case "function":
                return {"role": "tool", "tool_call_id": _get(call, "id"), "content": text}
            case _:
                return {"type": "function_call_output", "call_id": _get(call, "call_id"), "output": text}


class Toolset(_Toolset):
    """Tools for a model, and the way to run its calls of them. Get one from Errand.toolset."""

    def dispatch(self, call: object, **options: Unpack[CallOptions]) -> Any:
        """Run a model's tool call, a dict or its SDK's object, and return what to send back in the same API's form.

        A failure is an answer too; only a cancellation raises.
        """
        end: Output | ErrandError
        try:
            end = run_sync(self._settings, self._command(call, options), options)
        except ErrandError as error:
            end = error
        return self._answer(call, end)


class AsyncToolset(_Toolset):
    """Toolset for asyncio. Get one from AsyncErrand.toolset."""

    async def dispatch(self, call: object, **options: Unpack[CallOptions]) -> Any:
        """Run a model's tool call, as Toolset.dispatch does."""
        end: Output | ErrandError
        try:
            end = await run_async(self._settings, self._command(call, options), options)
        except ErrandError as error:
            end = error
        return self._answer(call, end)
