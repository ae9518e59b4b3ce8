"""What a web process keeps between requests."""

from functools import cached_property
from typing import TYPE_CHECKING

from flask import current_app

from graph.db import Database
from ml.store import Store

if TYPE_CHECKING:
    from graph.snapshot.live import LiveSnapshot


class State:
    def __init__(self) -> None:
        self.db = Database()
        self.store = Store()

    @cached_property
    def snapshot(self) -> "LiveSnapshot":
        from graph.snapshot.live import LiveSnapshot

        return LiveSnapshot(self.db)


def state() -> State:
    found: State = current_app.extensions["flockgraph"]
    return found
