"""Labelled accounts or posts in folds and a test, as the selection and the training use them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from graph.core.clock import iso
from graph.core.errors import NotReady
from graph.snapshot.files import Snapshot
from ml.core.candidate import Report
from ml.core.experiment import Experiment
from ml.core.inputs import varying_columns
from ml.core.plan import Plan
from ml.core.results import Card, Metrics
from ml.node import inputs, profiles
from ml.node.as_of import as_of
from ml.node.classifier import Classifier, is_known, profile_fields
from ml.node.edges import ids
from ml.node.labels import FOLDS, Labelled, digests, split_labels
from ml.node.metrics import confusion, log_likelihood, measure, rce_by_example
from ml.node.model import Folds, NodeModel, Setup
from ml.node.neighbourhood import neighbourhood_of
from ml.node.shares import HeldOut
from ml.node.task import NodeTask
from ml.node.ties import ties

FEW_LABELS = 100


def usable_labels(
    task: NodeTask, snapshot: Snapshot, plan: Plan
) -> tuple[Snapshot, Labelled, Labelled]:
    """The graph before `plan.until`, and its labelled examples to learn from and to test on.

    One that is nothing but a label teaches nothing, and is left out.
    """
    if plan.until is not None:
        snapshot = as_of(snapshot, plan.until, late_profiles=plan.late_profiles)
    parts = split_labels(task, snapshot, plan)
    train, test = (
        part.where(is_known(snapshot, part.numbers, task.entity, (), 0)) for part in parts
    )
    return snapshot, train, test


def notes(task: NodeTask, train: Labelled) -> list[str]:
    """What a reader of the metrics has to know about the labels."""
    label, size = min(train.class_sizes(task).items(), key=lambda item: item[1])
    few = f"With only {size} {task.plural} labelled {label}, these figures are rough."
    return [few, task.caveat] if size < FEW_LABELS else [task.caveat]


class NodeExperiment(Experiment[NodeModel]):
    """Models are cross-validated on `train`, so all of it is both fitted and validated on."""

    def __init__(
        self, task: NodeTask, plan: Plan, snapshot: Snapshot, train: Labelled, test: Labelled
    ) -> None:
        task.require_labels(train.class_sizes(task))
        self.task, self.plan, self.snapshot = task, plan, snapshot
        self.train, self.test = train, test
        self.setup = _setup(task, snapshot, plan, train)
        labels = np.full(len(ids(snapshot, task.entity)), np.nan)
        labels[train.numbers] = train.labels
        self.neighbourhood = neighbourhood_of(snapshot, train.numbers, self.setup, labels)

    def tuning(self, report: Report, tuned: Callable[[str], NodeModel], budgeted: bool) -> Folds:
        fold = self.train.folds(self.plan.seed)
        return Folds(self.neighbourhood, self.train.labels, fold, self.plan.device, report, tuned)

    def validate(self, model: NodeModel) -> tuple[Metrics, np.ndarray]:
        labels, chances = self.train.labels, softmax(model.out_of_fold, axis=1)
        return measure(labels, chances, self.task.positive), rce_by_example(labels, chances)

    def test_scores(self, model: NodeModel) -> np.ndarray:
        """Probabilities [test rows, classes]."""
        return self._probabilities(self.predictor(model), self.test.numbers)

    def measure(self, test_scores: np.ndarray) -> Metrics:
        return measure(self.test.labels, test_scores, self.task.positive)

    def challenge(
        self, model: NodeModel, test_scores: np.ndarray, champion: Classifier
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """On the labels that are new to `champion`, and for `model` by its out-of-fold scores."""
        is_new = champion.is_new(self.snapshot, self.train, self.task.classes)
        new = self.train.where(is_new)
        return (
            "log-likelihood",
            log_likelihood(new.labels, self.predictor(model).chances(model.out_of_fold[is_new])),
            log_likelihood(new.labels, self._probabilities(champion, new.numbers)),
        )

    def digest(self) -> str:
        described = json.dumps([self._digests(), asdict(self.setup)])
        return hashlib.sha256(described.encode() + self.train.labels.tobytes()).hexdigest()

    def available_inputs(self) -> dict[str, bool]:
        names = self.setup.inputs
        return {
            "profiles": any(name in profiles.INPUTS or inputs.is_loaded(name) for name in names),
            "edges": bool(self.setup.relations),
        }

    def card(self) -> Card:
        plan, fitted = self.plan, len(self.train.numbers)
        until = plan.until or self.setup.epoch  # 0 in a graph without any time.
        return {
            "calibrated": True,
            "setup": {"seed": plan.seed},
            "data": {
                "since": plan.since and iso(plan.since),
                "until": iso(until) if until else None,
                "entity": self.task.entity,
                "classes": list(self.task.classes),
                "labels": self.train.class_sizes(self.task),
                "groups": sorted({group for group in self.train.groups if group}),
                "inputs": list(self.setup.inputs),
                "relations": list(self.setup.relations),
                "rows": {"fitted": fitted, "validation": fitted, "test": len(self.test.numbers)},
            },
            "notes": notes(self.task, self.train),
        }

    def details(self, model: NodeModel, test_scores: np.ndarray) -> Card:
        if self.measure(test_scores):
            return {"confusion": confusion(self.task.classes, self.test.labels, test_scores)}
        return {"confusion": confusion(self.task.classes, self.train.labels, model.out_of_fold)}

    def predictor(self, model: NodeModel) -> Classifier:
        labels = dict(zip(self._digests(), self.train.labels.tolist(), strict=True))
        # Laplace's rule of succession: n labels without an error warrant (n + 1) / (n + 2).
        # The score of a positive class stays as it is, since users keep thresholds on it.
        doubt = 0 if self.task.positive else 2 / (len(labels) + 2)
        held_out = HeldOut.of(self.train.labels, softmax(model.out_of_fold, axis=1))
        return Classifier(self.task, model, labels, held_out, doubt)

    def _digests(self) -> list[str]:
        return digests(self.snapshot, self.task.entity, self.train.numbers)

    def _probabilities(self, classifier: Classifier, numbers: np.ndarray) -> np.ndarray:
        """An example about which too little is known still counts, with the classes' shares."""
        chances = classifier.probabilities(self.snapshot, numbers)
        chances = np.where(np.isnan(chances), classifier.model.setup.shares, chances)
        return chances @ classifier.translation(self.task.classes)


def _setup(task: NodeTask, snapshot: Snapshot, plan: Plan, train: Labelled) -> Setup:
    """Choose the inputs that vary and the relations that occur among the training examples."""
    epoch, numbers = profiles.newest_time(snapshot, plan.until), train.numbers
    names = np.array(inputs.available(snapshot, numbers, task.entity))
    values = inputs.compute(snapshot, numbers, names.tolist(), epoch, task.entity)
    varying = varying_columns(values)
    if not varying.any():
        raise NotReady(
            f"Nothing tells the labelled {task.plural} apart; load profiles, posts or follows."
        )
    # With hardly an example of a field's absence, no model can have learned what it means.
    usual = set(names[np.isnan(values).sum(axis=0) < FOLDS].tolist())
    fields = profile_fields(snapshot, numbers) if task.needs_profile else []
    relations = ties(snapshot) if task.entity == "user" else {}
    # A class that only the test has gets half a label, so that it stays possible.
    sizes = np.bincount(train.labels, minlength=len(task.classes)).clip(0.5)
    return Setup(
        inputs=names[varying].tolist(),
        typical=np.nanmedian(values[:, varying], axis=0).tolist(),
        expected=[name for name in fields if name in usual],
        relations=[name for name, (users, _) in relations.items() if np.isin(users, numbers).any()],
        epoch=epoch,
        seed=plan.seed,
        entity=task.entity,
        classes=list(task.classes),
        shares=(sizes / sizes.sum()).tolist(),
        positives=task.positives,
    )
