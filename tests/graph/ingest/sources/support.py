from graph.ingest.sources import batches, catalogue, unloading
from graph.ingest.sources.collecting import Recorder
from tests.graphs import batch, dump


def add(db, store, name, **tables):
    """Write these tables as the source `name`."""
    return Recorder(db, store, "x", name, name=name).write(batch(**tables))


def unload(db, store, name, report=lambda step: None):
    source = unloading.choose(db, store, name, report)
    return unloading.unload(db, store, source.id, report)


def names(db):
    return [source.name for source in catalogue.every(db)]


def graph(db):
    return [row for row in dump(db) if not row.startswith(("['Source']", "['Cursor']"))]


def kept_text(store):
    """All that the batches hold."""
    return "".join(file.read().write_json() for file in batches.files(store))
