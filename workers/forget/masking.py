"""Find deleted ids in JSON, tables and plain text.

A short id such as 300 may as well be a count or a setting. It is taken for an id only where a key,
a column's name or quotation marks say so.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import polars as pl

MASK = "[forgotten]"
_MIN_BARE_LENGTH = 6
Kinds = tuple[str, ...]
# Says whether a text is a deleted id of one of these kinds: "user", "record" or "handle".
IsDeleted = Callable[[str, Kinds], bool]

_ID_KINDS = ("user", "record")
_KINDS_BY_KEY = {
    "users?|accounts?|readers?|authors?|members?": ("user",),
    "tweets?|posts?": ("record",),
    "ids?|source|target|item": _ID_KINDS,
    "handle|screen_name": ("handle",),
}
_MARKED = re.compile(r"""(?:['"@]|\b(?:from|to):|\b(?:user|author|tweet) )([\w:./%-]*\w)""")
_BARE = [
    re.compile(f"({pattern})")
    for pattern in (r"at://[\w:./%~-]*\w", r"did:[a-z]+:[\w:.%-]*\w", r"\w+(?:[:-]\w+)+", r"\w+")
]


class Masker:
    """`deleted(kind, ids)` picks the deleted ids. `handles` are deleted users', case-folded."""

    def __init__(
        self, deleted: Callable[[str, Iterable[str]], set[str]], handles: Collection[str] = ()
    ) -> None:
        self._deleted, self._handles = deleted, handles

    def document(self, value: Any) -> Any:
        """A JSON value without list items about a deleted id, and with MASK for it elsewhere."""
        return self._with_lookups(lambda is_deleted: _cleaned(value, "", is_deleted))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each deleted id in `text`, in order and without overlaps."""
        return self._with_lookups(lambda is_deleted: _spans(text, is_deleted))

    def cells(self, column: pl.Series) -> pl.Series:
        """Which cells of a text column are deleted ids."""
        values, kinds = column.drop_nulls().unique().to_list(), _kinds_of_key(column.name)
        deleted = self._with_lookups(
            lambda is_deleted: [v for v in values if _names_deleted(v, kinds, is_deleted)]
        )
        return column.is_in(deleted).fill_null(False)

    def _with_lookups[T](self, work: Callable[[IsDeleted], T]) -> T:
        """Run `work` twice: first to gather its candidate ids, which are looked up all at once."""
        candidates: dict[str, set[str]] = {kind: set() for kind in (*_ID_KINDS, "handle")}

        def gather(text: str, kinds: Kinds) -> bool:
            for kind in kinds:
                candidates[kind].add(text)
            return False

        untouched = work(gather)
        deleted = {kind: self._deleted(kind, candidates[kind]) for kind in _ID_KINDS}
        deleted["handle"] = {
            text for text in candidates["handle"] if text.casefold() in self._handles
        }
        if not any(deleted.values()):
            return untouched
        return work(lambda text, kinds: any(text in deleted[kind] for kind in kinds))


def _kinds_of_key(name: str) -> Kinds:
    matches = (
        kinds for words, kinds in _KINDS_BY_KEY.items() if re.search(f"(^|_)({words})(_|$)", name)
    )
    return next(matches, ())


def _names_deleted(text: str, kinds: Kinds, is_deleted: IsDeleted) -> bool:
    if text.startswith("at://") and is_deleted(text.split("/")[2], ("user",)):
        return True
    return bool(kinds or len(text) >= _MIN_BARE_LENGTH) and is_deleted(text, kinds or _ID_KINDS)


def _spans(text: str, is_deleted: IsDeleted) -> list[tuple[int, int]]:
    patterns = [(_MARKED, (*_ID_KINDS, "handle")), *((pattern, ()) for pattern in _BARE)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(
        match.span(1)
        for pattern, kinds in patterns
        for match in pattern.finditer(text)
        if _names_deleted(match[1], kinds, is_deleted)
    ):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _cleaned(value: Any, key: str, is_deleted: IsDeleted) -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(item, name, is_deleted) for name, item in value.items()}
    if isinstance(value, list):
        # A bare id keeps its place, since another list or a table of weights may run beside it.
        return [
            _cleaned(item, key, is_deleted) for item in value if not _is_about(item, is_deleted)
        ]
    if not isinstance(value, str):
        return value
    if value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            inner = json.loads(value)
            cleaned = _cleaned(inner, key, is_deleted)
            return value if cleaned == inner else json.dumps(cleaned)
    if _names_deleted(value, _kinds_of_key(key), is_deleted):
        return MASK
    for start, end in reversed(_spans(value, is_deleted)):
        value = value[:start] + MASK + value[end:]
    return value


def _is_about(item: Any, is_deleted: IsDeleted) -> bool:
    """Whether `item` is an object with a deleted id under a key that names ids."""
    return isinstance(item, dict) and any(
        isinstance(value, str)
        and (kinds := _kinds_of_key(key))
        and _names_deleted(value, kinds, is_deleted)
        for key, value in item.items()
    )
