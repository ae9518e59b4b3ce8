"""What a paper must state about its data and methods."""

import json
import platform
from importlib.metadata import version
from typing import Any, TypedDict

from graph.core import clock, health
from graph.core.db import Database
from graph.query import provenance
from graph.results import summary
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.part import Part
from graph.snapshot.slice import Filters, Slice, filters_in
from graph.state.store import Store
from ml.analyses.summary.frames import Frames
from ml.analyses.summary.results import Totals
from ml.analyses.summary.totals import totals
from ml.core.registry import Card, Registry

LIBRARIES = (
    *("polars", "numpy", "scipy", "numba", "scikit-learn"),
    *("lightgbm", "torch", "torch-geometric", "igraph", "icu4py", "stopwordsiso"),
)
_ANALYSES = ["analyze", "evaluate", "score", "forget"]


class ModelFacts(TypedDict):
    """A stored model, with its own `metrics` on each part of the data."""

    id: str
    task: str
    name: str
    active: bool
    trained_at: str
    seed: int
    parameters: dict[str, Any]
    data: dict[str, Any]
    metrics: dict[str, dict[str, Any] | None]
    notes: list[str]


class Methods(Totals):
    """What a paper must state. The totals, analyses and models are those of the `slice`."""

    slice: Filters
    made_at: str
    sources: list[provenance.SourceFacts]
    records: int
    rejected: int
    collections: list[provenance.JobFacts]
    gaps: list[dict[str, str]]
    coverage: list[provenance.PublicCoverage]
    analyses: list[provenance.JobFacts]
    models: list[ModelFacts]
    versions: dict[str, str]


def facts(db: Database, store: Store, request: Slice) -> Methods:
    """Gather the study's sources, collections, totals, analyses, models and library versions."""
    snapshot, sources = SnapshotCache(db).catch_up(), provenance.sources(db)
    filters = request.filters()
    sums = totals(Frames.of(snapshot, Part.of(snapshot, request, db).cut))

    def is_of_slice(parameters: dict[str, Any]) -> bool:
        return not filters or filters_in(parameters) == filters

    return {
        "slice": filters,
        "made_at": clock.iso(clock.now()),
        "sources": sources,
        "records": sum(source["records"] or 0 for source in sources),
        "rejected": sum(source["rejected"] or 0 for source in sources),
        "collections": provenance.jobs_of(db, ["collect"]),
        "gaps": provenance.gaps(db),
        **sums,
        "coverage": provenance.coverage(db),
        "analyses": [job for job in _analyses(db) if is_of_slice(job["parameters"])],
        "models": [
            _model(card) for card in Registry(store).cards() if is_of_slice(card["request"])
        ],
        "versions": versions(db),
    }


def versions(db: Database) -> dict[str, str]:
    return {
        "flockgraph": version("flockgraph"),
        "Python": platform.python_version(),
        "Neo4j": health.version(db),
        **{name: version(name) for name in LIBRARIES},
    }


def _analyses(db: Database) -> list[provenance.JobFacts]:
    """The last run with each set of parameters, since the schedule repeats some without end."""
    last = {
        (job["task"], json.dumps(job["parameters"], sort_keys=True)): job
        for job in provenance.jobs_of(db, _ANALYSES)
        if job["state"] == "succeeded" and job["task"] != summary.TASK
    }
    return list(last.values())


def _model(card: Card) -> ModelFacts:
    return {
        "id": card["id"],
        "task": card["task"],
        "name": card["name"],
        "active": card["active"],
        "trained_at": card["trained_at"],
        "seed": card["setup"]["seed"],
        "parameters": card["request"] | {"settings": card["settings"]},
        "data": card["data"],
        "metrics": {part: (of or {}).get(card["name"]) for part, of in card["metrics"].items()},
        "notes": card["notes"],
    }
