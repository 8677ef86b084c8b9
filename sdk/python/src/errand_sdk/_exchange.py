"""One operation, over as many tries as it takes. internal/client has the same rules in Go."""

import time

from ._operation import ACKNOWLEDGE, CALLS, SENDS, Failure, Frame, Lost, Operation, Transport, Watch, failure

# What cannot be sent is tried for this long, and a call that may have arrived for longer.
_BRIEF_RETRIES = 2.0
_LONG_RETRIES = 20.0
_HEARTBEAT = 3.0
_LAST_WORD = 1.0  # an acknowledgement outlives a cancellation by this long


def exchange(transport: Transport, operation: Operation, watch: Watch) -> Frame:
    """A call whose answer is lost goes again under its request id, by which the journal repeats no write."""
    route, send = operation.route, transport(operation, watch)
    repeatable = route in CALLS or route == ACKNOWLEDGE or route.startswith("GET")
    doubted: Failure | None = None
    until, delay = time.monotonic() + _LONG_RETRIES if route == ACKNOWLEDGE else 0.0, 0.025
    while True:
        began = time.monotonic()
        end = send(doubted is not None)
        if isinstance(end, Frame):
            if doubted is None or end.error is None:
                return end
            if _speaks_for_all(end.error):
                return end._replace(error=_with_cause(end.error, doubted))
            end = Lost(end.error, final=not end.error.get("retryable"))
        now = time.monotonic()
        if end.doubt and not repeatable:
            advice = "it may have been done; look before you try again"
            return Frame(error={**end.failure, "outcome": "unknown", "suggested_action": advice})
        # A call that waits for days may lose many connections.
        if end.doubt and route in SENDS and (doubted is None or now - began > _HEARTBEAT):
            doubted, until, delay = end.failure, now + _LONG_RETRIES, 0.025
        until = until or now + _BRIEF_RETRIES
        if end.final or now + delay > until or not watch.sleep(delay):
            return Frame(error=_give_up(end.failure, doubted is not None, watch.stopped))
        delay = min(2 * delay, 0.5)


def acknowledge(transport: Transport, id: str, watch: Watch) -> None:
    """Report no failure: the next same call then gets the answer again, which is the safe side."""
    late = Watch()

    def hurry() -> None:
        time.sleep(_LAST_WORD)
        late.stop()

    with watch.on_stop(hurry):
        exchange(transport, Operation(ACKNOWLEDGE, {"id": id}), late)


def _speaks_for_all(error: Failure) -> bool:
    """An error is also true of the earlier tries if this one got as far as the journal."""
    records = "call_id", "run_id", "approval_id", "earlier"
    return error.get("outcome", "failed") != "failed" or any(name in error for name in records)


def _with_cause(error: Failure, cause: Failure) -> Failure:
    """A write that the child's death left unknown is reported with that death, which the journal knows nothing of."""
    if cause["category"] == "subprocess" and error["category"] == "outcome_unknown":
        return {**error, "error": cause["error"], "category": "subprocess"}
    return error


def _give_up(error: Failure, doubt: bool, cancelled: bool) -> Failure:
    if cancelled:
        error = failure("cancelled", "interrupted", outcome=error.get("outcome", "failed"))
    if not doubt or error.get("outcome") == "succeeded":
        return error
    return {
        **error,
        "error": f"{error['error']}; the call may have been made",
        "outcome": "unknown",
        "retryable": False,
        "suggested_action": "`errand calls list` tells how a write ended. Making the same call again, without "
        "`again`, does not repeat it: it gets the result, or is refused",
        "actions": [{"do": "retry"}],
    }
