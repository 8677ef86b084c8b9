"""Threads that are used again. An executor's are too few for calls that wait, and would keep the program alive."""

import os
import queue
import threading
from collections.abc import Callable

_MOST_IDLE = 8
_idle: list[queue.SimpleQueue[Callable[[], None]]] = []  # each one's inbox

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def start(job: Callable[[], None]) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=[inbox], name="errand", daemon=True).start()
    inbox.put(job)


def _work(inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
    inbox.get()()
    while len(_idle) < _MOST_IDLE:
        _idle.append(inbox)
        inbox.get()()
