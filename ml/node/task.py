"""The node engine as a task: which of two classes an account belongs to."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

lazy import numpy as np
lazy import polars as pl

from ml.core.candidate import Files
from ml.core.requests import ScoreRequest
from ml.core.results import Card, Comparison, LiveQuality
from ml.core.task import CardWords, ReportWords, SelectionRule, Task
from ml.node.models import MODELS
lazy from graph.snapshot.files import Snapshot
lazy from ml.core.plan import Plan
lazy from ml.node.benchmark import NodeBenchmark
lazy from ml.node.classifier import Classifier
lazy from ml.node.experiment import NodeExperiment, usable_labels
lazy from ml.node.labels import split_labels
lazy from ml.node.metrics import measure


class NodeTask(Task):
    """A subclass gives its `description`, its `classes` and its `labels`."""

    # The label whose chance is the score, and the other one.
    classes: ClassVar[tuple[str, str]]
    # The advice in the error for too few labels.
    how_to_label: ClassVar[str] = "load more labels"
    # Goes with every score and every metric.
    caveat: ClassVar[str] = "A score is a chance among accounts like the labelled ones."

    models = MODELS
    selection = SelectionRule(metrics=("rce",))
    headlines = ("auc",)
    splits = ("given", "folds")
    split_help = "By default the labels' own split, if it has a test."
    key_columns = ("user_id",)

    @abstractmethod
    def labels(self, snapshot: Snapshot) -> pl.DataFrame:
        """A row for each user of the snapshot, with the texts `label`, `split` and `group`.

        Any may be null. Only labels among `classes` count, and the split `test` is held out.
        """

    def plural(self, label: str) -> str:
        """The words for several accounts of a class."""
        return f"{label} accounts"

    def extra_properties(
        self, snapshot: Snapshot, classifier: Classifier, scores: np.ndarray
    ) -> list[pl.Series]:
        """What else a scoring of all users writes to them. Each column is as long as `scores`."""
        return []

    @property
    def score_property(self) -> str:
        """The property of a `User`, and the column of a table, that holds the score."""
        return f"{self.noun.replace('-', '_')}_score"

    @property
    def model_property(self) -> str:
        """The property of a `User` that holds the id of the model that gave the score."""
        return f"{self.noun.replace('-', '_')}_model"

    @property
    def score_columns(self) -> tuple[str, ...]:
        return (self.score_property,)

    @cached_property
    def score_request(self) -> type[ScoreRequest]:
        return self._request("score", ScoreRequest)

    def experiment(self, snapshot: Snapshot, plan: Plan) -> NodeExperiment:
        return NodeExperiment(self, plan, *usable_labels(self, snapshot, plan))

    def benchmark(self, snapshot: Snapshot, plan: Plan, split: str | None) -> NodeBenchmark:
        return NodeBenchmark(self, snapshot, plan, split)

    def restore(self, card: Card, files: Files) -> Classifier:
        return Classifier.restore(self, card, files)

    def live_quality(
        self, snapshot: Snapshot, card: Card, predictor: Classifier, last: LiveQuality | None
    ) -> LiveQuality | None:
        """On all labels that came after the training. They have no time to divide them by."""
        labelled, _ = split_labels(self, snapshot, Plan())
        new = labelled.where(predictor.is_new(snapshot, labelled))
        scores = predictor.scores(snapshot, new.users)
        scored = ~np.isnan(scores)
        metrics = measure(new.labels[scored], scores[scored], self.classes[0]).get("overall", {})
        if last and metrics == last["metrics"]:
            return None
        return {"outcomes": int(scored.sum()), "metrics": metrics}

    def trained_on(self, card: Card) -> str:
        """A sentence on the labels of a model, to go with its scores."""
        (positive, negative), data = self.classes, card["data"]
        counts, groups = data["labels"], data["groups"]
        sources = f", from the groups {', '.join(groups)}" if 0 < len(groups) <= 10 else ""
        return (
            f"Trained on {counts[positive]:,} accounts labelled {positive} and "
            f"{counts[negative]:,} labelled {negative}{sources}."
        )

    def card_words(self, card: Card, part: str) -> CardWords:
        counts = (f"{card['data']['labels'][c]:,} {self.plural(c)}" for c in self.classes)
        return CardWords(
            fitted=" and ".join(counts),
            rows="labelled accounts",
            untested="The labels have no test split",
        )

    def report_words(self, comparison: Comparison) -> ReportWords:
        data, (positives, negatives) = comparison["data"], map(self.plural, self.classes)
        how = f"{data['runs']} folds"
        if data["split"] == "given":
            how = f"the given test split, with {data['runs']} seeds"
        return ReportWords(
            heading=f"Test: {data['rows']['test']:,} labelled accounts in {how}. "
            "Each figure is the mean over those runs ± its standard deviation.",
            remarks=[],
            footnote=f"ECE is the mean gap between scores and the share of {positives}, over ten "
            "bands of score.",
            groups=f"{positives.capitalize()} of a group left out",
            roc_axes=(f"{negatives} called {positives}", f"{positives} found"),
        )
