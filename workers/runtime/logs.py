"""Logs as one JSON object a line, on stderr, for the web server and the workers alike."""

import json
import logging
from logging.config import dictConfig
from typing import Any

from graph.core.clock import iso
from graph.core.errors import without_secrets


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": without_secrets(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = without_secrets(self.formatException(record.exc_info))
        return json.dumps(line)


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"level": "INFO", "handlers": ["stderr"]},
    "loggers": {
        "gunicorn.error": {"level": "INFO", "handlers": [], "propagate": True},
        # Its lines hold whole addresses. The app logs each request itself.
        "gunicorn.access": {"level": "WARNING", "handlers": [], "propagate": False},
        "neo4j": {"level": "CRITICAL"},  # It would log each retry of an outage.
    },
}


def configure() -> None:
    dictConfig(CONFIG)
    logging.captureWarnings(True)


def fields(**values: Any) -> dict[str, Any]:
    """The `extra` of a logging call that adds these keys to its JSON line."""
    return {"fields": values}
