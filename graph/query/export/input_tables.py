"""The input tables, with the further columns that `load` needs to rebuild the graph."""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.core.lookups import by_ids
from graph.core.schema import ACTION_EDGES, millis
from graph.ingest import labels
from graph.ingest.batch import FEATURE_PREFIX, SCHEMAS, TIME
from graph.ingest.formats.readers.exported import OWN_TYPES, marked
from graph.query.export.anonymity import anonymous
from graph.query.export.privacy import Privacy, is_trait
from graph.query.export.sliced import ids_in, rows_in
from graph.snapshot.part import Part

# Internal ids in one request, and requests under way at once.
STEP = 20_000
THREADS = 3
TEXTS, NUMBERS = pl.List(pl.String), pl.List(pl.Int64)

# Values may have been edited over Bolt.
_CASTS: list[tuple[Any, str]] = [
    (pl.String, "toStringOrNull({})"),
    (pl.Int64, "toIntegerOrNull({})"),
    (pl.Float64, "toFloatOrNull({})"),
    (pl.Boolean, "toBooleanOrNull({})"),
    (TIME, millis("{0}")),
    (TEXTS, "toStringList([] + {})"),
    (NUMBERS, "toIntegerList([] + {})"),
]


@dataclass(frozen=True)
class Table:
    """A row for each `n` of `pattern` that passes `test`. A column is a property or `derived`."""

    pattern: str
    test: str
    columns: dict[str, Any]
    derived: dict[str, str] = field(default_factory=dict)


def _columns(table: str, *first: str, **more: Any) -> dict[str, Any]:
    schema = dict(SCHEMAS[table])
    schema.pop("record", None)
    return {name: schema[name] for name in first} | schema | more


def _linked(edge: str, value: str) -> str:
    return f"COLLECT {{ MATCH (n){edge}(x) RETURN x.{value} ORDER BY x.{value} }}"


_LABELS = {"users": "User", "tweets": "Tweet"}
_OBSERVATIONS = {"field_times": pl.String, "history": NUMBERS}
_RECORDS = {"records": TEXTS, "record_times": NUMBERS}
_TYPE_OF_KEY = "split(valueType(n[key]), ' ')[0]"
_ACTIONS = " ".join(f"WHEN '{edge}' THEN '{action}'" for action, edge in ACTION_EDGES.items())

TABLES = {
    "users": Table(
        "(n)",
        "n:User",
        _columns("users", "id", "screen_name", "name", "description", "created_at")
        | {"bot_score": pl.Float64, "pagerank": pl.Float64, "community": pl.Int64}
        | {"handles": TEXTS, **_OBSERVATIONS},
        {"handles": _linked("-[:HAD_HANDLE]->", "handle")},
    ),
    "tweets": Table(
        "(n)",
        "n:Tweet",
        _columns("tweets", "id", "author_id", "created_at", "text", "lang")
        | dict.fromkeys(("hashtags", "links", "domains", "mentions", "handles"), TEXTS)
        | _OBSERVATIONS,
        {
            "author_id": "head([(x)-[:POSTED]->(n) | x.id])",
            "reply_to_id": "head([(n)-[:REPLY_TO]->(x) | x.id])",
            "quote_of_id": "head([(n)-[:QUOTE_OF]->(x) | x.id])",
            "hashtags": _linked("-[:TAGGED]->", "tag"),
            "links": _linked("-[:LINKS_TO]->", "url"),
            "domains": "COLLECT { MATCH (n)-[:LINKS_TO]->(x) RETURN x.domain ORDER BY x.url }",
            "mentions": _linked("-[:MENTIONS]->", "id"),
            "handles": _linked("-[:NAMES]->", "handle"),
        },
    ),
    "follows": Table(
        "(a)-[n]->(b)",
        "n:FOLLOWS",
        _columns("follows", **_RECORDS),
        {"follower_id": "a.id", "followed_id": "b.id"},
    ),
    "engagements": Table(
        "(a)-[n]->(b)",
        f"n:{'|'.join(ACTION_EDGES.values())}",
        _columns("engagements", **_RECORDS),
        {"user_id": "a.id", "tweet_id": "b.id", "action": f"CASE type(n) {_ACTIONS} END"},
    ),
    "labels": Table("(n)", f"n:User|Tweet AND {labels.IS_LABELLED}", _columns("labels")),
    "ties": Table(
        "(a)-[n]->(b)", "n:TIED", _columns("ties"), {"source_id": "a.id", "target_id": "b.id"}
    ),
}


def table_frames(
    db: Database, name: str, privacy: Privacy, part: Part | None = None
) -> Iterator[pl.DataFrame]:
    """The rows of one of TABLES, or those in a `part`, as `privacy` lets them be shown."""
    frames: Iterable[pl.DataFrame]
    if privacy.pseudonymize and name in _LABELS:
        rows = _coarsened(db, name, privacy)
        if part:  # It may hold only some of a cohort.
            ids = privacy.ids(ids_in(part, _LABELS[name]))
            rows = _anonymous(rows.filter(pl.col("id").is_in(ids.implode())), name)
        frames = rows.iter_slices(STEP) if rows.height else [rows]
    else:
        frames = _fetched(db, name, privacy, part)
    if part:  # Those that were written back may be of any other slice.
        frames = (frame.drop("pagerank", "community", strict=False) for frame in frames)
    return (frame if privacy.ids_only else marked(frame) for frame in frames)


def coarse_profiles(db: Database, privacy: Privacy, pseudonyms: pl.Series) -> pl.DataFrame:
    """The traits that the pseudonymized users table shows for these users, in their order.

    Other exports start from these, or joining two would narrow a cohort down.
    """
    users = _coarsened(db, "users", privacy)
    users = pseudonyms.to_frame("id").join(users, "id", "left", maintain_order="left")
    return users.select(name for name in users.columns if is_trait(name, "User"))


def _coarsened(db: Database, name: str, privacy: Privacy) -> pl.DataFrame:
    return _anonymous(pl.concat(_fetched(db, name, privacy)).sort("id"), name)


def _anonymous(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    traits = rows.select(column for column in rows.columns if is_trait(column, _LABELS[name]))
    return rows.with_columns(*anonymous(traits))


def _fetched(
    db: Database, name: str, privacy: Privacy, part: Part | None = None
) -> Iterator[pl.DataFrame]:
    table = TABLES[name]
    features = _features(db) if name == "users" else []
    # The user's own columns could hold anything, so no private export has them.
    own = _own_columns(db, _LABELS[name]) if name in _LABELS and not privacy else {}
    columns = table.columns | own | ({"own_columns": TEXTS} if own else {})
    derived = table.derived | {column: f"n[$own[{i}]]" for i, column in enumerate(own)}
    derived["own_columns"] = f"[key IN n.own_columns | key + ':' + {_TYPE_OF_KEY}]"
    schema = columns | dict.fromkeys(features, pl.Float64)
    cells = ", ".join(
        next(cast for kind, cast in _CASTS if dtype == kind).format(
            derived.get(column, f"n.{column}")
        )
        for column, dtype in columns.items()
    )
    if name == "labels":
        cells = "n:User, properties(n)"
    # Records are what costs, so each request returns one. SKIP 0 keeps the search by id first.
    query = f"""
        {by_ids(table.pattern, "n")}
        WITH * SKIP 0 WHERE {table.test}
        RETURN collect([{cells}] + [key IN $features | toFloatOrNull(n[key])])
    """

    def fetch(first: int) -> pl.DataFrame:
        rows = db.value(query, first=first, last=first + STEP - 1, features=features, own=list(own))
        rows = _label_rows(rows) if name == "labels" else rows
        values = zip(*rows, strict=True) if rows else [()] * len(schema)
        frame = pl.DataFrame(list(map(_series, schema, schema.values(), values, strict=True)))
        frame = rows_in(part, name, frame) if part else frame
        if privacy and name == "users":
            frame = frame.drop("handles")  # They would tell who was renamed, and how often.
        shown = privacy.frame(frame, traits=True)
        # Neo4j's order follows the real ids, which pseudonyms must not give away.
        keys = list(labels.ID_COLUMNS.values()) if name == "labels" else shown.columns[:2]
        return shown.sort(keys, maintain_order=True)

    last = db.value(f"MATCH {table.pattern} RETURN coalesce(max(id(n)), 0)")
    firsts = range(0, last + 1, STEP)
    with ThreadPoolExecutor(THREADS) as pool:
        for place in range(0, len(firsts), THREADS):
            yield from pool.map(fetch, firsts[place : place + THREADS])


def _label_rows(nodes: list[list[Any]]) -> list[list[Any]]:
    """A row for each coder's label, from whether each node is a user and its properties."""
    rows = (
        row | {"user_id" if is_user else "tweet_id": str(node["id"])}
        for is_user, node in nodes
        for row in labels.as_rows(node)
    )
    return [[row.get(column) for column in SCHEMAS["labels"]] for row in rows]


def _series(name: str, dtype: Any, values: Sequence[Any]) -> pl.Series:
    if dtype == pl.List:  # Polars reads lists far sooner from JSON than from Python's.
        lists = [json.dumps(value) if value else None for value in values]
        return pl.Series(name, lists, pl.String).str.json_decode(dtype)
    return pl.Series(name, values, pl.Int64 if dtype == TIME else dtype).cast(dtype)


def _own_columns(db: Database, label: str) -> dict[str, Any]:
    """The type of each of the user's own columns; text where its values are of several."""
    query = f"""
        MATCH (n:{label}) UNWIND n.own_columns AS key WITH n, key WHERE n[key] IS NOT NULL
        RETURN key, collect(DISTINCT {_TYPE_OF_KEY}) AS types ORDER BY key
    """
    return {
        key: OWN_TYPES.get(types[0], pl.String) if len(types) == 1 else pl.String
        for key, types in db.values(query)
    }


def _features(db: Database) -> list[str]:
    query = """
        CALL db.propertyKeys() YIELD propertyKey AS key
        WHERE key STARTS WITH $prefix AND EXISTS { (u:User) WHERE u[key] IS NOT NULL }
        RETURN key ORDER BY key
    """
    return [row["key"] for row in db.read(query, prefix=FEATURE_PREFIX)]
