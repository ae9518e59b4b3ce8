"""Flatten what tools nest: JSON objects, cells that hold one, and lists spread over columns."""

import ast
import json
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import polars as pl

from graph.ingest.formats.posts.names import KNOWN, squashed
from graph.ingest.formats.rows import as_text

_MAX_DEPTH = 3
_MAX_PRINTED = 100_000
# Python prints a time as the call that makes it, here in UTC.
_PRINTED_TIME = re.compile(r"datetime\.datetime\(([\d, ]+\d)(?:, tzinfo=[\w.]+(?:\(\))?)?\)")
# R on Windows prints what is not in its code page, and an emoji as the bytes of its surrogates.
_PRINTED_BY_R = re.compile(r"((?:<ed>(?:<(?:U\+00)?[89abAB]\w>){2}){2})|<U\+([0-9A-F]{4,8})>")
_ITEM = re.compile(r"[/.]\d+(?=[/.]|$)")


def flattened(record: dict[str, Any], path: str = "") -> dict[str, Any]:
    """The object's values by their dotted path, with lists as JSON.

    Of the objects inside it, only the values whose names are known are kept.
    """
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = f"{path}{key}"
        if value is None or name.startswith("_"):
            continue
        if isinstance(value, dict):
            if name.count(".") < _MAX_DEPTH and _leads_to_a_field(name):
                flat |= flattened(value, f"{name}.")
        elif isinstance(value, list):
            if value and squashed(name) in KNOWN:
                flat[name] = json.dumps(value, ensure_ascii=False, default=str)
        elif not path or squashed(name) in KNOWN:
            flat[name] = normalize("NFC", value) if isinstance(value, str) else value
    return flat


def unnested(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each field in cells that hold objects, and join each list's columns."""
    lists: dict[str, list[str]] = {}
    for column in rows.select(pl.col(pl.String)):
        name, first = column.name, column.first(ignore_nulls=True)
        if _ITEM.search(name):
            lists.setdefault(_ITEM.sub("", name), []).append(name)
        elif str(first).startswith(("{'", '{"')) and _leads_to_a_field(name):
            cells = column.drop_nulls().unique()
            fields = as_text(
                [{name: cell} | flattened(_parsed(cell), f"{name}.") for cell in cells]
            )
            fields = fields.select(pl.exclude(set(rows.columns) - {name})).with_columns(cells)
            rows = rows.join(fields, on=name, how="left", maintain_order="left")
            rows = rows.with_columns(pl.when(~pl.col(name).str.starts_with("{")).then(name))
    return rows.with_columns(
        pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None).alias(name)
        for name, parts in lists.items()
    )


def unprinted(texts: pl.Series) -> pl.Series:
    """Decode texts as Python prints their bytes, b'caf\\xc3\\xa9', or as R does, caf<U+00E9>."""
    decoded = {
        cell: _PRINTED_BY_R.sub(_character, cell)
        for cell in texts.filter(texts.str.contains_any(["<U+", "<ed>"]))
    }
    for cell in texts.filter(texts.str.starts_with("b'") | texts.str.starts_with('b"')):
        with (
            suppress(ValueError, SyntaxError, AttributeError),
            warnings.catch_warnings(action="ignore"),
        ):
            decoded[cell] = _literal(cell).decode(errors="replace")
    return texts.replace(decoded) if decoded else texts


def _character(printed: re.Match[str]) -> str:
    try:
        if not printed[1]:
            return bytes.fromhex(printed[2].zfill(8)).decode("utf-32-be")
        data = bytes.fromhex(re.sub(r"U\+00|[<>]", "", printed[1]))
        halves = data.decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        return printed[0]


@lru_cache(maxsize=4096)
def _leads_to_a_field(path: str) -> bool:
    start = squashed(path)
    return bool(start) and any(name.startswith(start) and name != start for name in KNOWN)


def _parsed(cell: str) -> dict[str, Any]:
    """An object written as JSON or printed by Python; empty if it is neither."""
    for parse in (json.loads, _literal):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if isinstance(value := parse(cell), dict):
                return value
    return {}


def _literal(cell: str) -> Any:
    def iso(call: re.Match[str]) -> str:
        parts = [*map(int, call[1].split(",")), 0, 0, 0]
        return "'{}-{:02}-{:02}T{:02}:{:02}:{:02}Z'".format(*parts)

    return ast.literal_eval(_PRINTED_TIME.sub(iso, cell[:_MAX_PRINTED]))
