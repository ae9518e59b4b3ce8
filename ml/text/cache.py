"""Embeddings by text, kept on this host so that its processes encode each text once."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing

import numpy as np

from ml.text.settings import TextSettings

_BATCH = 512


def cached(encoder: str, texts: list[str], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """float32 [texts, width]. `encoder` names what `encode` does."""
    folder = TextSettings().snapshot_dir / "embeddings"
    folder.mkdir(parents=True, exist_ok=True)
    keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
    file = folder / f"{hashlib.sha256(encoder.encode()).hexdigest()[:16]}.sqlite"
    with closing(sqlite3.connect(file, timeout=60)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> tuple[bytes] | None:
            return db.execute("SELECT vector FROM vectors WHERE key = ?", [keys[text]]).fetchone()

        # Texts of like length pad each other least.
        missing = sorted((text for text in keys if not stored(text)), key=len)
        for first in range(0, len(missing), _BATCH):
            batch = missing[first : first + _BATCH]
            vectors = encode(batch).astype(np.float32)
            rows = [(keys[text], v.tobytes()) for text, v in zip(batch, vectors, strict=True)]
            # The last digits vary with the batch, so the first vector stored for a text stands.
            with db:
                db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return np.stack([np.frombuffer(row[0], np.float32) for row in map(stored, texts) if row])
