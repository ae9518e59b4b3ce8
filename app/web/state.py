"""What a web process keeps between requests."""

from functools import cached_property

from flask import current_app

from app.web.settings import WebSettings
from graph.core.db import Database
from graph.state.store import Store
lazy from app.web.live_summary import LiveSummary
lazy from graph.snapshot.live import LiveSnapshot

# Seconds. Writes that waited for Neo4j would take every thread from the predictions.
PATIENCE = 1


class State:
    def __init__(self) -> None:
        self.settings = WebSettings()
        self.db = Database(patience=PATIENCE)
        self.store = Store()

    @cached_property
    def snapshot(self) -> LiveSnapshot:
        return LiveSnapshot(self.db)

    @cached_property
    def summary(self) -> LiveSummary:
        return LiveSummary(self.db, self.store, self.snapshot)


def state() -> State:
    return current_app.extensions["flockgraph"]
