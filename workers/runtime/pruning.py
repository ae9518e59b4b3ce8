"""Remove what months of running leave behind. Snapshots and logs see to themselves."""

import json
import re
from contextlib import suppress

from graph.core.clock import now
from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.schema import DAY
from graph.results.written_back import mark_removed
from graph.state import jobs
from graph.state.store import DRAFT, Store
from ml import tasks
from ml.core.registry import Registry
from ml.core.results import Card
from ml.node.task import NodeTask
from workers.schedule import last_scoring

# However old they are, for `analyze methods` and for a study that is seldom used.
KEPT_JOBS = 100
# A file is written before the job or card that names it.
GRACE = DAY


def prune(db: Database, store: Store, models: int, age: int) -> None:
    """Keep each task's newest `models` from the schedule, and jobs and batches for `age` ms."""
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
    for path in (*store.names("batches"), *store.names("files"), *store.names("models")):
        folder, name, *within = path.split("/")
        waited = store.age(path)
        left_over = (
            path.endswith(DRAFT)
            or (folder == "files" and name not in named)
            or (within and not store.read(f"models/{name}/card.json"))
        )
        if (left_over and waited > GRACE) or (folder == "batches" and waited > age):
            store.remove(path)


def remove_model(db: Database, store: Store, card: Card) -> None:
    """Delete a stored model that is not in use. Its node stays, since scores may name it."""
    scores_nodes = isinstance(tasks.get(card["task"]), NodeTask)
    scoring = (scores_nodes and last_scoring(store, card["task"])) or {}
    if card["id"] in (*Registry(store).active_models().values(), scoring.get("model")):
        raise Problem(f"Model {card['id']} is in use; activate another first.")
    folder = f"{store.root}/models/{card['id']}"
    with suppress(FileNotFoundError):
        store.fs.rm_file(f"{folder}/card.json")  # Without its card, a model no longer exists.
        store.fs.rm(folder, recursive=True)
    mark_removed(db, card["id"])
