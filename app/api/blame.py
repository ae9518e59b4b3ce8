"""Suspend the token whose query overwhelmed Neo4j, and no other."""

import logging
import os
import time
from contextlib import suppress
from functools import partial

from flask import g

from app import tokens
from app.api.state import State, state
from app.stack import environment
from app.stack.home import Home
from graph.errors import Problem
from graph.guard import suspects
from workers import logs

# Seconds for Java's last words to reach its log, and for other queries to leave their notes.
SETTLING = 1.5
OUT_OF_MEMORY, STARTED = b"java.lang.OutOfMemoryError", b"Started."

log = logging.getLogger(__name__)


def witness() -> suspects.Asker:
    return suspects.Asker(g.holder.id, partial(_judge, state(), g.holder.id))


def _judge(app: State, token_id: str) -> None:
    at, home = time.time(), Home.find()
    time.sleep(SETTLING)
    # Only the log of our own Neo4j says why it ended.
    is_ours = environment.is_local(home, "neo4j")
    if is_ours and not _ran_out_of_memory(home):
        return
    if suspects.culprit(suspects.notes(app.db), at, out_of_memory=is_ours) == token_id:
        with suppress(Problem):  # The owner's own session has no token.
            tokens.suspend(app.store, token_id)
            log.warning("token suspended", extra=logs.fields(token=token_id))


def _ran_out_of_memory(home: Home) -> bool:
    with home.log("neo4j").open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 2**16, 0))
        return OUT_OF_MEMORY in file.read().rpartition(STARTED)[2]
