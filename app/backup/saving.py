"""Write a backup."""

import zipfile
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import msgspec

from app.backup import archive
from app.backup.archive import Manifest
from app.backup.encryption import EncryptingWriter
from app.stack import environment
from app.stack.home import Home
from graph.core import clock, migrate
from graph.core.db import Database
from graph.dump import parts
from graph.dump.reading import read_parts, writers_paused
from graph.ingest.sources import catalogue, scrubbing
from graph.state.store import DRAFT, Store
from ml.core.registry import Registry
from workers.export.files import draft_of

# Browser logins are valid only at the address where they were made.
LEFT_OUT = ("links", "sessions")


def save(
    db: Database,
    home: Home,
    out: Path,
    job: str,
    report: Callable[[str], None],
    passphrase: str | None = None,
) -> Manifest:
    """Write the study to `out`. Without a `passphrase`, X's tokens and secrets are left out."""
    settings = archive.portable(environment.in_force(home))
    manifest = Manifest(
        format=archive.FORMAT,
        study=home.name,
        created_at=clock.iso(clock.now()),
        job=job,
        migrations=sorted(migrate.applied(db)),
        settings={k: v for k, v in settings.items() if passphrase or k not in archive.SECRETS},
    )
    # No unload may come between the graph and the batches of its sources.
    with catalogue.locked(db), draft_of(out) as draft:
        scrubbing.scrub(db, Store())
        draft.touch(0o600)
        with (
            draft.open("wb") as raw,
            EncryptingWriter(raw, passphrase) if passphrase else nullcontext(raw) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        ):
            _add_graph(db, file, manifest, report)
            # After the graph, so that every model that it names is there.
            report("Copying the store")
            _add_store(Store(), file, manifest, with_x_tokens=bool(passphrase))
            file.writestr(archive.MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    return manifest


def _add_graph(
    db: Database, file: zipfile.ZipFile, manifest: Manifest, report: Callable[[str], None]
) -> None:
    with writers_paused(db):
        for groups in read_parts(db):
            file.writestr(f"{archive.GRAPH}{manifest.parts}", parts.encode(groups))
            manifest.parts += 1
            for group in groups:
                if group.of == "nodes":
                    manifest.nodes += len(group.ids)
                    manifest.last_node_id = max(manifest.last_node_id, *group.ids)
                else:
                    manifest.edges += len(group.ids)
            if manifest.parts % 10 == 0:
                report(f"Copied {manifest.nodes:,} nodes and {manifest.edges:,} edges")


def _add_store(
    store: Store, file: zipfile.ZipFile, manifest: Manifest, *, with_x_tokens: bool
) -> None:
    def add(name: str, chunks: Iterable[bytes]) -> None:
        with file.open(archive.STORE + name, "w", force_zip64=True) as member:
            member.writelines(chunks)
        manifest.files += 1

    # A training writes a model's files, its card and then the pointer. So they are read in reverse.
    registry = Registry(store)
    pointers = {f"models/{task}.active": id for task, id in registry.active_models().items()}
    models = {card["id"] for card in registry.cards()}
    manifest.models = len(models)
    for name in store.names():
        if not _is_included(name, models):
            continue
        if name.startswith(archive.X_TOKENS) and not with_x_tokens:
            manifest.x_tokens_left_out += 1
        else:
            chunks = store.chunks(name)
            if first := next(chunks, None):
                add(name, chain([first], chunks))
    for name, model in pointers.items():
        add(name, [model.encode()])


def _is_included(name: str, models: set[str]) -> bool:
    steps = name.split("/")
    unfinished = len(steps) > 2 and steps[0] == "models" and steps[1] not in models
    # Such as this backup's own draft, if it is written into the store's folder.
    hidden = any(step.startswith(".") for step in steps)
    return not (unfinished or hidden or steps[0] in LEFT_OUT or name.endswith((DRAFT, ".active")))
