"""What every framework's own agent loop must do, under a scripted model.

conda-forge cannot install the frameworks together, so sdk/run gives each file of tests its own environment.
"""

import asyncio
import itertools
import json
import threading

import pytest

from errand_sdk import AsyncErrand


class Script:
    """Makes each turn's calls, which are (name, JSON text), and keeps what the model was last shown.

    Every conversation uses the same ids, as some models do.
    """

    def __init__(self, *turns):
        self.turns, self.ids, self.schemas, self.answers = list(turns), itertools.count(), {}, []

    def next(self):
        return [(f"call_{next(self.ids)}", *call) for call in (self.turns.pop(0) if self.turns else [])]

    def verdicts(self):
        return [answer.get("category") or answer.get("outcome") for answer in map(json.loads, self.answers)]


def order(**body):
    return "shop_orders_create", json.dumps({"body": body})


async def offer(client, shop, **options):
    toolset = client(project=shop.project, env=shop.env).toolset(**options)
    return await toolset if client is AsyncErrand else toolset


def play(run, client, shop, *turns, mode=None, **options):
    async def main():
        toolset = await offer(client, shop, mode=mode)
        await run(toolset, script, **options)
        assert {name: schema["properties"] for name, schema in script.schemas.items()} == {
            d.name: d.input_schema["properties"] for d in toolset.definitions
        }

    script = Script(*turns)
    asyncio.run(main())
    return script


class Scenarios:
    def test_a_read_a_write_invalid_arguments_and_a_block(self, run, client, shop):
        when = {"field": "body.item", "operator": "==", "value": "gold"}
        rule = {"id": "no-gold", "target": ["shop.*"], "when": when, "action": {"type": "POLICY_BLOCKED"}}
        (shop.project / ".errand/integrations/policies.json").write_text(json.dumps({"policies": [rule]}))
        shop.replies += [503, '{"id":9007199254740993}']
        calls = [("shop_orders_list", "{}"), order(item="tea"), order(amount="many"), order(item="gold")]
        calls += [("shop_orders_delete", '{"params":{"id":9007199254740993}}'), ("shop_orders_list", '{"self":1}')]
        retries = []
        script = play(run, client, shop, *([call] for call in calls), on_retry=retries.append)
        assert script.verdicts() == ["succeeded", "succeeded", "validation", "policy_denied", "succeeded", "validation"]
        assert '"id":9007199254740993' in script.answers[0] and "amount" in script.answers[2]
        assert shop.requests[2:] == [("/orders", '{"item":"tea"}'), ("/orders/9007199254740993", "")]
        assert [event.attempt for event in retries] == [1]

    def test_a_lost_reply_and_its_retries_have_one_effect_in_search_mode_too(self, run, client, shop):
        shop.replies.append(lambda handler: None)
        tea, reworded = {"item": "green tea", "amount": 5}, {"amount": 5, "item": "Green Tea"}
        script = play(run, client, shop, [order(**tea)], [order(**tea)], [order(**reworded)])
        assert script.verdicts() == ["network", "outcome_unknown", "possible_duplicate"]
        assert json.loads(script.answers[0])["outcome"] == "unknown"
        assert len(shop.requests) == 1

        bodies = [reworded, {"item": "rice", "amount": 7}]
        turns = [
            [("errand_exec", json.dumps({"tool": "shop.orders.create", "args": {"body": body}}))] for body in bodies
        ]
        script = play(run, client, shop, [("errand_discover", '{"intent":"place an order"}')], *turns, mode="search")
        assert "shop.orders.create" in script.answers[0]
        assert script.verdicts()[1:] == ["possible_duplicate", "succeeded"]
        assert len(shop.requests) == 2

    def test_parallel_calls_overlap(self, run, client, shop):
        both = threading.Barrier(2, timeout=60)
        shop.replies += [lambda handler: (both.wait(), handler.answer(200, "{}"))] * 2
        assert play(run, client, shop, [order(amount=1), order(amount=2)]).verdicts() == ["succeeded", "succeeded"]


class AsyncScenarios(Scenarios):
    def test_a_cancelled_write_is_held(self, run, client, shop):
        async def main():
            loop, toolset = asyncio.get_running_loop(), await offer(client, shop)
            shop.hang(lambda: loop.call_soon_threadsafe(task.cancel))
            task = asyncio.create_task(run(toolset, Script([order(amount=3)], [order(amount=4)])))
            with pytest.raises(asyncio.CancelledError):
                await task

        asyncio.run(main())
        assert '"unknown"' in json.dumps(shop.cli("calls", "list"))
        assert play(run, client, shop, [order(amount=3)]).verdicts() == ["outcome_unknown"]
        assert len(shop.requests) == 1
