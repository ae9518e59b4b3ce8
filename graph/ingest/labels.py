"""How the labels of one user or tweet merge, for the writer and the offline importer.

Each coder has at most one label in a task, and the one that was written last is the task's label.
A node has that label, the split and the group as properties. `codings` lists every coder's label as
JSON, in order of writing. It leaves out a task whose only label has neither coder nor time, so a
plain table of bot labels gives just `label`, `split` and `group`. Times are epoch milliseconds.
"""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from unicodedata import normalize

BOTS = "bots"
BOT_CLASSES = ("bot", "human")
# The built-in tasks that take no labels.
TAKEN_NAMES = ("engagement", "popularity")
PREFIX = "label_"
# As a row's label, it takes that coder's label off.
REMOVED = ""
CODINGS = "codings"
# The node's tasks other than BOTS. Its index finds the labelled among millions.
TASKS = "labelled_for"
# The column of a labels table that names each kind of node.
ID_COLUMNS = {"User": "user_id", "Tweet": "tweet_id"}
# Cypher: whether the node `n` has anything that a labels table gives.
IS_LABELLED = f"coalesce(n.label, n.split, n.group, n.{TASKS}) IS NOT NULL"

Properties = dict[str, Any]


class PropertyNames(NamedTuple):
    label: str
    split: str
    group: str


class Coding(NamedTuple):
    """One coder's label."""

    label: str
    coder: str | None = None
    labelled_at: int | None = None


def task_name(text: str) -> str:
    """A task's name as it is stored: `Party ID` is `party_id`."""
    name = re.sub("[^a-z0-9\u00c0-\U0010ffff]+", "_", normalize("NFKC", text).lower()).strip("_")
    return BOTS if name == "bot" else name


def property_names(task: str) -> PropertyNames:
    if task == BOTS:
        return PropertyNames("label", "split", "group")
    return PropertyNames(PREFIX + task, f"split_of_{task}", f"group_of_{task}")


def merge(stored: Properties, rows: Iterable[Properties]) -> Properties:
    """A node's label properties after these rows of a labels table. None means absent."""
    codings: dict[str, dict[str | None, Coding]] = {}
    merged: Properties = {}
    for row in (*as_rows(stored), *rows):
        task = row.get("task") or BOTS
        names, by_coder = property_names(task), codings.setdefault(task, {})
        coding = Coding(*(row.get(column) for column in Coding._fields))  # type: ignore[arg-type]
        if coding.label is not None:
            by_coder.pop(coding.coder, None)
        if coding.label:
            by_coder[coding.coder] = coding
        merged[names.label] = next((last.label for last in reversed(by_coder.values())), None)
        merged[names.split] = row.get("split") or merged.get(names.split)
        merged[names.group] = row.get("group") or merged.get(names.group)

    signed = {
        task: list(by_coder.values())
        for task, by_coder in codings.items()
        if any(coding != Coding(coding.label) for coding in by_coder.values())
    }
    tasks = (t for t in codings.keys() - {BOTS} if any(map(merged.get, property_names(t))))
    return merged | {
        CODINGS: json.dumps(signed, sort_keys=True) if signed else None,
        TASKS: sorted(tasks) or None,
    }


def as_rows(stored: Properties) -> list[Properties]:
    """The rows of a labels table, less its id, that give a stored node's labels again."""
    codings, rows = json.loads(stored.get(CODINGS) or "{}"), list[Properties]()
    for task in (BOTS, *(stored.get(TASKS) or ())):
        label, split, group = (
            None if (value := stored.get(name)) is None else str(value)
            for name in property_names(task)
        )
        given = [Coding(*coding) for coding in codings.get(task, ())] if label else []
        # The property decides, since it may have been edited over Bolt.
        if label and not (given and given[-1].label == label):
            given = [*(coding for coding in given if coding.coder), Coding(label)]
        shared = {"task": task, "split": split, "group": group}
        if given or split or group:
            rows += [shared | coding._asdict() for coding in given] or [shared]
    return rows


def by_node(rows: Iterable[Properties], label: str) -> dict[str, list[Properties]]:
    """The rows of a labels table that are about nodes with this label, by the node's id."""
    grouped: dict[str, list[Properties]] = {}
    for row in rows:
        if (id := row[ID_COLUMNS[label]]) is not None:
            grouped.setdefault(id, []).append(row)
    return grouped
