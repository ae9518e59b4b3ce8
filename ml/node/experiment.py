"""Labelled accounts in folds and a test, as the selection and the training use them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from scipy.special import expit

from graph.core.clock import iso
from graph.core.errors import NotReady
from graph.snapshot.files import Snapshot
from ml.core.candidate import Importance, Report
from ml.core.experiment import Experiment
from ml.core.inputs import varying_columns
from ml.core.metrics import cross_entropy
from ml.core.plan import Plan
from ml.core.results import Card, Metrics
from ml.node import inputs, profiles
from ml.node.as_of import as_of
from ml.node.classifier import Classifier, is_known, profile_fields
from ml.node.labels import MIN_LABELS, Labelled, digests, require_labels, split_labels
from ml.node.metrics import measure, rce_by_account
from ml.node.model import Folds, NodeModel, Setup
from ml.node.neighbourhood import neighbourhood_of
from ml.node.task import NodeTask
from ml.node.ties import ties

FEW_LABELS = 100


def usable_labels(
    task: NodeTask, snapshot: Snapshot, plan: Plan
) -> tuple[Snapshot, Labelled, Labelled]:
    """The graph before `plan.until`, and its labelled accounts to learn from and to test on.

    An account that is nothing but a label teaches nothing, and is left out.
    """
    if plan.until is not None:
        snapshot = as_of(snapshot, plan.until, late_profiles=plan.late_profiles)
    parts = split_labels(task, snapshot, plan)
    train, test = (part.where(is_known(snapshot, part.users, (), 0)) for part in parts)
    return snapshot, train, test


def class_sizes(task: NodeTask, labelled: Labelled) -> dict[str, int]:
    return dict(zip(task.classes, labelled.class_sizes(), strict=True))


def notes(task: NodeTask, train: Labelled) -> list[str]:
    """What a reader of the metrics has to know about the labels."""
    label, size = min(class_sizes(task, train).items(), key=lambda item: item[1])
    few = f"With only {size} accounts labelled {label}, these figures are rough."
    return [few, task.caveat] if size < FEW_LABELS else [task.caveat]


class NodeExperiment(Experiment[NodeModel]):
    """Models are cross-validated on `train`, so all of it is both fitted and validated on."""

    def __init__(
        self, task: NodeTask, plan: Plan, snapshot: Snapshot, train: Labelled, test: Labelled
    ) -> None:
        require_labels(task, train)
        self.task, self.plan, self.snapshot = task, plan, snapshot
        self.train, self.test = train, test
        self.setup = _setup(task, snapshot, plan, train)
        labels = np.full(len(snapshot.user_ids), np.nan)
        labels[train.users] = train.labels
        self.neighbourhood = neighbourhood_of(snapshot, train.users, self.setup, labels)

    def tuning(self, report: Report, tuned: Callable[[str], NodeModel], budgeted: bool) -> Folds:
        fold = self.train.folds(self.plan.seed)
        return Folds(self.neighbourhood, self.train.labels, fold, self.plan.device, report, tuned)

    def validate(self, model: NodeModel) -> tuple[Metrics, np.ndarray]:
        labels, scores = self.train.labels, expit(model.out_of_fold)
        return measure(labels, scores, self.task.classes[0]), rce_by_account(labels, scores)

    def test_scores(self, model: NodeModel) -> np.ndarray:
        return self._scores(self.predictor(model), self.test.users)

    def measure(self, test_scores: np.ndarray) -> Metrics:
        return measure(self.test.labels, test_scores, self.task.classes[0])

    def challenge(
        self, model: NodeModel, test_scores: np.ndarray, champion: Classifier
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """On the labels that are new to `champion`, and for `model` by its out-of-fold scores."""
        is_new = champion.is_new(self.snapshot, self.train)
        new = self.train.where(is_new)
        return (
            "log-likelihood",
            -cross_entropy(new.labels, expit(model.out_of_fold[is_new])),
            -cross_entropy(new.labels, self._scores(champion, new.users)),
        )

    def digest(self) -> str:
        described = json.dumps([digests(self.snapshot, self.train.users), asdict(self.setup)])
        return hashlib.sha256(described.encode() + self.train.labels.tobytes()).hexdigest()

    def available_inputs(self) -> dict[str, bool]:
        names = self.setup.inputs
        return {
            "profiles": any(name in profiles.INPUTS or inputs.is_loaded(name) for name in names),
            "edges": bool(self.setup.relations),
        }

    def importance(self, model: NodeModel) -> dict[str, Importance]:
        """Under the name of the first class, which the model does not know."""
        return dict(zip(self.task.classes, model.importance().values(), strict=False))

    def card(self) -> Card:
        plan, fitted = self.plan, len(self.train.users)
        return {
            "calibrated": True,
            "setup": {"seed": plan.seed},
            "data": {
                "since": plan.since and iso(plan.since),
                "until": iso(plan.until or self.setup.epoch),
                "labels": class_sizes(self.task, self.train),
                "groups": sorted({group for group in self.train.groups if group}),
                "inputs": list(self.setup.inputs),
                "relations": list(self.setup.relations),
                "rows": {"fitted": fitted, "validation": fitted, "test": len(self.test.users)},
            },
            "notes": notes(self.task, self.train),
        }

    def predictor(self, model: NodeModel) -> Classifier:
        labels = zip(digests(self.snapshot, self.train.users), self.train.labels, strict=True)
        return Classifier(self.task, model, {digest: int(label) for digest, label in labels})

    def _scores(self, classifier: Classifier, users: np.ndarray) -> np.ndarray:
        """An account about which too little is known still counts, at the base rate."""
        scores = classifier.scores(self.snapshot, users)
        return np.nan_to_num(scores, nan=classifier.model.setup.base_rate)


def _setup(task: NodeTask, snapshot: Snapshot, plan: Plan, train: Labelled) -> Setup:
    """Choose the inputs that vary and the relations that occur among the training accounts."""
    epoch = profiles.newest_time(snapshot, plan.until)
    names = np.array(inputs.available(snapshot, train.users))
    values = inputs.compute(snapshot, train.users, names.tolist(), epoch)
    varying = varying_columns(values)
    if not varying.any():
        raise NotReady(
            "Nothing tells the labelled accounts apart; load their profiles, posts or follows."
        )
    # With hardly an example of a field's absence, no model can have learned what it means.
    usual = set(names[np.isnan(values).sum(axis=0) < MIN_LABELS].tolist())
    return Setup(
        inputs=names[varying].tolist(),
        typical=np.nanmedian(values[:, varying], axis=0).tolist(),
        expected=[name for name in profile_fields(snapshot, train.users) if name in usual],
        relations=[
            name for name, (users, _) in ties(snapshot).items() if np.isin(users, train.users).any()
        ],
        epoch=epoch,
        base_rate=float(train.labels.mean()),
        seed=plan.seed,
        positives=task.plural(task.classes[0]),
    )
