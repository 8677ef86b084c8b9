import json

from conftest import Blocking
from test_client import CREATE, LIST, ORDER, fails


def lose(handler):
    pass


def test_an_unknown_write_is_listed_shown_and_settled(shop, errand):
    calls, shop.replies = Blocking(errand.calls), [lose]
    assert calls.list() == []
    with fails(outcome="unknown"):
        errand.exec(CREATE, ORDER)
    [lost] = calls.list(outcome="unknown", tool=CREATE, limit=5)
    assert calls.show(lost.call_id).request["body"] == ORDER["body"]
    with fails():
        calls.resolve(lost.call_id, "failed", if_attempts=7)
    assert calls.resolve(lost.call_id, "succeeded", data={"id": 7}).settled_by == "user"
    assert calls.resume(lost.call_id).data == {"id": 7}
    assert (errand.exec(CREATE, ORDER).replayed, len(shop.requests)) == (True, 1)
    for id in "call_none", "..", "a/b?c":
        with fails(category="not_found"):
            calls.show(id)


def test_a_tenants_call_is_denied_approved_and_resumed_by_its_id_alone(shop, errand):
    approvals = Blocking(errand.approvals)
    Blocking(errand.connections).connect(42, "shop", {"access_token": "its-key"})
    errand.exec(LIST, tenant=42)
    rule = {"id": "ask", "target": [CREATE], "action": {"type": "REQUIRES_APPROVAL", "message": "ask"}}
    (shop.project / ".errand/integrations/policies.json").write_text(json.dumps({"policies": [rule]}))

    def hold(item):
        with fails(category="approval_required") as held:
            errand.exec(CREATE, {"body": {"item": item}}, tenant=42)
        return held.value.approval_id

    jam, tea = hold("jam"), hold("tea")
    assert approvals.deny(jam, note="no jam").note == "no jam"
    assert [(a.id, a.tenant) for a in approvals.list()] == [(tea, "42")]
    assert len(approvals.list(status="all")) == 2
    assert approvals.approve(tea).status == "approved"
    assert (errand.resume(tea).data, approvals.show(tea).status, len(shop.requests)) == (ORDER["body"], "used", 2)


def test_a_run_is_resumed_and_another_is_cancelled(shop, errand):
    runs, shop.replies = Blocking(errand.runs), [lose, lose]

    def stop(amount):
        with fails(outcome="unknown") as stopped:
            errand.script(f'return await call("{CREATE}", input)', {"amount": amount})
        return stopped.value.run_id

    first, second = stop(1), stop(2)
    assert {run.run_id for run in runs.list(state="paused")} == {first, second}
    assert runs.show(first).steps[0]["tool"] == CREATE
    with fails(outcome="unknown"):
        runs.resume(first)
    assert runs.resume(first, again=True).data == {"amount": 1}
    assert (runs.cancel(second, if_state="paused").state, len(shop.requests)) == ("cancelled", 3)
