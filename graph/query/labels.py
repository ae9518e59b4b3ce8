"""The tasks that the graph has labels for, and each task's labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound, Problem
from graph.ingest.fields import own_property
from graph.ingest.formats.labels import tidied
from graph.ingest.labels import (
    BOT_CLASSES,
    BOTS,
    CODINGS,
    TASKS,
    as_rows,
    property_names,
    task_name,
)

Entity = Literal["user", "tweet"]
ENTITIES: tuple[Entity, ...] = ("user", "tweet")
# A column with more values than this holds names or amounts, not classes.
MAX_CLASSES = 200
# A bot model needs this many of each class. Another needs so many in all, and of two classes.
MIN_BOT_LABELS = 5
MIN_LABELS, MIN_CLASS_LABELS = 10, 2
_ROWS = pl.Schema(dict.fromkeys(("id", "label", "split", "group"), pl.String()))


@dataclass(frozen=True)
class LabelTask:
    name: str
    entity: Entity
    # The labelled users or tweets of each class, the commonest first. A new class may have none.
    counts: dict[str, int]
    # The loaded column that gives the label wherever no labels table or coder does.
    column: str | None = None
    # Of `counts`, those in the test split, which no training learns from.
    tested: dict[str, int] = field(default_factory=dict)


def lacking(counts: dict[str, int], bots: bool) -> str | None:
    """A sentence on what a training still needs, given each class's labels; None if nothing."""
    if bots:
        short = {name: MIN_BOT_LABELS - counts.get(name, 0) for name in BOT_CLASSES}
        needs = [f"{count} more labelled {name}" for name, count in short.items() if count > 0]
    else:
        more = MIN_LABELS - sum(counts.values())
        needs = [f"{more} more label{'s' * (more > 1)}"] if more > 0 else []
        if sum(count >= MIN_CLASS_LABELS for count in counts.values()) < 2:
            needs.append(f"two classes with {MIN_CLASS_LABELS} labels each")
    return f"Training needs {' and '.join(needs)}." if needs else None


def tasks(db: Database) -> list[LabelTask]:
    """BOTS, and then by name each task that has labels or was started."""
    pairs = dict.fromkeys([(BOTS, "user"), *sorted(_named(db))])
    return [_task(db, name, entity, _column(db, name, entity)) for name, entity in pairs]


def classes(db: Database, entity: Entity) -> dict[str, list[str]]:
    """The classes, in alphabetical order, of each of the `tasks` that labels such nodes."""
    found = {BOTS: sorted(BOT_CLASSES)} if entity == "user" else {}
    for name in sorted({name for name, kind in _named(db) if kind == entity} - {BOTS}):
        found[name] = sorted(_task(db, name, entity, _column(db, name, entity)).counts)
    return found


def find(db: Database, text: str) -> LabelTask:
    """The task of this name, which may be that of a loaded column of the user's own."""
    name, named = task_name(text), [(BOTS, "user"), *_named(db)]
    columns = {entity: _column(db, name, entity) for entity in ENTITIES}
    entities = [entity for entity in ENTITIES if (name, entity) in named]
    entities = entities or [entity for entity in ENTITIES if columns[entity]]
    if not entities:
        known = ", ".join(dict.fromkeys(name for name, _ in named))
        raise NotFound(
            f"No labels and no loaded column are called {text[:60]!r}; the tasks are {known}."
        )
    if len(entities) > 1:
        raise Problem(
            f"Both accounts and posts have labels called {name}; unload one of the two files, "
            "and load it under another name."
        )
    task = _task(db, name, entities[0], columns[entities[0]])
    if len(task.counts) > MAX_CLASSES:
        raise Problem(
            f"{name} has {len(task.counts):,} different values, but a task can have at most "
            f"{MAX_CLASSES} classes."
        )
    return task


def read(db: Database, task: LabelTask) -> pl.DataFrame:
    """The `id`, `label`, `split` and `group` of each labelled user or tweet, in order of id."""
    names = [*property_names(task.name)]
    query = f"""
        {_labelled(task.name, task.entity, task.column)}
        RETURN collect([
            toString(n.id), label, toStringOrNull(n[$names[1]]), toStringOrNull(n[$names[2]])
        ])
    """
    rows = pl.DataFrame(db.value(query, names=names, column=task.column), _ROWS, orient="row")
    return rows.with_columns(spelled(task, rows["label"])).drop_nulls("label").sort("id")


def codings(db: Database, task: LabelTask) -> pl.DataFrame:
    """The `id`, `coder` and `label` of each label that a named coder gave."""
    query = f"""
        {_labelled(task.name, task.entity, None)} AND n.{CODINGS} IS NOT NULL
        RETURN collect(properties(n))
    """
    rows = [
        (node["id"], row["coder"], row["label"])
        for node in db.value(query, names=[*property_names(task.name)])
        for row in as_rows(node)
        if row["task"] == task.name and row.get("coder")
    ]
    frame = pl.DataFrame(rows, dict.fromkeys(("id", "coder", "label"), pl.String), orient="row")
    return frame.with_columns(spelled(task, frame["label"]))


def require_entities(db: Database, wanted: Iterable[tuple[str, str]]) -> None:
    """Refuse pairs of a task and "user" or "tweet" that would have one task label both."""
    if not (new := {pair for pair in wanted if pair[0] != BOTS}):
        return
    pairs = new | set(_named(db))
    for name, _ in new:
        if {(name, entity) for entity in ENTITIES} <= pairs:
            raise Problem(f"{name} cannot label both accounts and posts; use two tasks.")


def spelled(task: LabelTask, labels: pl.Series) -> pl.Series:
    """Labels as the task's classes spell them; null for what is none of them."""
    classes = pl.Series(list(task.counts), dtype=pl.String)
    folded = tidied(labels).str.to_lowercase()
    return folded.replace_strict(classes.str.to_lowercase(), classes, default=None)


def start(db: Database, name: str, entity: Entity, classes: list[str]) -> None:
    """Keep a task's classes, so that review offers them before any label has them."""
    query = "MERGE (t:LabelTask {name: $name}) SET t.entity = $entity, t.classes = $classes"
    db.write(query, name=name, entity=entity, classes=classes)


def _named(db: Database) -> list[tuple[str, Entity]]:
    """Each task but BOTS with the kind of node that it labels."""
    labelled = (
        f"""
        MATCH (n:{entity.title()}) WHERE n.{TASKS} IS NOT NULL UNWIND n.{TASKS} AS name
        RETURN DISTINCT name, '{entity}' AS entity
        """
        for entity in ENTITIES
    )
    started = "MATCH (t:LabelTask) RETURN t.name AS name, t.entity AS entity"
    return [(name, entity) for name, entity in db.values(" UNION ".join([*labelled, started]))]


def _column(db: Database, name: str, entity: Entity) -> str | None:
    """The property of the loaded column `name`, if such nodes have one."""
    # Neo4j knows every property's name, which spares most tasks the search through all nodes.
    query = f"""
        CALL db.propertyKeys() YIELD propertyKey AS key WITH key WHERE key = $column
        CALL (key) {{ MATCH (n:{entity.title()}) WHERE key IN n.own_columns RETURN n LIMIT 1 }}
        RETURN head(collect(key))
    """
    return None if name == BOTS else db.value(query, column=own_property(name))


def _labelled(name: str, entity: Entity, column: str | None) -> str:
    """Cypher for each labelled node `n` with its `label`. It takes `$names` and `$column`."""
    if column:
        test, label = "true", "coalesce(n[$names[0]], n[$column])"
    else:
        test, label = f"n.{'label' if name == BOTS else TASKS} IS NOT NULL", "n[$names[0]]"
    return f"""
        MATCH (n:{entity.title()}) WHERE {test}
        WITH n, toStringOrNull({label}) AS label WHERE label IS NOT NULL
    """


def _task(db: Database, name: str, entity: Entity, column: str | None) -> LabelTask:
    query = f"""
        {_labelled(name, entity, column)}
        RETURN label, count(*) AS count, count(CASE n[$names[1]] WHEN 'test' THEN 1 END) AS tested
        UNION ALL MATCH (t:LabelTask {{name: $name}}) UNWIND t.classes AS label
        RETURN label, 0 AS count, 0 AS tested
    """
    rows = db.values(query, name=name, names=[*property_names(name)], column=column)
    sizes = pl.DataFrame(rows, {"label": str, "count": int, "tested": int}, orient="row")
    sizes = sizes.with_columns(tidied(sizes["label"])).drop_nulls()
    # Two files may write one class in different letter cases. The commonest spelling stands.
    sizes = (
        sizes.sort("count", "label", descending=[True, False])
        .group_by(pl.col("label").str.to_lowercase().alias("folded"))
        .agg(pl.col("label").first(), pl.col("count", "tested").sum())
        .sort("count", "label", descending=[True, False])
    )
    key = "folded" if name == BOTS else "label"
    counts, tested = (dict(sizes.select(key, size).rows()) for size in ("count", "tested"))
    if name == BOTS:
        counts = {label: counts.get(label, 0) for label in BOT_CLASSES}
    return LabelTask(name, entity, counts, column, {c: n for c, n in tested.items() if n})
