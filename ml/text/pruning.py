"""Drop cached embeddings whose text has left the graph."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl


def keep_embeddings_of(snapshot_dir: Path, texts: pl.Series) -> None:
    """Those of drafts go too; they are computed again when they are next needed."""
    if not (files := list(snapshot_dir.glob("embeddings/*.sqlite"))):
        return
    alive = {hashlib.sha256(text.encode()).digest() for text in texts.drop_nulls()}
    for file in files:
        with closing(sqlite3.connect(file, timeout=60)) as db, db:
            db.execute("PRAGMA secure_delete = ON")  # Or the bytes would stay in free pages.
            stale = [row for row in db.execute("SELECT key FROM vectors") if row[0] not in alive]
            db.executemany("DELETE FROM vectors WHERE key = ?", stale)
