import asyncio
import json
import os
import pickle
import signal
import threading
from contextlib import contextmanager
from decimal import Decimal

import pytest
from conftest import Blocking

from errand_sdk import AsyncErrand, Errand, ErrandError, Event, interrupted

CREATE, LIST = "shop.orders.create", "shop.orders.list"
ORDER = {"body": {"item": "tea"}}


@contextmanager
def fails(**want):
    with pytest.raises(ErrandError) as caught:
        yield caught
    assert {name: getattr(caught.value, name) for name in want} == want, caught.value


def test_text_of_any_size_arrives_as_given(shop, errand):
    item = '$(date) "; --key \\ ' + "☕\u2028" * 300_000
    result = errand.exec(CREATE, {"body": {"item": item}})
    assert (result.outcome, result.status_code, result.attempts) == ("succeeded", 200, 1)
    assert result.data == json.loads(shop.requests[0][1]) == {"item": item}


def test_a_script_gives_what_it_returns(shop, errand):
    code = f'log(input.n);\nawait call("{CREATE}", {{amount: input.n}});\nreturn input.n + input.more'
    given = {"n": 12345678901234567890, "more": 10**19}
    assert errand.dry_run_script(code, given).steps[0]["request"]["body"] == {"amount": given["n"]}
    result = errand.script(code, given, key="k")
    assert (result.data, result.log, len(shop.requests)) == (22345678901234567890, ["12345678901234567890"], 1)
    with fails(category="validation", script_line=3, applied_steps=[f"{CREATE}#1 (line 2)"]):
        errand.script(code, {"n": 10**19, "more": 1})


def test_numbers_keep_their_digits(shop, errand):
    shop.replies = [reply := '{"id":12345678901234567890,"rate":0.12345678901234567890,"price":1.10,"far":1e999}']
    result = errand.exec(CREATE, {"body": {"amount": Decimal("19.90")}})
    assert shop.requests[0][1] == '{"amount":19.90}'
    assert list(result.data.values()) == [12345678901234567890, Decimal("0.1234567890123456789"), 1.1, Decimal("1e999")]
    assert reply in result.text


def test_bad_arguments_are_refused_unsent(shop, errand):
    for amount in float("nan"), Decimal("NaN"), {1}, "x" * (17 << 20), "much":
        with fails(category="validation", outcome="failed") as caught:
            errand.exec(CREATE, {"body": {"amount": amount}})
    assert pickle.loads(pickle.dumps(caught.value)).problems[0].path == "body.amount"
    with fails(category="validation", outcome="failed"):
        errand.exec(CREATE, ORDER, tenant="")
    with fails(category="not_found", outcome="failed"):
        errand.exec("--help")
    with pytest.raises(TypeError, match="tennant"):
        errand.exec(CREATE, ORDER, tennant="ada")
    assert shop.requests == []


def test_retries_are_reported_on_the_callers_thread(shop, errand):
    shop.replies, events = [503] * 4, []
    with fails(category="provider_unavailable", status_code=503, attempts=4, retryable=True, data={"why": "scripted"}):
        errand.exec(LIST, on_retry=lambda event: events.append((event, threading.current_thread())))
    main = threading.main_thread()
    assert events == [(Event("retry", "503 Service Unavailable", 2**n, n + 1, 3), main) for n in range(3)]
    assert len(shop.requests) == 4


def test_accepted_work_is_followed_and_a_page_says_that_there_is_more(shop, errand):
    accepted = [("Location", "/jobs/1"), ("Retry-After", "0")]
    shop.replies = [lambda handler: handler.answer(202, headers=accepted), "[7]", '{"items":[1],"has_more":true}']
    done = errand.exec(CREATE, ORDER, poll=True, include=True)
    assert (done.data, done.polls, done.location) == ([7], 1, "/jobs/1")
    assert done.headers["content-type"] == "application/json"
    assert errand.exec(LIST).more


def test_a_lost_reply_is_unknown_and_held(shop, errand):
    shop.replies = [lambda handler: None]
    with fails(category="network", outcome="unknown", retryable=False):
        errand.exec(CREATE, ORDER)
    with fails(category="outcome_unknown"):
        errand.exec(CREATE, ORDER)
    with pytest.raises(ErrandError) as held:
        errand.exec(CREATE, ORDER, distinct_from=["call_06ekq3v8h4m2rt9s1c0g5ab7"])
    assert [(a.do, a.id) for a in held.value.actions] == [("settle", held.value.call_id), ("again", None)]
    assert len(shop.requests) == 1
    assert errand.exec(CREATE, ORDER, again=True).outcome == "succeeded"


def test_a_lost_write_is_looked_for_and_resumed(shop, errand):
    shop.replies = [lambda handler: None, '[{"item":"jam"},{"id":7,"item":"tea"}]']
    with fails(outcome="unknown") as lost:
        errand.exec(CREATE, ORDER)
    call_id = lost.value.call_id
    assert errand.check(call_id).candidates == [{"id": 7, "item": "tea"}]
    with fails(category="outcome_unknown", outcome="unknown"):
        errand.resume(call_id)
    shop.cli("calls", "resolve", call_id, "--succeeded", "--data", '{"id":7}')
    assert errand.resume(call_id, jq=".id").data == 7
    assert len(shop.requests) == 2


def test_options_reach_the_command(shop, errand):
    assert errand.dry_run(CREATE, ORDER).body == {"item": "tea"}
    assert errand.exec(CREATE, ORDER, demo=True).demo
    assert errand.exec(CREATE, ORDER, key="--k", jq=".item").data == "tea"
    assert errand.exec(CREATE, ORDER, key="--k").replayed
    assert len(shop.requests) == 1
    with fails(outcome="succeeded"):
        errand.exec(CREATE, ORDER, jq=".item.deeper")
    output = shop.project / "reply.json"
    errand.exec(CREATE, {"body": {"amount": "much"}}, no_validate=True, output=output, workflow_id="w", wait=True)
    assert output.read_text() == '{"amount":"much"}'


def test_cancelling_a_write_waits_for_its_recorded_outcome(shop, errand):
    cancel = threading.Event()
    shop.hang(cancel.set)
    with fails(category="cancelled", outcome="unknown") as caught:
        errand.exec(CREATE, ORDER, cancel=cancel)
    assert shop.cli("calls", "show", caught.value.call_id)["outcome"] == "unknown"
    with fails(category="cancelled", outcome="failed"):
        errand.exec(LIST, cancel=cancel)
    assert len(shop.requests) == 1


def test_ctrl_c_carries_the_outcome(shop, options):
    shop.hang(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            Errand(**options).exec(CREATE, ORDER)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert shop.cli("calls", "show", interrupted(caught.value).call_id)["outcome"] == "unknown"


def test_an_asyncio_timeout_carries_the_outcome(shop, options):
    async def main():
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(None) as limit:
            shop.hang(lambda: loop.call_soon_threadsafe(limit.reschedule, 0))
            await AsyncErrand(**options).exec(CREATE, ORDER)

    with pytest.raises(TimeoutError) as caught:
        asyncio.run(main())
    error = interrupted(caught.value)
    assert (error.category, error.outcome) == ("cancelled", "unknown")
    assert interrupted(TimeoutError()) is None


def test_a_task_that_is_cancelled_again_and_again_carries_the_outcome(shop, options):
    async def main():
        arrived, loop = asyncio.Event(), asyncio.get_running_loop()
        shop.hang(lambda: loop.call_soon_threadsafe(arrived.set))
        task = asyncio.create_task(AsyncErrand(**options).exec(CREATE, ORDER))
        await arrived.wait()
        while task.cancel():  # noqa: ASYNC110
            await asyncio.sleep(0)
        with pytest.raises(asyncio.CancelledError) as caught:
            await task
        return interrupted(caught.value)

    assert shop.cli("calls", "show", asyncio.run(main()).call_id)["outcome"] == "unknown"


def test_a_callback_that_raises_ends_the_call_during_its_pause(shop, errand):
    shop.replies = [lambda handler: handler.answer(503, headers=[("Retry-After", "50")])]
    with pytest.raises(ZeroDivisionError) as caught:
        errand.exec(LIST, on_retry=lambda event: 1 / 0)
    assert interrupted(caught.value).category == "cancelled"
    assert len(shop.requests) == 1


def test_a_killed_command_leaves_a_write_unknown(shop, kind):
    wrapper, pid = shop.project / "wrapper", shop.project / "pid"
    wrapper.write_text(f'#!/bin/sh\necho $$ >"{pid}"\necho a warning >&2\nexec "$ERRAND_BIN" "$@"\n')
    wrapper.chmod(0o755)
    shop.hang(lambda: os.kill(int(pid.read_text()), signal.SIGKILL))
    with fails(category="subprocess", outcome="unknown", retryable=False) as caught:
        Blocking(kind(binary=wrapper, project=shop.project, env=shop.env)).exec(CREATE, ORDER)
    assert str(caught.value) == "errand ended without a result (signal 9: a warning)"


def test_a_command_that_cannot_start_has_sent_nothing(shop, kind):
    with fails(category="subprocess", outcome="failed"):
        Blocking(kind(binary=shop.project / "absent")).exec(CREATE, ORDER)
    with fails(category="subprocess", outcome="failed"):
        Blocking(kind(project="a\0b")).exec(CREATE, ORDER)


def test_tools_are_found_listed_and_described(shop, errand):
    shop.cli("remove", "shop.receipts.upload")
    assert [t.canonical_id for t in errand.discover("-- get rid of an order", top=1)] == ["shop.orders.delete"]
    assert errand.discover("receipt", enabled=True) == []
    assert [t.canonical_id for t in errand.list()] == [CREATE, "shop.orders.delete", LIST]
    assert "body" in errand.info(CREATE).input_schema["properties"]
    with fails(category="not_found", outcome="failed"):
        errand.info("shop.nothing")


def test_a_token_is_minted_with_its_limits_and_an_unset_one_is_refused(errand):
    made = errand.create_token(tenant="acme", only=[CREATE, "shop.receipts.*"], expires="30m")
    assert made.token.startswith("errand_")
    assert made.token not in repr(made)
    assert (made.tenant, made.only) == ("acme", [CREATE, "shop.receipts.*"])
    for options in ({"tenant": None}, {"tenant": ""}, {"only": []}, {"expires": "soon"}):
        with fails(category="validation"):
            errand.create_token(**options)
