"""Neo4j's values as typed columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from neo4j.time import DateTime

from graph.core.clock import to_millis
from graph.ingest.batch import TIME
from graph.query.guard.json_values import as_text, to_json

_PLAIN: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.Null,
    frozenset({str}): pl.String,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
}
_BOOKKEEPING = {"handle", "history", "field_times", "record_times", "details", "own_columns"}


def types_of(values: Sequence[Any]) -> frozenset[type]:
    return frozenset(map(type, values)) - {type(None)}


def column(name: str, values: Sequence[Any]) -> pl.Series:
    """Text, numbers, flags or times where all values are of one sort. Others become JSON text."""
    types = types_of(values)
    if types in _PLAIN:
        return pl.Series(name, values, _PLAIN[types], strict=False)
    if types == {DateTime} and all(value is None or value.tzinfo for value in values):
        millis = [None if value is None else to_millis(value.to_native()) for value in values]
        return pl.Series(name, millis, pl.Int64).cast(TIME)
    texts = [None if value is None else as_text(to_json(value)) for value in values]
    return pl.Series(name, texts, pl.String)


def properties(rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """A column for each property that any of `rows` has, with `id` first."""
    names = sorted(
        {name for row in rows for name in row} - _BOOKKEEPING, key=lambda n: (n != "id", n)
    )
    return pl.DataFrame([column(name, [row.get(name) for row in rows]) for name in names])
