"""Files that every host of a study shares: models, which one is active, tokens and job files."""

import hashlib
import json
import secrets
from datetime import datetime
from typing import Any

from fsspec import url_to_fs

from graph.clock import iso, now
from graph.errors import NotFound, NotReady, Problem
from ml.settings import StoreSettings

FORMAT = 1
# Each task, and what to say while it has no model.
UNTRAINED = {
    "engagement": "No engagement model is active yet; run `flockgraph train engagement` first.",
    "bots": "No bot model is active yet; load labels and run `flockgraph train bots`, or, without "
    "labels, use `flockgraph analyze coordination` and `flockgraph analyze anomalies`.",
}

Card = dict[str, Any]


def new_card(task: str, name: str, seconds: float) -> Card:
    """How every model's description starts."""
    return {
        "id": f"{name}-{secrets.token_hex(4)}",
        "task": task,
        "name": name,
        "trained_at": iso(now()),
        "seconds": round(seconds, 1),
    }


class Store:
    """A folder or any fsspec URL. Readers never see half a file, or half a model."""

    def __init__(self, url: str | None = None) -> None:
        self.fs, self.root = url_to_fs(url or StoreSettings().store)

    def read(self, name: str) -> bytes | None:
        try:
            data: bytes = self.fs.cat_file(f"{self.root}/{name}")
        except FileNotFoundError:
            return None
        return data

    def write(self, name: str, data: bytes) -> None:
        path = f"{self.root}/{name}"
        draft = f"{path}.{secrets.token_hex(4)}.part"
        self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        self.fs.pipe_file(draft, data)
        self.fs.mv(draft, path)

    def keep(self, data: bytes) -> str:
        """Store a user's file for the workers, as `files/KEY`, and return the key."""
        key = hashlib.sha256(data).hexdigest()
        self.write(f"files/{key}", data)
        return key

    def save_model(self, card: Card, files: dict[str, bytes]) -> Card:
        """The card goes last: a model exists once it has one."""
        for name, data in files.items():
            self.write(f"models/{card['id']}/{name}", data)
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        card = card | {"format": FORMAT, "files": digests}
        self.write(f"models/{card['id']}/card.json", json.dumps(card, indent=1).encode())
        return card | {"active": False}

    def model_files(self, card: Card) -> dict[str, bytes]:
        if card["format"] > FORMAT:
            raise Problem(
                f"Model {card['id']} was stored by a newer flockgraph; upgrade to use it."
            )
        files = {name: self.read(f"models/{card['id']}/{name}") or b"" for name in card["files"]}
        if any(hashlib.sha256(files[n]).hexdigest() != d for n, d in card["files"].items()):
            raise NotReady(f"Model {card['id']} is damaged; train again or activate another.")
        return files

    def cards(self) -> list[Card]:
        """Every model's card and whether it is `active`, newest first."""
        try:
            folders = self.fs.ls(f"{self.root}/models", detail=False, refresh=True)
        except FileNotFoundError:
            return []
        ids = (folder.rstrip("/").rpartition("/")[2] for folder in folders)
        found = (self.read(f"models/{name}/card.json") for name in ids if "." not in name)
        active = self.active_models().values()
        cards = [json.loads(data) for data in found if data]
        cards = [card | {"active": card["id"] in active} for card in cards]
        return sorted(
            cards, key=lambda card: datetime.fromisoformat(card["trained_at"]), reverse=True
        )

    def find_model(self, name: str, task: str | None = None) -> Card:
        """The model with this id, or the newest of this kind."""
        for card in self.cards():
            if name in (card["id"], card["name"]) and task in (None, card["task"]):
                return card
        which = f"{task} model" if task else "model"
        raise NotFound(f"There is no {which} {name!r}; `flockgraph models` lists the trained ones.")

    def activate(self, card: Card) -> Card:
        self.model_files(card)  # Refuses a model that could not be served.
        self.write(f"models/{card['task']}.active", card["id"].encode())
        return card | {"active": True}

    def active_models(self) -> dict[str, str]:
        """The active model's id for each task that has one."""
        ids = {task: self.read(f"models/{task}.active") for task in UNTRAINED}
        return {task: found.decode() for task, found in ids.items() if found}

    def model_id(self, task: str, name: str | None = None) -> str:
        """The id of the model with this id or kind, else of the task's active one."""
        if name:
            return str(self.find_model(name, task)["id"])
        if found := self.active_models().get(task):
            return found
        raise NotReady(UNTRAINED[task])
