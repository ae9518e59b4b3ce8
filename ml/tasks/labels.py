"""The tasks that exist because the graph's labels name them. This file sets no `TASK`."""

from collections.abc import Sequence

from pydantic import Field
lazy import polars as pl

from graph.core.clock import parse_span
from ml.core.candidate import Files
from ml.core.requests import FitRequest, Span
from ml.core.results import Card
from ml.node.task import NodeTask
lazy from graph.core.db import Database
lazy from graph.query import labels
lazy from graph.snapshot.files import Snapshot
lazy from ml.node.classifier import Classifier
lazy from ml.node.edges import ids


class LabelsRequest(FitRequest):
    name: str = Field(max_length=200, description="The task of the labels, or a loaded column.")
    budget: Span = Field("3m", description=FitRequest.model_fields["budget"].description)


class Labels(NodeTask):
    """Which of the user's own classes an account or a post belongs to."""

    position = 3
    description = "Learn your own labels of accounts or posts, such as stance or camp."
    introduction = "It learns these labels from profiles, behaviour, words and ties."
    fit_request = LabelsRequest
    # Each new snapshot needs its embeddings anew.
    scoring_period = parse_span("10m")

    def __init__(
        self,
        name: str,
        entity: str = "user",
        classes: Sequence[str] = (),
        rows: pl.DataFrame | None = None,
    ) -> None:
        """`rows` are those of `graph.query.labels.read`. Only learning needs them."""
        self.name, self.entity, self.classes, self.rows = name, entity, classes, rows

    def with_labels(self, db: Database) -> Labels:
        task = labels.find(db, self.name)
        classes = sorted(name for name, count in task.counts.items() if count)
        return Labels(task.name, task.entity, classes, labels.read(db, task))

    def labels(self, snapshot: Snapshot) -> pl.DataFrame:
        assert self.rows is not None, "Call `with_labels` first."
        nodes = ids(snapshot, self.entity).to_frame("id")
        return nodes.join(self.rows, on="id", how="left", maintain_order="left").drop("id")

    def restore(self, card: Card, files: Files) -> Classifier:
        as_trained = Labels(self.name, card["data"]["entity"], card["data"]["classes"])
        return Classifier.restore(as_trained, card, files)


# Stands for all of them where operations are declared: its requests have the task's `name`.
ANY = Labels("labels")
