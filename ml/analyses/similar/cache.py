"""Keep an `Index` of accounts and one of posts beside this host's snapshot, and renew them."""

import json
import shutil
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from pathlib import Path

import polars as pl
from filelock import FileLock

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.snapshot.cache import derived_folder
from graph.snapshot.files import Snapshot
from graph.state import changelog
from ml.analyses.similar.index import Index, save
from ml.node.edges import ids
lazy from ml.node.embeddings import is_telling, tfidf

# After a change, an index serves for this many times what it took to make, unless the graph's size
# has changed by this share.
LIFE, GROWTH = 20, 0.05
# The seconds that a caller waits for a new index, if an outdated one could answer.
SHORT_WAIT = 2

_thread, _lock = ThreadPoolExecutor(1), threading.Lock()
_renewals: dict[str, Future[None]] = {}
_load = lru_cache(maxsize=2)(Index.load)


def index_with(
    db: Database, snapshot: Snapshot, entity: str, id: str, patience: float | None
) -> tuple[Index, int]:
    """An index that has this "user" or "tweet" of the snapshot, and its row there.

    Where none has it yet, this waits for `patience` seconds, or with None for as long as it takes.
    """
    folder = derived_folder(db, snapshot) / f"similar-{entity}"

    def stored() -> tuple[Index, int] | None:
        if (index := (version := _newest(folder)) and _load(version)) and len(index.ids):
            row = min(int(index.ids.search_sorted(id)), len(index.ids) - 1)
            return (index, row) if index.ids[row] == id else None
        return None

    if (found := stored()) and not _is_outdated(folder, snapshot):
        return found
    with _lock:
        if is_new := entity not in _renewals or _renewals[entity].done() or patience is None:
            _renewals[entity] = _thread.submit(_renew, db, snapshot, entity, folder)
        renewal = _renewals[entity]
    if wait([renewal], SHORT_WAIT * is_new if found and patience else patience).done:
        renewal.result()
    if found := stored():
        return found
    raise NotReady("The vectors of this graph are being computed; ask again in a minute.")


def _newest(folder: Path) -> Path | None:
    return max(folder.glob("[0-9]*"), default=None)


def _is_outdated(folder: Path, snapshot: Snapshot) -> bool:
    version = _newest(folder)
    if not version:
        return True
    graph, size, expires = json.loads((version / "state.json").read_text())
    has_grown = abs(sum(snapshot.state.counts.values()) - size) > GROWTH * size
    return graph != snapshot.state.fingerprint() and (has_grown or time.time() > expires)


def _renew(db: Database, snapshot: Snapshot, entity: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    asked = _newest(folder)
    with FileLock(folder / "lock"):
        if _newest(folder) != asked:  # Another process was making one.
            return
        started, draft = time.time(), folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        ties, (rows, words) = (tfidf(snapshot, entity, by) for by in ("ties", "words"))
        shown = words.set(pl.Series(~is_telling(snapshot, entity, "words")), None)
        save(draft, ids(snapshot, entity), ties, (rows, shown))
        expires = time.time() + LIFE * (time.time() - started)
        state = [snapshot.state.fingerprint(), sum(snapshot.state.counts.values()), expires]
        (draft / "state.json").write_text(json.dumps(state))
        # The one before stays, since another process may be about to open it.
        for old in sorted(folder.glob("[0-9]*"))[:-1]:
            shutil.rmtree(old, ignore_errors=True)
        draft.rename(folder / str(time.time_ns()))
    # A `forget` that ran meanwhile could not remove what was not yet written.
    if changelog.position(db).epoch != snapshot.state.position.epoch:
        shutil.rmtree(folder.parent, ignore_errors=True)
