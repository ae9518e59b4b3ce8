"""Embeddings by text, kept on this host so that its processes encode each text once."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import batched
from pathlib import Path

import numpy as np
import polars as pl

from ml.text.settings import TextSettings

_BATCH = 512


def cached(encoder: str, texts: list[str], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """float32 [texts, width]. `encoder` names what `encode` does."""
    folder = TextSettings().snapshot_dir / "embeddings"
    folder.mkdir(parents=True, exist_ok=True)
    keys = {text: _key(text) for text in texts}
    file = folder / f"{hashlib.sha256(encoder.encode()).hexdigest()[:16]}.sqlite"
    with closing(sqlite3.connect(file, timeout=60)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> tuple[bytes] | None:
            return db.execute("SELECT vector FROM vectors WHERE key = ?", [keys[text]]).fetchone()

        # Texts of like length pad each other least.
        missing = sorted((text for text in keys if not stored(text)), key=len)
        for batch in batched(missing, _BATCH, strict=False):
            vectors = encode(list(batch)).astype(np.float32)
            rows = [(keys[text], v.tobytes()) for text, v in zip(batch, vectors, strict=True)]
            # The last digits vary with the batch, so the first vector stored for a text stands.
            with db:
                db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return np.stack([np.frombuffer(row[0], np.float32) for row in map(stored, texts) if row])


def keep_embeddings_of(snapshot_dir: Path, texts: pl.Series) -> None:
    """Erase the cached embeddings of all but `texts`, such as those of deleted posts and drafts."""
    if not (files := list(snapshot_dir.glob("embeddings/*.sqlite"))):
        return
    alive = set(map(_key, texts.drop_nulls()))
    for file in files:
        with closing(sqlite3.connect(file, timeout=60)) as db, db:
            db.execute("PRAGMA secure_delete = ON")  # Or the bytes would stay in free pages.
            stale = [row for row in db.execute("SELECT key FROM vectors") if row[0] not in alive]
            db.executemany("DELETE FROM vectors WHERE key = ?", stale)


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
