"""An analyst's query as a network. Only the internal ids of what it returns are kept in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from neo4j.graph import Node, Path, Relationship

from graph.core.errors import Problem
from graph.core.schema import KEYS, millis
from graph.ingest.batch import TIME
from graph.query.export.networks import labelled
from graph.query.export.privacy import TIMES
from graph.query.export.query_table import Query, label_of
from graph.query.export.values import properties
from graph.query.guard.stream import stream_query

ROWS = 10_000
_ENDS = ("source", "target")
_KEY = "toString(coalesce({0}.id, {0}.tag, {0}.url, {0}.handle, id({0})))"
# The driver would spend most of an export on making its own objects of these.
_PROPERTIES = ", ".join([".*", *(f"{name}: {millis(f'n.{name}')}" for name in TIMES)])
_RELATIONSHIPS = f"""
    UNWIND $ids AS id MATCH (a)-[n]->(b) WHERE id(n) = id
    RETURN collect([[id(a), labels(a), {_KEY.format("a")}], [id(b), labels(b), {_KEY.format("b")}],
        n {{{_PROPERTIES}, relationship: type(n)}}])
"""
_NODES = f"""
    UNWIND $ids AS id MATCH (n) WHERE id(n) = id
    RETURN collect([[id(n), labels(n), {_KEY.format("n")}], n {{{_PROPERTIES}}}])
"""
_USERS = "UNWIND $ids AS id OPTIONAL MATCH (u:User {id: id}) RETURN collect([id, id(u)])"


class QueryNetwork:
    """Each row is an edge if there are columns `source` and `target`. Otherwise the network is
    every node and relationship in the result. `edges` must be read first: it finds the nodes.
    """

    def __init__(self, query: Query) -> None:
        self.query, self.privacy = query, query.privacy
        self._nodes = _Distinct(pl.Int64)
        self._texts = _Distinct(pl.String)

    def edges(self) -> Iterator[pl.DataFrame]:
        asked, relationships = self.query, _Distinct(pl.Int64)
        with stream_query(asked.db, asked.cypher, asked.parameters, asked.limits) as (
            names,
            chunks,
        ):
            by_row = set(_ENDS) <= set(names)
            if by_row:
                asked.check_names(names)
            for chunk in chunks:
                if by_row:
                    yield self._row_edges(names, chunk)
                    continue
                found: dict[bool, list[int]] = {True: [], False: []}
                for entity in _entities(chunk):
                    found[isinstance(entity, Node)].append(_internal_id(entity))
                self._nodes.add(found[True])
                relationships.add(found[False])
            for rows in self._fetched(_RELATIONSHIPS, relationships):
                sources, targets, values = zip(*rows, strict=True)
                self._nodes.add([end[0] for end in sources + targets])
                ends = pl.DataFrame({"source": self._ids(sources), "target": self._ids(targets)})
                yield ends.with_columns(*self._attributes(values))
        if not (len(self._nodes.sorted()) or len(self._texts.sorted())):
            raise Problem(
                "The query gives no network; return nodes, relationships or paths, or the columns "
                "source and target."
            )

    def nodes(self) -> Iterator[pl.DataFrame]:
        for rows in self._fetched(_USERS, self._texts):
            self._nodes.add([node for _, node in rows if node is not None])
            others = pl.Series([text for text, node in rows if node is None], dtype=pl.String)
            yield labelled(self.privacy.ids(others), pl.DataFrame())
        for rows in self._fetched(_NODES, self._nodes):
            labels = [label_of(node[1]) for node, _ in rows]
            values = [
                self.query.node(label, row[1]) | {"kind": label}
                for label, row in zip(labels, rows, strict=True)
            ]
            ids = self._ids([node for node, _ in rows])
            yield labelled(ids, self._attributes(values)).sort("id")

    def _row_edges(self, names: Sequence[str], chunk: Sequence[Sequence[Any]]) -> pl.DataFrame:
        columns = dict(zip(names, zip(*chunk, strict=True), strict=True))
        ends = pl.DataFrame({end: self._end(end, columns.pop(end)) for end in _ENDS})
        others = self.query.table(columns)
        if "weight" in others and not (
            others["weight"].dtype.is_numeric() or others["weight"].dtype == pl.Null
        ):
            raise Problem("The column weight must hold numbers; convert it or name it otherwise.")
        return ends.with_columns(*others).drop_nulls(_ENDS)

    def _end(self, name: str, values: Sequence[Any]) -> pl.Series:
        """The node ids for a column of nodes or texts. A user's id stands for the user."""
        if not all(isinstance(value, Node | str | None) for value in values):
            raise Problem(f"The column {name} must hold nodes or text; convert it with toString().")
        texts = pl.Series(name, [v if isinstance(v, str) else None for v in values], pl.String)
        self._texts.add(texts.drop_nulls().to_list())
        nodes = [_identity(v) if isinstance(v, Node) else (None, (), None) for v in values]
        self._nodes.add([node[0] for node in nodes if node[0] is not None])
        return self.query.cleared(texts).fill_null(self._ids(nodes))

    def _ids(self, nodes: Sequence[Sequence[Any]]) -> pl.Series:
        """A user's id, and for any other node its label and key, as in `hashtag:rain`."""
        labels = pl.Series([label_of(labels).lower() for _, labels, _ in nodes], dtype=pl.String)
        keys = pl.Series([key for _, _, key in nodes], dtype=pl.String)
        is_id = labels.is_in(["user", "tweet"])
        keys = self.privacy.ids(keys.set(~is_id, None)).fill_null(
            self.privacy.names(keys.set(is_id, None))
        )
        return keys.zip_with(labels == "user", labels + ":" + keys)

    def _attributes(self, values: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        found = properties(values)
        times = (found[n].cast(TIME) for n in TIMES if n in found and found[n].count())
        return self.privacy.frame(found.with_columns(times))

    def _fetched(self, query: str, ids: _Distinct) -> Iterator[list[Any]]:
        for part in ids.sorted().to_frame().iter_slices(ROWS):
            with self.query.db.session() as session:
                rows = session.run(query, ids=part.to_series().to_list()).value()[0]
            if rows:
                yield rows


class _Distinct:
    """A set in a Polars column, which takes a tenth of the memory of Python's."""

    def __init__(self, dtype: type[pl.DataType]) -> None:
        self._values, self._distinct = pl.Series(dtype=dtype), ROWS

    def add(self, values: list[Any]) -> None:
        self._values.append(pl.Series(values, dtype=self._values.dtype))
        if len(self._values) > 2 * self._distinct:
            self._values = self._values.unique()
            self._distinct = max(ROWS, len(self._values))

    def sorted(self) -> pl.Series:
        return self._values.unique().sort()


def _entities(value: Any) -> Iterator[Node | Relationship]:
    if isinstance(value, Node | Relationship):
        yield value
    elif isinstance(value, Path):
        yield from value.nodes
        yield from value.relationships
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _entities(item)


def _internal_id(entity: Node | Relationship) -> int:
    return int(entity.element_id.rpartition(":")[2])


def _identity(node: Node) -> tuple[int, frozenset[str], str]:
    """As `_KEY` has it."""
    key = next((node[key] for key in KEYS.values() if key in node), _internal_id(node))
    return _internal_id(node), node.labels, str(key)
