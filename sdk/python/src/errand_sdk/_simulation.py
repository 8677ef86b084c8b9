"""For a test that sets ERRAND_DEMO, ERRAND_RECORD, ERRAND_REPLAY or ERRAND_FAULTS."""

from dataclasses import dataclass

from ._calling import ask
from ._operation import Settings
from ._run import run_async, run_sync
from ._types import Record


@dataclass(frozen=True)
class Simulated(Record):
    """What a test's calls have met since the last reset."""

    variables: list[str]  # those that are set
    tools: dict[str, dict[str, int]]  # by tool: requests, applied, faults and missed


_SHOW, _RESET = ask(Simulated, "GET /v1/simulation"), ask(Record, "POST /v1/simulation/reset")


class Simulation:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def show(self) -> Simulated:
        return run_sync(self._settings, _SHOW)

    def reset(self) -> None:
        """Forget every simulated call, and start the faults and tapes again."""
        run_sync(self._settings, _RESET)


class AsyncSimulation:
    """Simulation for asyncio."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def show(self) -> Simulated:
        return await run_async(self._settings, _SHOW)

    async def reset(self) -> None:
        await run_async(self._settings, _RESET)
