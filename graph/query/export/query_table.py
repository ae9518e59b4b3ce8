"""An analyst's query as a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import polars as pl
from neo4j import Record
from neo4j.graph import Node, Relationship

from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.schema import SOCIAL_LABELS
from graph.query.export.columns import column, properties, types_of
from graph.query.export.privacy import Privacy, is_trait
from graph.query.guard.lexer import tokenize
from graph.query.guard.limits import Limits
from graph.query.guard.stream import stream_query

_NOT_AN_ID = """
    UNWIND $values AS value WITH value
    WHERE NOT EXISTS { (:User {id: value}) } AND NOT EXISTS { (:Tweet {id: value}) }
        AND NOT ($names AND (EXISTS { (:Hashtag {tag: value}) } OR EXISTS { (:Link {url: value}) }))
    RETURN value LIMIT 1
"""


@dataclass(frozen=True)
class Query:
    db: Database
    cypher: str
    parameters: Mapping[str, Any]
    limits: Limits
    privacy: Privacy

    def stream(self) -> AbstractContextManager[tuple[list[str], Iterator[list[Record]]]]:
        return stream_query(self.db, self.cypher, self.parameters, self.limits)

    def rows(self) -> Iterator[pl.DataFrame]:
        with self.stream() as (names, chunks):
            self.check_names(names)
            empty = True
            for chunk in chunks:
                empty = False
                yield self.table(dict(zip(names, zip(*chunk, strict=True), strict=True)))
            if empty:
                yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def check_names(self, names: Sequence[str]) -> None:
        """Refuse a private export's column without an alias, since its name may quote an id."""
        if not names:
            raise Problem("The query returns no columns; end it with RETURN.")
        for name in names if self.privacy else ():
            if not re.fullmatch(r"[^\W\d]\w*(\.\w+)?", name):
                raise Problem(f"With {self.privacy.option}, name the column {name[:60]!r} with AS.")

    def table(self, columns: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
        """One chunk as a frame. A column of nodes or relationships gives one for each property."""
        typed: dict[str, pl.Series] = {}
        for name, values in columns.items():
            types = types_of(values)
            if types and all(issubclass(kind, Node | Relationship) for kind in types):
                parts = self.privacy.frame(properties(list(map(self._described, values))))
                typed |= {f"{name}.{part.name}": part for part in parts}
            else:
                typed[name] = self.made_safe(column(name, values))
        return pl.DataFrame(typed)

    def made_safe(self, values: pl.Series) -> pl.Series:
        """A computed column as `privacy` may show it. Raises if it could hold a name or an id."""
        hashes = self.privacy.pseudonymize
        if not self.privacy or values.dtype == pl.Null:
            return values
        if values.dtype == pl.Boolean and not hashes:  # A flag may be true of one account alone.
            return values
        if values.dtype == pl.Int64 and values.name in count_columns(self.cypher):
            return values
        if values.dtype == pl.String:
            distinct = values.drop_nulls().unique().to_list()
            if not self.db.read(_NOT_AN_ID, values=distinct, names=hashes):
                return self.privacy.ids(values)
        raise Problem(
            f"The column {values.name[:60]!r} cannot be made safe for {self.privacy.option}; "
            "return only whole nodes and relationships, user and tweet ids, and count(…) AS NAME."
        )

    def node(self, label: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """A node's properties, under names that tell `Privacy` what they are."""
        if self.privacy and label not in SOCIAL_LABELS:
            raise Problem(
                f"A {label} node cannot be made safe for {self.privacy.option}; "
                f"return only nodes of {', '.join(SOCIAL_LABELS)}."
            )
        if self.privacy and label == "Link":
            return {"link": values.get("url")}
        return {k: v for k, v in values.items() if not (self.privacy and is_trait(k, label))}

    def _described(self, entity: Node | Relationship | None) -> dict[str, Any]:
        if isinstance(entity, Node):
            return self.node(label_of(entity.labels), entity)
        return {} if entity is None else {**entity, "relationship": entity.type}


def label_of(labels: Sequence[str] | frozenset[str]) -> str:
    return min(labels, key=lambda label: (label not in SOCIAL_LABELS, label), default="Node")


def count_columns(cypher: str) -> set[str]:
    """The columns that the query's one last RETURN makes with nothing but `count(…) AS NAME`."""
    depth, outline = 0, []
    for token in tokenize(cypher):
        depth -= token.code in (")", "]", "}")
        if not depth:
            outline.append(token)
        depth += token.code in ("(", "[", "{")
    codes = [token.code for token in outline]
    # Another branch may give the column, and a WHEN outside CASE makes branches.
    if {"UNION", "NEXT"} & {*codes} or "WHEN" in takewhile("CASE".__ne__, codes):
        return set()
    last = max((place for place, code in enumerate(codes) if code == "RETURN"), default=len(codes))
    return {
        outline[place + 5].text
        for place in range(last, len(codes) - 5)
        if codes[place] in ("RETURN", "DISTINCT", ",")
        and codes[place + 1 : place + 5] in (["COUNT", "(", ")", "AS"], ["COUNT", "{", "}", "AS"])
    }
