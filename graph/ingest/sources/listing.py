"""The sources as users see them."""

from collections import Counter
from typing import Annotated, TypedDict

from pydantic import Field

from graph.core.clock import iso
from graph.core.db import Database
from graph.ingest.sources import batches, catalogue, earlier
from graph.ingest.sources.catalogue import Kind, Source, State
from graph.state.store import Store

_NAMES_SHOWN = 5


class Listed(TypedDict):
    """A file or a collection that the graph came from."""

    id: str
    name: str
    kind: Kind
    about: Annotated[str | None, Field(description="A file's format, or what was collected.")]
    records: Annotated[int | None, Field(description="Null for all but files.")]
    added_at: str | None
    bytes: Annotated[int, Field(description="The size of its batches in the store.")]
    state: State


def listed(db: Database, store: Store) -> list[Listed]:
    """The sources, oldest first. A graph that is yet to be kept as `earlier` is listed as that."""
    sizes = Counter[str]()
    for file in batches.files(store):
        sizes[file.folder] += file.size
    sources = [Source(earlier.SHA256, earlier.NAME, "", "earlier")] if earlier.is_due(db) else []
    return [
        {
            "id": source.id,
            "name": source.name,
            "kind": source.kind,
            "about": _earlier_files(db) if source.kind == "earlier" else source.about,
            "records": source.records,
            "added_at": iso(source.added_at) if source.folder else None,
            "bytes": sizes[source.folder],
            "state": source.state,
        }
        for source in sources or catalogue.every(db)
    ]


def _earlier_files(db: Database) -> str | None:
    names = sorted(catalogue.files_without_batches(db))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more or None
