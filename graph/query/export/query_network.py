"""An analyst's query as a network. Only the internal ids of what it returns are kept in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from neo4j.graph import Node, Path, Relationship

from graph.core.errors import Problem
from graph.core.schema import KEYS, millis
from graph.ingest.batch import TIME, ColumnSet
from graph.query.export.columns import properties
from graph.query.export.privacy import TIMES
from graph.query.export.query_table import Query, label_of
from graph.query.export.user_network import labelled

ROWS = 10_000
_ENDS = ("source", "target")
_KEY = "toString(coalesce({0}.id, {0}.tag, {0}.url, {0}.handle, id({0})))"
# The driver would spend most of an export on making its own objects of these.
_PROPERTIES = ", ".join([".*", *(f"{name}: {millis(f'n.{name}')}" for name in TIMES)])
_RELATIONSHIPS = f"""
    MATCH (a)-[n]->(b) WHERE id(n) IN $ids
    RETURN collect([[id(a), labels(a), {_KEY.format("a")}], [id(b), labels(b), {_KEY.format("b")}],
        n {{{_PROPERTIES}, relationship: type(n)}}])
"""
_NODES = f"""
    UNWIND $ids AS id MATCH (n) WHERE id(n) = id
    RETURN collect([[id(n), labels(n), {_KEY.format("n")}], n {{{_PROPERTIES}}}])
"""
_USERS = "UNWIND $ids AS id OPTIONAL MATCH (u:User {id: id}) RETURN collect([id, id(u)])"


class QueryNetwork:
    """A query's result as frames of edges and nodes. Read `edges` first, which gathers the nodes.

    Each row is an edge if there are columns `source` and `target`. Otherwise the network is every
    node and relationship in the result.
    """

    def __init__(self, query: Query) -> None:
        self.query, self.privacy = query, query.privacy
        self._nodes = ColumnSet(pl.Int64)
        self._texts = ColumnSet(pl.String)

    def edges(self) -> Iterator[pl.DataFrame]:
        relationships = ColumnSet(pl.Int64)
        with self.query.stream() as (names, chunks):
            by_row = set(_ENDS) <= set(names)
            if by_row:
                self.query.check_names(names)
            for chunk in chunks:
                if by_row:
                    yield self._row_edges(names, chunk)
                    continue
                entities = list(_entities(chunk))
                self._nodes.add([_internal_id(e) for e in entities if isinstance(e, Node)])
                relationships.add([_internal_id(e) for e in entities if not isinstance(e, Node)])
            for rows in self._fetched(_RELATIONSHIPS, relationships):
                sources, targets, values = zip(*rows, strict=True)
                self._nodes.add([end[0] for end in sources + targets])
                ends = pl.DataFrame({"source": self._ids(sources), "target": self._ids(targets)})
                yield ends.with_columns(*self._attributes(values))
        if not (len(self._nodes.distinct()) or len(self._texts.distinct())):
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
        self._texts.add(texts.drop_nulls())
        nodes = [_identity(v) if isinstance(v, Node) else (None, (), None) for v in values]
        self._nodes.add([node[0] for node in nodes if node[0] is not None])
        return self.query.made_safe(texts).fill_null(self._ids(nodes))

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
        columns = properties(values)
        times = (columns[n].cast(TIME) for n in TIMES if n in columns and columns[n].count())
        return self.privacy.frame(columns.with_columns(times))

    def _fetched(self, query: str, ids: ColumnSet) -> Iterator[list[Any]]:
        for part in ids.distinct().sort().to_frame().iter_slices(ROWS):
            if rows := self.query.db.value(query, ids=part.to_series().to_list()):
                yield rows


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
    """The node's internal id, labels and key, as `_NODES` would return them."""
    key = next((node[key] for key in KEYS.values() if key in node), _internal_id(node))
    return _internal_id(node), node.labels, str(key)
