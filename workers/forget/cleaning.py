"""Clear deleted ids from every place outside the social graph.

Each function returns how many nodes or files it changed.
"""

import io
import json
import os
from contextlib import suppress
from pathlib import Path

import polars as pl

from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.schema import MINUTE
from graph.forgetting import texts
from graph.ingest.sources import batches
from graph.state.store import DRAFT, Store
from ml.core.registry import Registry
from workers.forget.masking import MASK, Masker

# Collections resume at a row's number in these, so the row must stay.
_POSITIONAL = "collect/"
# A draft this old was left by a process that died, and may be cut anywhere.
_ABANDONED_AFTER = 10 * MINUTE


def clean_nodes(db: Database, masker: Masker) -> int:
    """Clean the nodes of jobs, models, sources, saved queries and collectors."""
    old = texts.read(db)
    changed = {node: new for node, new in masker.document(old).items() if new != old[node]}
    for node, new in changed.items():
        for key, value in new.items():
            if isinstance(value, list):  # Such as the ids that a collector has yet to fetch.
                new[key] = [item for item in value if item != MASK]
        texts.replace(db, node, old[node], new)
    return len(changed)


def clean_store(store: Store, masker: Masker) -> int:
    """Clean every table and JSON document in the store, except those of models and sources."""
    changed = 0
    for name in store.names():
        if name.endswith(DRAFT):
            if store.age(name) > _ABANDONED_AFTER:
                store.remove(name)
            continue
        if name.startswith(("models/", f"{batches.ROOT}/")):
            continue
        if name.endswith(".parquet") and (data := store.read(name)):
            try:
                cleaned = _cleaned_table(data, masker, keep_rows=name.startswith(_POSITIONAL))
            except pl.exceptions.PolarsError:  # It may hold any id, and is of use to nobody.
                store.remove(name)
                changed += 1
                continue
        else:
            cleaned, path = None, f"{store.root}/{name}"
            with suppress(FileNotFoundError):
                # Word vectors can be gigabytes, so the first byte decides.
                if store.fs.cat_file(path, start=0, end=1) in (b"{", b"["):
                    cleaned = _cleaned_json(store.fs.cat_file(path), masker)
        if cleaned:
            store.write(name, cleaned)
            changed += 1
    return changed


def clean_models(store: Store, masker: Masker) -> int:
    """Clean the models: one may list its users, and its card the query that chose them."""
    changed, registry = 0, Registry(store)
    for card in registry.cards():
        del card["active"]
        with suppress(Problem):  # A damaged model must not pass for sound by being saved again.
            files = registry.files(card)
            documents = (name for name in files if name.endswith("state.json"))
            cleaned = {
                name: new for name in documents if (new := _cleaned_json(files[name], masker))
            }
            if (new_card := masker.document(card)) != card or cleaned:
                registry.save(new_card, files | cleaned)
                changed += 1
    return changed


def clean_logs(masker: Masker) -> int:
    """Overwrite ids in the home's logs and lists of rejects; in place, since logs stay open."""
    changed = 0
    home = os.environ.get("FLOCKGRAPH_HOME")
    for path in Path(home).glob("logs/*.*") if home else ():
        with suppress(FileNotFoundError), path.open("r+b") as file:
            text = file.read().decode(errors="surrogateescape")
            spans, done = masker.spans(text), 0
            file.seek(0)
            for start, end in spans:
                file.seek(len(text[done:start].encode(errors="surrogateescape")), os.SEEK_CUR)
                file.write(b"*" * len(text[start:end].encode()))
                done = end
            changed += bool(spans)
    return changed


def drop_reports() -> int:
    """Delete the home's HTML reports, whose tables and charts cannot be edited."""
    home = os.environ.get("FLOCKGRAPH_HOME")
    reports = list(Path(home).glob("reports/*.html")) if home else []
    for report in reports:
        report.unlink(missing_ok=True)
    return len(reports)


def _cleaned_table(data: bytes, masker: Masker, *, keep_rows: bool) -> bytes | None:
    """A Parquet file without deleted ids' rows (or only their cells); None if it has none."""
    rows = pl.read_parquet(io.BytesIO(data))
    deleted = {column.name: masker.cells(column) for column in rows.select(pl.col(pl.String))}
    if not any(cells.any() for cells in deleted.values()):
        return None
    if keep_rows:
        rows = rows.with_columns(rows[name].set(cells, None) for name, cells in deleted.items())
    else:
        rows = rows.filter(~pl.any_horizontal(*deleted.values()))
    rows.write_parquet(cleaned := io.BytesIO())
    return cleaned.getvalue()


def _cleaned_json(data: bytes, masker: Masker) -> bytes | None:
    try:
        text = data.decode()
        json.loads(text)
    except ValueError:
        return None
    cleaned: str = masker.document(text)
    return cleaned.encode() if cleaned != text else None
