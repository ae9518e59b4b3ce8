"""Failures that users can act on. Each message is one sentence naming cause and cure."""

import errno
import os
import re
import textwrap

_DISK_FULL = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
# Our own messages hold no secret, but a library may quote an address or a request.
_SECRETS = re.compile(
    r"""
    (?<=\?)[^\s"'=?]*=[^\s"']*  # a query string, as with a login's or OAuth's code
    | (?<=://)[^\s/]*(?=@)  # a login in an address
    | \bfg_[\w-]{20,} | (?<=[Bb]earer\ )[^\s"']+  # a token
    """,
    re.VERBOSE,
)
_FOLDERS = re.compile(r"(?<![\w:/.])(?:~|\.{1,2})?/(?:[^/\s'\"][^/'\"\n]*/)+")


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
    """An `Unavailable` if `error` means that the disk is full, else None.

    The message is searched, since Polars and NumPy pass on no errno.
    """
    for reason in _DISK_FULL:
        if reason in str(error):
            return Unavailable(f"The disk is full ({reason}); free some space, then try again.")
    return None


def without_secrets(text: str) -> str:
    """The text with `***` for tokens, query strings and logins in addresses."""
    return _SECRETS.sub("***", text)


def without_folders(text: str) -> str:
    """The text with each path cut to its file name, so that any reader may see it."""
    return _FOLDERS.sub("", text)


def cause_of(error: BaseException) -> str:
    """An unexpected exception's class and message, in one short line that any reader may see."""
    message = without_folders(without_secrets(str(error)[:2000]))
    message = textwrap.shorten(message, 200, placeholder=" …").rstrip(".")
    return ": ".join(filter(None, (type(error).__name__, message)))
