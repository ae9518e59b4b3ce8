"""Shares a process's query slots between those who ask."""

import threading
from collections import Counter

from graph.core.errors import Unavailable
from graph.query.guard.limits import Limits

# Seconds to wait for a slot: enough for a burst of quick queries to pass.
PATIENCE = 5


class Slots:
    """Counts each asker's running queries, those that the asker gave up on included.

    An asker's first query never waits. A further one needs a slot to be free, and of those who
    wait for it, the one with the fewest running goes first.
    """

    def __init__(self) -> None:
        self._running, self._waiting = Counter[str](), Counter[str]()
        self._changed = threading.Condition()

    def take(self, asker: str, limits: Limits) -> None:
        def is_due() -> bool:
            running = self._running[asker]
            fewest = min(self._running[other] for other in self._waiting)
            return not running or (self._running.total() < limits.concurrency and running == fewest)

        with self._changed:
            self._waiting[asker] += 1
            admitted = self._changed.wait_for(is_due, min(PATIENCE, limits.timeout))
            self._waiting -= Counter([asker])
            self._running[asker] += admitted
            self._changed.notify_all()
        if not admitted:
            raise Unavailable("Too many queries are running, yours among them; let one end first.")

    def give_back(self, asker: str) -> None:
        with self._changed:
            self._running -= Counter([asker])
            self._changed.notify_all()
