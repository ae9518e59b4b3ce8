"""The node engine as a task: which of several classes an account or a post belongs to."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

lazy import numpy as np
lazy import polars as pl

from graph.core.errors import NotReady
from graph.core.schema import class_properties
from ml.core.candidate import Files
from ml.core.requests import ScoreRequest
from ml.core.results import Card, Comparison, LiveQuality
from ml.core.task import CardWords, ReportWords, SelectionRule, Task
from ml.node.label_models import MODELS
lazy from graph.query.labels import lacking
lazy from graph.snapshot.files import Snapshot
lazy from ml.core.plan import Plan
lazy from ml.node.benchmark import NodeBenchmark
lazy from ml.node.classifier import Classifier
lazy from ml.node.edges import ids
lazy from ml.node.experiment import NodeExperiment, usable_labels
lazy from ml.node.labels import split_labels
lazy from ml.node.metrics import likeliest, measure

# What users call each entity.
PLURALS = {"user": "accounts", "tweet": "posts"}


class NodeTask(Task):
    """A subclass gives its `description`, its `classes` and its `labels`."""

    entity = "user"
    # A class's number is its place here.
    classes: Sequence[str]
    # Of two classes, the last one's name, if the task is to find that class.
    positive: ClassVar[str | None] = None
    # Whether an account that lacks the profile which the labelled ones had goes without a score.
    needs_profile: ClassVar[bool] = False
    # Whether its scores keep up with a collection, and new accounts get theirs in seconds.
    is_live: ClassVar[bool] = False
    # The advice in the error for too few labels.
    how_to_label: ClassVar[str] = "load more labels, or see `flockgraph review`"
    # Goes with every score and every metric.
    caveat: ClassVar[str] = "The probabilities hold among cases that are like the labelled ones."

    models = MODELS
    # Folds reward luck where labels are few, and hide how a model does on newer examples.
    selection = SelectionRule(metrics=("rce",), preferred="stack")
    headlines = ("accuracy",)
    splits = ("given", "folds")
    split_help = "By default the labels' own split, if it has a test."

    @abstractmethod
    def labels(self, snapshot: Snapshot) -> pl.DataFrame:
        """A row for each user or tweet of the snapshot, with the texts `label`, `split`, `group`.

        Any may be null. Only labels among `classes` count, and the split `test` is held out.
        """

    def may_be_labelled(self, snapshot: Snapshot) -> np.ndarray:
        """A mask of the nodes among which a stored model looks for those it was fitted on."""
        return np.ones(len(ids(snapshot, self.entity)), bool)

    def require_labels(self, sizes: dict[str, int], where: str = "outside the test split") -> None:
        """Refuse to go on with too few labels. `sizes` has their number for each class."""
        if need := lacking(sizes, self.positive is not None):
            found = ", ".join(f"{size:,} {name}" for name, size in sizes.items())[:200] or "none"
            raise NotReady(f"{need[:-1]} {where}, and found {found}; {self.how_to_label}.")

    @property
    def plural(self) -> str:
        return PLURALS[self.entity]

    @property
    def positives(self) -> str:
        """The words for several examples of the last class."""
        return f"{self.plural} labelled {self.classes[-1]}"

    @property
    def key_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return (f"{self.entity}_id",)

    @property
    def score_columns(self) -> tuple[str, ...]:
        return self.class_columns

    @property
    def class_columns(self) -> tuple[str, ...]:
        """Each class's name, unless another column of the table has that."""
        taken = (*self.key_columns, "label")
        return tuple(f"{name}_probability" if name in taken else name for name in self.classes)

    @property
    def score_property(self) -> str:
        """The first of the `properties`, which every scored node has."""
        return class_properties(self.name)[0]

    def likeliest_classes(self, probabilities: np.ndarray) -> pl.Series:
        """Each row's `label`, or null where it has no probabilities."""
        labels = pl.Series("label", self.classes)[likeliest(probabilities)]
        return labels.set(pl.Series(np.isnan(probabilities[:, 0])), None)

    def properties(self, probabilities: np.ndarray, model_id: str) -> pl.DataFrame:
        """What a scoring writes to the graph, with a row for each of `probabilities`."""
        values = (self.likeliest_classes(probabilities), probabilities.max(axis=1), probabilities)
        return pl.DataFrame(
            dict(zip(class_properties(self.name), (*values, model_id), strict=True))
        )

    def rankings(
        self, snapshot: Snapshot, classifier: Classifier, probabilities: np.ndarray
    ) -> dict[str, pl.Series]:
        """More `properties` by name, which only a scoring of all nodes can give."""
        return {}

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
        new = labelled.where(predictor.is_new(snapshot, labelled, self.classes))
        chances = predictor.probabilities(snapshot, new.numbers)
        scored = ~np.isnan(chances[:, 0])
        chances = chances[scored] @ predictor.translation(self.classes)
        metrics = measure(new.labels[scored], chances, self.positive).get("overall", {})
        if last and metrics == last["metrics"]:
            return None
        return {"outcomes": int(scored.sum()), "metrics": metrics}

    def trained_on(self, card: Card) -> str:
        """A sentence on the labels of a model, to go with its scores."""
        groups = card["data"]["groups"]
        sources = f", from the groups {', '.join(groups)}" if 0 < len(groups) <= 10 else ""
        sources += ", in another study" if "imported" in card else ""
        (first, size), *others = card["data"]["labels"].items()
        parts = [f"{size:,} {_plural(card)} labelled {first}"]
        parts += [f"{size:,} labelled {name}" for name, size in others]
        return f"Trained on {', '.join(parts[:-1])} and {parts[-1]}{sources}."

    def card_words(self, card: Card, part: str) -> CardWords:
        counts = ", ".join(f"{name} {size:,}" for name, size in card["data"]["labels"].items())
        return CardWords(
            fitted=f"{card['data']['rows']['fitted']:,} {_plural(card)}: {counts}",
            rows=f"labelled {_plural(card)}",
            untested="The labels have no test split",
        )

    def report_words(self, comparison: Comparison) -> ReportWords:
        data = comparison["data"]
        how = f"{data['runs']} folds"
        if data["split"] == "given":
            how = f"the given test split, with {data['runs']} seeds"
        return ReportWords(
            heading=f"Test: {data['rows']['test']:,} labelled {_plural(comparison)} in {how}. "
            "Each figure is the mean over those runs ± its standard deviation.",
            remarks=[],
            footnote="ECE is the mean gap between a probability and how often it comes true, over "
            "ten bands. AUC and the macro figures are means over the classes.",
            groups="",
            roc_axes=("others taken for this class", "this class found"),
        )


def _plural(result: Card | Comparison) -> str:
    return PLURALS[result["data"].get("entity", "user")]
