"""Remove what months of running leave behind. Snapshots and logs see to themselves."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from graph.core.clock import now, to_millis
from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.schema import DAY
from graph.results.written_back import mark_removed
from graph.state import jobs
from graph.state.store import Store
from ml.core.registry import Registry
from ml.core.results import Card
from ml import tasks
from ml.node.task import NodeTask
from workers.schedule import last_scoring

# However old they are, for `analyze methods` and for a study that is seldom used.
KEPT_JOBS = 100
# A file is written before the job or card that names it.
GRACE = DAY


def prune(db: Database, store: Store, models: int, age: int) -> None:
    """Keep each task's newest `models` from the schedule, and jobs and batches for `age`."""
    cards = Registry(store).cards()
    for task in {card["task"] for card in cards}:
        scheduled = [c for c in cards if c["task"] == task and c["request"].get("scheduled")]
        for card in scheduled[models:]:
            if card["id"] != Registry(store).previous(task):  # Rolling back needs that one.
                with suppress(Problem):
                    remove_model(db, store, card)
    age = age or now()  # `off`
    jobs.prune(db, age, KEPT_JOBS)
    named = set(re.findall(r"[0-9a-f]{64}", json.dumps([cards, jobs.latest(db, 1_000_000)])))
    for path, waited in _files(store):
        folder, name, *within = path.split("/")
        left_over = (
            path.endswith(".part")
            or (folder == "files" and name not in named)
            or (within and not store.read(f"models/{name}/card.json"))
        )
        if (left_over and waited > GRACE) or (folder == "batches" and waited > age):
            with suppress(FileNotFoundError):
                store.fs.rm_file(f"{store.root}/{path}")


def remove_model(db: Database, store: Store, card: Card) -> None:
    """Its node stays, since scores on the graph may name it."""
    scores_nodes = any(isinstance(t, NodeTask) and t.name == card["task"] for t in tasks.every())
    scoring = (scores_nodes and last_scoring(store, card["task"])) or {}
    if card["id"] in (*Registry(store).active_models().values(), scoring.get("model")):
        raise Problem(f"Model {card['id']} is in use; activate another first.")
    folder = f"{store.root}/models/{card['id']}"
    with suppress(FileNotFoundError):
        store.fs.rm_file(f"{folder}/card.json")  # Without its card, a model no longer exists.
        store.fs.rm(folder, recursive=True)
    mark_removed(db, card["id"])


def _files(store: Store) -> Iterator[tuple[str, int]]:
    """Names in the store, with the milliseconds since each was written."""
    for folder in ("batches", "files", "models"):
        for path in store.fs.find(f"{store.root}/{folder}"):
            with suppress(FileNotFoundError):
                yield (
                    path.removeprefix(f"{store.root}/"),
                    now() - to_millis(store.fs.modified(path)),
                )
