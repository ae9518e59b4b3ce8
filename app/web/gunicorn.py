"""gunicorn's settings. The app loads after the fork, as LightGBM and Polars need."""

from typing import Any

from gunicorn.glogging import Logger

from app.web import shared_memory
from app.web.settings import WebSettings
from workers.runtime import logs


class _Logger(Logger):
    def access(self, *_: Any) -> None:
        """The app logs each request itself. gunicorn would prepare a line only to drop it."""


workers = 2
worker_class = "app.web.connections.Worker"
sendfile = False  # It would bypass the worker's watch on slow clients.
keepalive = 30
timeout = 120
graceful_timeout = 2
logconfig_dict, logger_class = logs.CONFIG, _Logger

WebSettings()  # A bad value stops the start, and not each worker in turn.


def pre_fork(server: Any, worker: Any) -> None:
    """Give the new worker a row of counters that no living one has. It counts on from there."""
    taken = {other.row for other in server.WORKERS.values()}
    shared_memory.row = worker.row = min(set(range(shared_memory.WORKERS)) - taken)
