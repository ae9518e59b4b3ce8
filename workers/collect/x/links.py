"""Ids and handles from what users paste: the bare value, or a link to it on X."""

import re

from graph.core.errors import Problem

_HOST = r"(?:https?://)?(?:\w+\.)?(?:x|twitter)\.com"
_POST = re.compile(rf"(?:{_HOST}/[\w/]+/status(?:es)?/)?([0-9]{{1,19}})(?:[/?#].*)?", re.I)
_USER = re.compile(rf"(?:{_HOST}/i/user/)?([0-9]{{1,19}})/?", re.I)
_HANDLE = re.compile(rf"(?:{_HOST}/|@)?(\w{{1,15}})/?(?:\?.*)?", re.I | re.ASCII)


def post_id(text: str) -> str:
    if not (match := _POST.fullmatch(text.strip())):
        raise Problem(f"{text[:60]!r} is no post's id or link, and no file; check it.")
    return str(int(match[1]))


def user_id(text: str, handles: bool) -> str:
    """An id or, if `handles` will do, a handle with its @."""
    if match := _USER.fullmatch(text):
        return str(int(match[1]))
    if not (match := _HANDLE.fullmatch(text)):
        raise Problem(f"{text[:60]!r} is no user's id or handle, and no file; check it.")
    if not handles:
        raise Problem(f"{text!r} is not an id; `flockgraph collect users` looks up handles.")
    return f"@{match[1].lower()}"
