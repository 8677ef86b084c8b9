from collections.abc import Mapping
from typing import Any

from ._types import Action, Category, Earlier, Outcome, Problem


class ErrandError(Exception):
    """Every failure. Read `outcome` before making the call again.

    It can be "succeeded", when a write was applied and a later step, such as a filter, failed.
    `retryable` is true only where making the same call again is safe and may help.
    """

    def __init__(self, failure: Mapping[str, Any]) -> None:
        super().__init__(failure)  # as its argument, so that it can be pickled
        self.failure = dict(failure)  # as errand wrote it
        self.category: Category = failure["category"]
        self.outcome: Outcome = failure["outcome"]
        self.retryable: bool = failure.get("retryable", False)
        self.suggested_action: str | None = failure.get("suggested_action")
        self.actions = [Action._of(a) for a in failure.get("actions", [])]  # the ways on, the best first
        # For a model, a long field is cut down to a text.
        self.earlier = Earlier._of(failure["earlier"]) if isinstance(failure.get("earlier"), Mapping) else None
        self.call_id: str | None = failure.get("call_id")
        self.attempts: int = failure.get("attempts", 0)
        self.status_code: int | None = failure.get("status_code")
        self.retry_after_ms: int | None = failure.get("retry_after_ms")
        self.policy_id: str | None = failure.get("policy_id")
        self.approval_id: str | None = failure.get("approval_id")
        self.run_id: str | None = failure.get("run_id")  # of a workflow or a script
        self.step: str | None = failure.get("step")  # where its run stopped
        self.applied_steps: list[str] = failure.get("applied_steps", [])  # whose writes took effect
        self.script_line: int | None = failure.get("script_line")  # where a script stopped
        self.source: str | None = failure.get("source")  # that line's text
        self.log: list[str] = failure.get("log", [])  # what the script had logged
        self.data: Any = failure.get("data")  # the provider's last reply
        self.problems = [Problem._of(p) for p in failure.get("problems", []) if isinstance(p, Mapping)]
        self.simulated: bool = failure.get("_simulated", False)  # the call was under ERRAND_DEMO or ERRAND_REPLAY

    def __str__(self) -> str:
        return str(self.failure["error"])


def unsent(category: Category, message: str) -> ErrandError:
    """A failure from before anything could be sent."""
    return ErrandError({"error": message, "category": category, "retryable": False, "outcome": "failed"})


def interrupted(exception: BaseException) -> ErrandError | None:
    """Return what became of the call that a CancelledError, TimeoutError or KeyboardInterrupt cut short."""
    cause: BaseException | None = exception
    seen: set[int] = set()
    while cause is not None and id(cause) not in seen:
        if isinstance(cause, ErrandError):
            return cause
        seen.add(id(cause))
        cause = cause.__cause__
    return None
