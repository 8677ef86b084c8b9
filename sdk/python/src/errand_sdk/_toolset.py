"""Tools for a model. What goes to a model's API is typed Any, so that it passes for that SDK's own types."""

from collections.abc import Mapping
from typing import Any, Unpack

from ._calling import ask_list, named, path_of, within_limit
from ._error import ErrandError, unsent
from ._json import dumps
from ._operation import TOOL_CALL, Operation, Output, Settings
from ._run import Request, run_async, run_sync
from ._types import CallOptions, Definition, ToolsetOptions, check_options


def _only(options: ToolsetOptions) -> list[str] | None:
    if (only := options.get("only")) is None:
        return None
    if not only:  # an empty list would offer everything
        raise unsent("validation", "only is empty; leave it out to offer every enabled tool")
    return [only] if isinstance(only, str) else list(only)


def _offer(options: ToolsetOptions) -> dict[str, object]:
    return {"mode": options.get("mode"), "only": _only(options), "files": path_of(options.get("files"))}


def list_tools(options: ToolsetOptions) -> Request[list[Definition]]:
    check_options(options, ToolsetOptions)
    return ask_list(Definition, "tools", "GET /v1/toolset/definitions", **_offer(options))


def _get(call: object, name: str) -> Any:
    return call.get(name) if isinstance(call, Mapping) else getattr(call, name, None)


class _Toolset:
    def __init__(self, settings: Settings, definitions: list[Definition], options: ToolsetOptions) -> None:
        self.definitions = definitions
        self._settings = settings
        self._tenant = options.get("tenant")
        self._fields = {**_offer(options), "max_chars": options.get("max_chars", 30_000)}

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

    def _request(self, call: object, options: CallOptions) -> Request[Output]:
        check_options(options, CallOptions)
        match _get(call, "type"):
            case "tool_use":
                function, args = call, _get(call, "input")
            case "function":
                function, args = _get(call, "function"), _get(_get(call, "function"), "arguments")
            case "function_call":
                function, args = call, _get(call, "arguments")
            case _:
                raise TypeError("dispatch takes a tool call whose type is tool_use, function or function_call")
        text = args if isinstance(args, str) else dumps({} if args is None else args)  # text goes digit for digit
        fields = {
            **self._fields,
            "name": str(_get(function, "name")),
            "arguments": within_limit(text),
            "tenant": named("tenant", self._tenant),
            "key": named("key", options.get("key")),
            "wait": bool(options.get("wait")),
        }
        return Request(Operation(TOOL_CALL, fields), lambda output: output, options)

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
            end = run_sync(self._settings, self._request(call, options))
        except ErrandError as error:
            end = error
        return self._answer(call, end)


class AsyncToolset(_Toolset):
    """Toolset for asyncio. Get one from AsyncErrand.toolset."""

    async def dispatch(self, call: object, **options: Unpack[CallOptions]) -> Any:
        """Run a model's tool call, as Toolset.dispatch does."""
        end: Output | ErrandError
        try:
            end = await run_async(self._settings, self._request(call, options))
        except ErrandError as error:
            end = error
        return self._answer(call, end)
