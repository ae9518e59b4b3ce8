"""Suspend the token whose query overwhelmed Neo4j, and no other."""

import logging
import time
from contextlib import suppress
from functools import partial

from flask import g

from app import tokens
from app.stack import crashes
from app.stack.home import Home
from app.web.state import State, state
from graph.core.errors import Problem
from graph.query.guard import suspects
from workers.runtime import logs

# Seconds for other queries to leave their notes.
SETTLING = 1.5

log = logging.getLogger(__name__)


def witness() -> suspects.Asker:
    return suspects.Asker(g.holder.id, partial(_judge, state(), g.holder.id))


def _judge(app: State, token_id: str) -> None:
    at = time.time()
    time.sleep(SETTLING)
    is_alone = suspects.askers_at(app.db, at) == {token_id}
    if is_alone and crashes.is_our_doing(Home.find()):
        with suppress(Problem):  # The owner's own session has no token.
            tokens.suspend(app.store, token_id)
            log.warning("token suspended", extra=logs.fields(token=token_id))
