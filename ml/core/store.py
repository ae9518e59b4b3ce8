"""Files that every host of a study shares: models, which one is active, tokens and job files."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any

from fsspec import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from graph.core.clock import iso, now
from graph.core.errors import NotFound, NotReady, Problem, Unavailable
from ml.core.settings import StoreSettings

FORMAT = 1
# The ending of a file that is still being written.
DRAFT = ".part"
CHUNK = 2**23
KEPT_ACTIVATIONS = 20
_ID = re.compile(r"[a-z0-9-]{1,99}")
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
        try:
            # Other hosts write here too, so a remembered listing would be wrong.
            self.fs, self.root = url_to_fs(url or StoreSettings().store, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise Problem(
                f"FLOCKGRAPH_STORE cannot be opened ({error}); correct it, or install what its "
                "scheme needs, such as flockgraph[s3]."
            ) from error
        # fsspec's asynchronous backends are the object stores, where a file appears in one step.
        self._has_folders = not self.fs.async_impl
        # Every request reads its token and the active model's id.
        is_local = isinstance(self.fs, LocalFileSystem)
        self._cat: Callable[[str], bytes] = _read_file if is_local else self.fs.cat_file

    def read(self, name: str) -> bytes | None:
        with _explained(), suppress(FileNotFoundError):
            return self._cat(f"{self.root}/{name}")
        return None

    def chunks(self, name: str) -> Iterator[bytes]:
        """A file of any size, in pieces. One that has gone has none."""
        with _explained(), suppress(FileNotFoundError), self.fs.open(f"{self.root}/{name}") as file:
            while chunk := file.read(CHUNK):
                yield chunk

    def write(self, name: str, data: bytes) -> None:
        if self._has_folders:
            return self.write_chunks(name, [data])
        with _explained():
            self.fs.pipe_file(f"{self.root}/{name}", data)

    def write_chunks(self, name: str, chunks: Iterable[bytes]) -> None:
        path = f"{self.root}/{name}"
        with _explained(), self._draft(path, chunks) as draft:
            self.fs.mv(draft, path)

    def create(self, name: str, data: bytes) -> None:
        """Write a file unless it exists. Of two at once, the first stays."""
        path = f"{self.root}/{name}"
        with _explained(), suppress(FileExistsError), self._draft(path, [data]) as draft:
            if isinstance(self.fs, LocalFileSystem):
                self.fs.link(draft, path)
            else:
                self.fs.pipe_file(path, data, mode="create")
            self.fs.rm_file(draft)

    def remove(self, name: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.root}/{name}")

    def names(self, folder: str = "") -> list[str]:
        """Every file in `folder` and below it, drafts included."""
        with _explained():
            paths = self.fs.find(f"{self.root}/{folder}")
        return sorted(path.removeprefix(self.root).lstrip("/") for path in paths)

    @contextmanager
    def _draft(self, path: str, chunks: Iterable[bytes]) -> Iterator[str]:
        """A whole file beside `path`, which is removed if the block fails."""
        draft, folder = f"{path}.{secrets.token_hex(4)}{DRAFT}", path.rpartition("/")[0]
        if self._has_folders:
            self.fs.makedirs(folder, exist_ok=True)
        if isinstance(self.fs, LocalFileSystem):
            Path(draft).touch(0o600)  # Tokens and keys are among the files.
        try:
            with self.fs.open(draft, "wb") as file:
                for chunk in chunks:
                    file.write(chunk)
            yield draft
        except BaseException:
            with suppress(OSError):
                self.fs.rm_file(draft)
            raise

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
        sealed = json.dumps(card | {"checksum": _checksum(card)}, indent=1)
        self.write(f"models/{card['id']}/card.json", sealed.encode())
        return card | {"active": False}

    def model_files(self, card: Card) -> dict[str, bytes]:
        if card["format"] > FORMAT:
            raise Problem(
                f"Model {card['id']} was stored by a newer flockgraph; upgrade to use it."
            )
        files = {name: self.read(f"models/{card['id']}/{name}") or b"" for name in card["files"]}
        if any(hashlib.sha256(files[n]).hexdigest() != d for n, d in card["files"].items()):
            raise _damaged(card["id"])
        return files

    def cards(self) -> list[Card]:
        """Every model's card and whether it is `active`, newest first."""
        folders = []
        with _explained(), suppress(FileNotFoundError):
            folders = self.fs.ls(f"{self.root}/models", detail=False)
        ids = (folder.rstrip("/").rpartition("/")[2] for folder in folders)
        found = (self._card(name) for name in ids if "." not in name)
        active = self.active_models().values()
        cards = [card | {"active": card["id"] in active} for card in found if card]
        return sorted(
            cards, key=lambda card: datetime.fromisoformat(card["trained_at"]), reverse=True
        )

    def _card(self, model_id: str) -> Card | None:
        """None if it is absent or damaged, so that one bad file hides no other model."""
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            card: Card = json.loads(self.read(f"models/{model_id}/card.json") or b"")
            checksum = card.pop("checksum", None)
            # A newer card stays in the list, so that using it says to upgrade.
            if card["format"] > FORMAT or checksum in (None, _checksum(card)):
                return card
        return None

    def find_model(self, name: str, task: str | None = None) -> Card:
        """The model with this id, or the newest of this kind."""
        for card in self.cards():
            if name in (card["id"], card["name"]) and task in (None, card["task"]):
                return card
        stored = _ID.fullmatch(name) and self.read(f"models/{name}/card.json")
        if stored is not None and not self._card(name):
            raise _damaged(name)
        which = f"{task} model" if task else "model"
        raise NotFound(f"There is no {which} {name!r}; `flockgraph models` lists the trained ones.")

    def activate(self, card: Card) -> Card:
        self.model_files(card)  # Refuses a model that could not be served.
        task = card["task"]
        replaced = self._active(task)
        self.write(f"models/{task}.active", card["id"].encode())
        if replaced and replaced != card["id"]:
            history = [[replaced, now()], *self._replaced(task)][:KEPT_ACTIVATIONS]
            self.write(f"models/{task}.replaced", json.dumps(history).encode())
        return card | {"active": True}

    def previous_model(self, task: str) -> str | None:
        """The id of the stored model that was last active before the present one."""
        active, earlier = self._active(task), (model for model, _ in self._replaced(task))
        return next((model for model in earlier if model != active and self._card(model)), None)

    def replaced_at(self, task: str) -> str | None:
        """When the active model took over from another, if the store has a record of that."""
        return next((iso(at) for _, at in self._replaced(task)), None)

    def _replaced(self, task: str) -> list[tuple[str, int]]:
        """The models that were once active, each with the time at which it ended; latest first."""
        with suppress(ValueError, TypeError):  # An absent or damaged record starts anew.
            history = json.loads(self.read(f"models/{task}.replaced") or b"")
            return [(str(model), int(at)) for model, at in history]
        return []

    def active_models(self) -> dict[str, str]:
        """The active model's id for each task that has one."""
        return {task: found for task in UNTRAINED if (found := self._active(task))}

    def _active(self, task: str) -> str:
        return (self.read(f"models/{task}.active") or b"").decode(errors="replace")

    def model_id(self, task: str, name: str | None = None) -> str:
        """The id of the model with this id or kind, else of the task's active one."""
        if name:
            return str(self.find_model(name, task)["id"])
        if found := self._active(task):
            if not _ID.fullmatch(found):
                raise _damaged(repr(found[:40]))
            return found
        raise NotReady(UNTRAINED[task])


def _read_file(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def _checksum(card: Card) -> str:
    return hashlib.sha256(json.dumps(card).encode()).hexdigest()


def _damaged(model_id: str) -> NotReady:
    return NotReady(f"Model {model_id} is damaged; train again or activate another.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each fsspec backend has exceptions of its own.
        # Their own words may hold a path or a signed address, and readers see this message.
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(
            f"The store cannot be used ({reason}); check FLOCKGRAPH_STORE, its login and its room."
        ) from error
