"""The trained models of a study: their cards and files, and the active one of each task."""

import hashlib
import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from graph.core.clock import iso, now
from graph.core.errors import NotFound, NotReady, Problem
from graph.state.store import Store
from ml import tasks
from ml.core.results import Card

FORMAT = 1
MAX_ACTIVATIONS = 20
_ID = re.compile(r"[a-z0-9-]{1,99}")


def new_card(task: str, name: str, seconds: float) -> Card:
    """The first fields of the card of a model of the kind `name`."""
    return {
        "id": f"{name}-{secrets.token_hex(4)}",
        "task": task,
        "name": name,
        "trained_at": iso(now()),
        "seconds": round(seconds, 1),
    }


@dataclass(frozen=True)
class Registry:
    """The folder `models/` of a store. Readers never see half a model."""

    store: Store

    def save(self, card: Card, files: dict[str, bytes]) -> Card:
        """The card goes last: a model exists once it has one."""
        for name, data in files.items():
            self.store.write(f"models/{card['id']}/{name}", data)
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        card = card | {"format": FORMAT, "files": digests}
        sealed = json.dumps({**card, "checksum": _checksum(card)}, indent=1)
        self.store.write(f"models/{card['id']}/card.json", sealed.encode())
        return card | {"active": False}

    def files(self, card: Card) -> dict[str, bytes]:
        if card["format"] > FORMAT:
            raise Problem(
                f"Model {card['id']} was stored by a newer flockgraph; upgrade to use it."
            )
        files = {
            name: self.store.read(f"models/{card['id']}/{name}") or b"" for name in card["files"]
        }
        if any(hashlib.sha256(files[n]).hexdigest() != d for n, d in card["files"].items()):
            raise _damaged(card["id"])
        return files

    def cards(self) -> list[Card]:
        """Every model's card and whether it is `active`, newest first."""
        stored = (self._card(name) for name in self.store.children("models") if "." not in name)
        active = self.active_models().values()
        cards = [card | {"active": card["id"] in active} for card in stored if card]
        return sorted(
            cards, key=lambda card: datetime.fromisoformat(card["trained_at"]), reverse=True
        )

    def _card(self, model_id: str) -> Card | None:
        """None if it is absent or damaged, so that one bad file hides no other model."""
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            card = json.loads(self.store.read(f"models/{model_id}/card.json") or b"")
            checksum = card.pop("checksum", None)
            # A newer card stays in the list, so that using it says to upgrade.
            if card["format"] > FORMAT or checksum in (None, _checksum(card)):
                return card
        return None

    def find(self, name: str, task: str | None = None) -> Card:
        """The model with this id, or the newest of this kind."""
        for card in self.cards():
            if name in (card["id"], card["name"]) and task in (None, card["task"]):
                return card
        stored = _ID.fullmatch(name) and self.store.read(f"models/{name}/card.json")
        if stored is not None and not self._card(name):
            raise _damaged(name)
        which = f"{task} model" if task else "model"
        raise NotFound(f"There is no {which} {name!r}; `flockgraph models` lists the trained ones.")

    def activate(self, card: Card) -> Card:
        self.files(card)  # Refuses a model that could not be served.
        task = card["task"]
        replaced = self._active(task)
        self.store.write(f"models/{task}.active", card["id"].encode())
        if replaced and replaced != card["id"]:
            history = [[replaced, now()], *self._replaced(task)][:MAX_ACTIVATIONS]
            self.store.write(f"models/{task}.replaced", json.dumps(history).encode())
        return card | {"active": True}

    def previous(self, task: str) -> str | None:
        """The id of the stored model that was last active before the present one."""
        active, earlier = self._active(task), (model for model, _ in self._replaced(task))
        return next((model for model in earlier if model != active and self._card(model)), None)

    def replaced_at(self, task: str) -> str | None:
        """When the active model took over from another, if the store has a record of that."""
        return next((iso(at) for _, at in self._replaced(task)), None)

    def _replaced(self, task: str) -> list[tuple[str, int]]:
        """The models that were once active, each with the time at which it ended; latest first."""
        with suppress(ValueError, TypeError):  # An absent or damaged record starts anew.
            history = json.loads(self.store.read(f"models/{task}.replaced") or b"")
            return [(str(model), int(at)) for model, at in history]
        return []

    def active_models(self) -> dict[str, str]:
        """The active model's id for each task that has one."""
        files = sorted(name for name in self.store.children("models") if name.endswith(".active"))
        names = [
            *(task.name for task in tasks.every()),
            *(f.removesuffix(".active") for f in files),
        ]
        return {name: active for name in dict.fromkeys(names) if (active := self._active(name))}

    def served_task(self, model_id: str) -> str | None:
        """The task whose active model this is, if it is one."""
        return next((task for task, id in self.active_models().items() if id == model_id), None)

    def _active(self, task: str) -> str:
        return (self.store.read(f"models/{task}.active") or b"").decode(errors="replace")

    def model_id(self, task: str, name: str | None = None) -> str:
        """The id of the model with this id or kind, else of the task's active one."""
        if name:
            return self.find(name, task)["id"]
        if active := self._active(task):
            if not _ID.fullmatch(active):
                raise _damaged(repr(active[:40]))
            return active
        untrained = tasks.get(task)
        raise NotReady(f"No {untrained.noun} model is active yet; {untrained.how_to_train}.")


@lru_cache(maxsize=6)
def load(store: Store, model_id: str) -> tuple[Card, Any]:
    """A stored model's card, and the predictor that its task restores from its files."""
    registry = Registry(store)
    card = registry.find(model_id)
    return card, tasks.get(card["task"]).restore(card, registry.files(card))


def _checksum(card: Card) -> str:
    return hashlib.sha256(json.dumps(card).encode()).hexdigest()


def _damaged(model_id: str) -> NotReady:
    return NotReady(f"Model {model_id} is damaged; train again or activate another.")
