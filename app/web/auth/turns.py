"""A token's requests take turns among themselves, so that they never crowd out another token's."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO

from flask import request
from werkzeug.exceptions import TooManyRequests

from app.web.connections import Client

# For one token, in one process.
RUNNING, UNDER_WAY = 8, 256
SMALL_BODY = 2**18


@dataclass
class _Line:
    places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(UNDER_WAY))
    turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(RUNNING))


_lines: defaultdict[tuple[str, bool], _Line] = defaultdict(_Line)


@contextmanager
def turn(token_id: str) -> Iterator[None]:
    """Wait until the request may run. A slow body holds up only the token's other large bodies.

    A small body is received first. Large ones wait unread, in a line of their own.
    """
    environ, size = request.environ, request.content_length
    if isinstance(client := environ.get("gunicorn.socket"), Client):
        client.caller = token_id
    is_large = size > SMALL_BODY if size else "HTTP_TRANSFER_ENCODING" in environ
    if size:
        # Otherwise Werkzeug takes a body that broke off for a whole one.
        environ.pop("wsgi.input_terminated", None)
        if not is_large:
            environ["wsgi.input"] = BytesIO(environ["wsgi.input"].read(size))
    line = _lines[token_id, is_large]
    if not line.places.acquire(blocking=False):
        raise TooManyRequests(
            f"This token has over {UNDER_WAY} requests under way; wait for some of them.",
            retry_after=1,
        )
    try:
        with line.turns:
            yield
    finally:
        line.places.release()
