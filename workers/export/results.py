"""What exports return. Importing these types loads none of the libraries that write files."""

from typing import Any, TypedDict

from graph.query.provenance import JobFacts, PublicCoverage, SourceFacts
from ml.analyses.summary.results import Totals


class ExportResult(TypedDict, total=False):
    """What an export wrote: `rows` for a table, and `nodes` and `edges` for a graph.

    A zip has the rows of each of its `tables`, and a subgraph for PyG those of its `splits`. A
    network between users has the fields from `network` to `left_out`, as in `analyze network`.
    """

    network: str
    directed: bool
    users: int
    weight: int
    left_out: dict[str, int]
    rows: int
    tables: dict[str, int]
    nodes: int
    edges: int
    splits: dict[str, int]
    notes: list[str]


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
    """What a paper must state about its data and methods."""

    made_at: str
    sources: list[SourceFacts]
    records: int
    rejected: int
    collections: list[JobFacts]
    gaps: list[dict[str, str]]
    coverage: list[PublicCoverage]
    analyses: list[JobFacts]
    models: list[ModelFacts]
    versions: dict[str, str]
