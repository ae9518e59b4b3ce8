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
SHORTEST = 6
Kinds = tuple[str, ...]
# Whether a text is a deleted id of one of these kinds.
Test = Callable[[str, Kinds], bool]

_EITHER = ("user", "record")
_NAMES = {
    "users?|accounts?|readers?|authors?|members?": ("user",),
    "tweets?|posts?": ("record",),
    "ids?|source|target|item": _EITHER,
    "handle|screen_name": ("handle",),
}
_MARKED = re.compile(r"""(?:['"@]|\b(?:from|to):|\b(?:user|author|tweet) )([\w:./%-]*\w)""")
_BARE = [
    re.compile(f"({pattern})")
    for pattern in (r"at://[\w:./%~-]*\w", r"did:[a-z]+:[\w:.%-]*\w", r"\w+(?:[:-]\w+)+", r"\w+")
]


class Masker:
    """`deleted(kind, ids)` returns those that are. `handles` are the deleted users', folded."""

    def __init__(
        self, deleted: Callable[[str, Iterable[str]], set[str]], handles: Collection[str] = ()
    ) -> None:
        self._deleted, self._handles = deleted, handles

    def document(self, value: Any) -> Any:
        """Without the list items that are about a deleted id, and with MASK for it elsewhere."""
        return self._applied(lambda test: _cleaned(value, "", test))

    def spans(self, text: str) -> list[tuple[int, int]]:
        return self._applied(lambda test: _spans(text, test))

    def cells(self, column: pl.Series) -> pl.Series:
        """Which cells of a text column are deleted ids."""
        values, kinds = column.drop_nulls().unique().to_list(), _kinds(column.name)
        gone = self._applied(lambda test: [v for v in values if _is_gone(v, kinds, test)])
        return column.is_in(gone).fill_null(False)

    def _applied[T](self, work: Callable[[Test], T]) -> T:
        """Run `work` once to learn what it asks, so that the graph can be asked all at once."""
        asked: dict[str, set[str]] = {kind: set() for kind in (*_EITHER, "handle")}

        def listen(text: str, kinds: Kinds) -> bool:
            for kind in kinds:
                asked[kind].add(text)
            return False

        untouched = work(listen)
        gone = {kind: self._deleted(kind, asked[kind]) for kind in _EITHER}
        gone["handle"] = {text for text in asked["handle"] if text.casefold() in self._handles}
        if not any(gone.values()):
            return untouched
        return work(lambda text, kinds: any(text in gone[kind] for kind in kinds))


def _kinds(name: str) -> Kinds:
    found = (kinds for words, kinds in _NAMES.items() if re.search(f"(^|_)({words})(_|$)", name))
    return next(found, ())


def _is_gone(text: str, kinds: Kinds, test: Test) -> bool:
    if text.startswith("at://") and test(text.split("/")[2], ("user",)):
        return True
    return bool(kinds or len(text) >= SHORTEST) and test(text, kinds or _EITHER)


def _spans(text: str, test: Test) -> list[tuple[int, int]]:
    patterns = [(_MARKED, (*_EITHER, "handle")), *((pattern, ()) for pattern in _BARE)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(
        found.span(1)
        for pattern, kinds in patterns
        for found in pattern.finditer(text)
        if _is_gone(found[1], kinds, test)
    ):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _cleaned(value: Any, key: str, test: Test) -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(item, name, test) for name, item in value.items()}
    if isinstance(value, list):
        # A bare id keeps its place, since another list or a table of weights may run beside it.
        return [_cleaned(item, key, test) for item in value if not _is_about(item, test)]
    if not isinstance(value, str):
        return value
    if value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            inner = json.loads(value)
            cleaned = _cleaned(inner, key, test)
            return value if cleaned == inner else json.dumps(cleaned)
    if _is_gone(value, _kinds(key), test):
        return MASK
    for start, end in reversed(_spans(value, test)):
        value = value[:start] + MASK + value[end:]
    return value


def _is_about(item: Any, test: Test) -> bool:
    return isinstance(item, dict) and any(
        isinstance(value, str) and (kinds := _kinds(key)) and _is_gone(value, kinds, test)
        for key, value in item.items()
    )
