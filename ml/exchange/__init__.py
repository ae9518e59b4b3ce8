"""Carry a model to another study."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import TypeAdapter

from graph.core.clock import iso, now, to_millis
from graph.core.errors import NotReady, Problem
from graph.ingest.formats.times import parse_time
from graph.ingest.labels import task_name
from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml import tasks
from ml.core.candidate import Files
from ml.core.registry import load, new_card
from ml.core.results import Card, Import, Metrics
from ml.exchange import drift, model_file
from ml.exchange.engines import Sample, portable_files, sample

# The fields of a card that travel. The others may quote a query or an error, and so an id.
_CARRIED = (
    *("task", "name", "trained_at", "seconds", "setup", "settings", "data", "metrics", "lacked"),
    "notes",
)
# Those of only some tasks.
_OPTIONAL = {"calibrated", "actions", "confusion"}
_TFIDF = b'"ReducedTfidf"'
# From this distance on, an input counts as far from what it was in training.
FAR = 0.5


def export_model(store: Store, snapshot: Snapshot, card: Card, path: Path) -> None:
    """`snapshot` is the graph that the model was trained on."""
    if "imported" in card:
        raise Problem(f"Model {card['id']} was imported; pass on the file that it came in.")
    predictor = load(store, card["id"])[1]
    _require_portable(card, files := portable_files(predictor, snapshot))
    columns = sample(predictor, snapshot).inputs.items()
    inputs = {name: drift.Distribution.of(c) for name, c in columns if np.isfinite(c).any()}
    manifest = model_file.Manifest(card=_carried(card), inputs=inputs)
    model_file.write(path, manifest, files)


def import_model(snapshot: Snapshot, path: Path) -> tuple[Card, Files]:
    """The card and files to store, once the model has scored a sample of this graph."""
    manifest, files = model_file.read(path)
    with model_file.damage_explained():
        card = _carried(manifest.card)
        _require_sound(card)
        _require_portable(card, files)
        task = tasks.get(card["task"])
        files = portable_files(task.restore(card, files), snapshot)
        own = sample(task.restore(card, files), snapshot)
        if not own.scored:
            raise NotReady(f"This study has no {own.noun} that the model can score; load some.")
        lacking, drifts = drift.compare(manifest.inputs, own.inputs)
        imported = Import(at=iso(now()), lacking=lacking, drift=drifts)
        card |= {
            "id": new_card(card["task"], card["name"], 0)["id"],
            "request": {"model": card["name"]},
            "job": "",
            "graph": "",
            "skipped": {},
            "imported": imported,
            "notes": [*_notes(imported, own), *card["notes"]],
        }
        return card, files


def _carried(card: Any) -> Card:
    carried = {name: card[name] for name in (*_CARRIED, *card.keys() & _OPTIONAL)}
    if "groups" in card["data"]:  # A group of labels may be called after an account.
        carried["data"] = card["data"] | {"groups": []}
    return cast(Card, carried)


def _require_portable(card: Card, files: Files) -> None:
    models = tasks.get(card["task"]).models
    tie = models.kind(card["name"]).tie
    # An encoder is fetched by its name, and no file may make a host fetch anything.
    if {data for name, data in files.items() if name.endswith("embedder.json")} - {_TFIDF}:
        tie = tie or "it reads text with an encoder that the file would not hold"
    if tie:
        other = next(name for name in models.favourites if not models.kind(name).tie)
        raise Problem(
            f"This {card['name']} model cannot go to another study, since {tie}; "
            f"`flockgraph train {card['task']} --model {other}` makes one that can."
        )


def _require_sound(card: Card) -> None:
    """Raise on what would later break a path in the store, or a list or page of models."""
    card["trained_at"] = iso(to_millis(parse_time(card["trained_at"])))
    metrics = card["metrics"]
    for part in ("validation", "test") if metrics["test"] is not None else ("validation",):
        by_model = TypeAdapter(dict[str, Metrics]).validate_python(metrics[part], strict=True)
        tasks.get(card["task"]).card_words(card, part)
        if card["name"] not in by_model or part not in card["data"]["rows"]:
            raise ValueError("a figure is missing")
    if not {"since", "until"} <= card["data"].keys() or "seed" not in card["setup"]:
        raise ValueError("a field is missing")
    if card["task"] != (task_name(card["task"][:99]) or None):
        raise ValueError("no task has such a name")


def _notes(imported: Import, own: Sample) -> list[str]:
    """The sentences that go with the model wherever it is shown."""
    lacking, distances = imported["lacking"], [row["distance"] for row in imported["drift"]]
    notes = ["It was trained in another study, so its figures say nothing of its accuracy here."]
    if lacking:
        count = f"{len(lacking)} of its {len(lacking) + len(distances)} inputs"
        notes.append(f"This graph lacks {count}: {', '.join(lacking)}.")
    if distances:
        far = sum(distance >= FAR for distance in distances)
        notes.append(
            f"Inputs that are far from their values in training, among {own.scored:,} {own.noun} "
            f"here: {far} of {len(distances)}. "
            f"The mean distance is {np.mean(distances):.2f}, where 0 is alike and 1 no overlap."
        )
    return notes
