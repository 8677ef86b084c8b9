import json
import threading
from types import SimpleNamespace

import pytest

from errand_sdk import ErrandError


def use(name, args):
    return {"type": "tool_use", "id": "toolu_1", "name": name, "input": args}


def ask(tools, name, args):
    answer = tools.dispatch(use(name, args))
    return {"is_error": answer["is_error"], **json.loads(answer["content"])}


def test_each_api_gets_its_own_form_of_definition_and_of_answer(shop, errand):
    tools = errand.toolset(only=("shop.orders.list", "*.create"))
    create, read = tools.anthropic()
    assert list(create) == ["name", "description", "input_schema"]
    function = {
        "name": "shop_orders_create",
        "description": create["description"],
        "parameters": create["input_schema"],
    }
    assert tools.openai_chat()[0] == {"type": "function", "function": function}
    assert tools.openai_responses()[0] == {"type": "function", **function, "strict": False}

    assert list(read["input_schema"]["properties"]["params"]["properties"]) == ["placed_lt"]
    block = tools.dispatch(use(read["name"], {"params": {"placed_lt": "today"}}))
    assert json.loads(block.pop("content"))["outcome"] == "succeeded"
    assert block == {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": False}
    assert shop.requests[0][0] == "/orders?placed%3C=today"

    called = SimpleNamespace(name=create["name"], arguments='{"body":{"amount":1.10}}')
    message = tools.dispatch(SimpleNamespace(type="function", id="c1", function=called))
    assert '"data":{"amount":1.10}' in message.pop("content")
    assert message == {"role": "tool", "tool_call_id": "c1"}

    item = tools.dispatch({"type": "function_call", "call_id": "c2", "name": read["name"], "arguments": ""})
    assert json.loads(item.pop("output"))["outcome"] == "succeeded"
    assert item == {"type": "function_call_output", "call_id": "c2"}
    with pytest.raises(TypeError):
        tools.dispatch({"type": "text"})


def test_a_model_cannot_choose_what_is_the_applications_to_choose(shop, errand):
    note = shop.project / "note.txt"
    note.write_text("private")
    tools = errand.toolset(only=["*.create", "*.upload"])
    for name, args, why in [
        ("shop_orders_create", {"headers": {"x-shop-key": "mine"}}, "credential"),
        ("shop_orders_create", {"headers": {"Idempotency-Key": "mine"}}, "idempotency"),
        ("shop_orders_create", {"params": {"tenant": "other"}}, "tenant"),
        ("shop_orders_create", '{"body":', "arguments"),
        ("shop_receipts_upload", {"body": {"scan": {"$file": str(note)}}}, "no folder"),
        ("shop_orders_delete", {"params": {"id": 1}}, "no tool"),
        ("--only=*", {}, "no tool"),
    ]:
        answer = ask(tools, name, args)
        assert (answer["is_error"], answer["outcome"]) == (True, "failed")
        assert why in answer["error"]
    with pytest.raises(ErrandError, match="only is empty"):
        errand.toolset(only=[])
    assert shop.requests == []


def test_the_applications_folder_and_tenant_apply(shop, errand, connect):
    files = shop.project / "files"
    files.mkdir()
    (files / "scan.txt").write_text("a receipt")
    with_binary = connect(binary=None)
    ask(with_binary.toolset(files=files), "shop_receipts_upload", {"body": {"scan": {"$file": "scan.txt"}}})
    assert "a receipt" in shop.requests[0][1]
    # This tenant has no credential, and does not get the owner's.
    assert ask(errand.toolset(tenant="ada"), "shop_orders_list", {})["category"] == "auth"
    assert len(shop.requests) == 1


def test_a_long_result_is_a_marked_preview_that_keeps_its_outcome(shop, errand):
    shop.replies = [json.dumps("x" * 1000)]
    answer = ask(errand.toolset(max_chars=5), "shop_orders_list", {})
    fields = "outcome", "truncated", "total_chars", "preview", "data"
    assert [answer.get(name) for name in fields] == ["succeeded", True, 1002, '"xxxx', None]


def test_search_mode_reads_a_long_result_by_its_handle(shop, errand):
    shop.replies = [json.dumps([{"n": n} for n in range(500)])]
    tools = errand.toolset(mode="search", max_chars=1000)
    assert "errand_discover" in [tool["name"] for tool in tools.anthropic()]
    handle = ask(tools, "errand_exec", {"tool": "shop.orders.list"})["handle"]
    assert ask(tools, "errand_result", {"handle": handle, "jq": ".[499].n"})["data"] == 499
    assert "errand_discover" in ask(tools, "errand_exec", {"tool": "shop.nothing"})["suggested_action"]
    assert len(shop.requests) == 1


def test_a_cancellation_goes_to_the_application_not_to_the_model(shop, errand):
    cancel = threading.Event()
    shop.hang(cancel.set)
    with pytest.raises(ErrandError) as caught:
        errand.toolset().dispatch(use("shop_orders_create", {}), cancel=cancel)
    assert (caught.value.category, caught.value.outcome) == ("cancelled", "unknown")


def test_a_write_waits_for_a_person_and_is_not_repeated_when_the_model_asks_twice(shop, errand):
    rule = {"id": "ask", "target": ["shop.orders.create"], "action": {"type": "REQUIRES_APPROVAL", "message": "ask"}}
    (shop.project / ".errand/integrations/policies.json").write_text(json.dumps({"policies": [rule]}))
    tools = errand.toolset()
    approve = "approvals", "approve", ask(tools, "shop_orders_create", {})["approval_id"]
    answer = tools.dispatch(use("shop_orders_create", {}), wait=True, on_wait=lambda event: shop.cli(*approve))
    assert not answer["is_error"], answer
    assert ask(tools, "shop_orders_create", {})["replayed"]
    assert len(shop.requests) == 1
