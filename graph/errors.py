"""Failures that users can act on. Each message is one sentence naming cause and cure."""

import errno
import os

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


class Problem(Exception):
    """Bad input. The CLI prints the message; REST sends it with `status`."""

    status = 400


class NotFound(Problem):
    status = 404


class NotReady(Problem):
    """The request is fine, but something must happen first, such as a load or a training."""

    status = 409


class TooLarge(Problem):
    status = 413


class Unavailable(Problem):
    """A server that the request needs is down or busy."""

    status = 503


class Down(Unavailable):
    """Neo4j or Redis is not answering, which a restart should cure."""


def from_disk(error: BaseException) -> Unavailable | None:
    """The problem, if `error` is a full disk. Polars and NumPy pass on its words but no errno."""
    for reason in _NO_ROOM:
        if reason in str(error):
            return Unavailable(f"The disk is full ({reason}); free some space, then try again.")
    return None
