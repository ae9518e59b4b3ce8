"""Choose a bot model by cross-validation, and test it once on labels that it never saw."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import expit

from graph.core.clock import iso
from graph.core.errors import NotReady
from graph.snapshot.files import Snapshot
from ml.core.catalogue import Report
from ml.core.challenge import verdict
from ml.core.plan import Plan
from ml.core.registry import Card, new_card
from ml.core.selection import CLEAR, Elsewhere, Trials, within_noise
from ml.link.encodings import varying
from ml.link.metrics import Metrics, entropy
from ml.node import inputs, profiles
from ml.node.detector import Detector, is_known, profile_fields
from ml.node.labels import MIN_LABELS, Labelled, digests, labelled
from ml.node.metrics import by_account, measure
from ml.node.model import BotModel, Folds, Setup
from ml.node.models import MODELS
from ml.node.neighbourhood import area
from ml.node.notes import lacking, notes
from ml.node.past import as_of
from ml.node.ties import ties

STACK = "stack"


class BotTrials(Trials[BotModel]):
    """Models tuned on the same accounts and folds."""

    catalogue, reserve = MODELS, 1

    def __init__(self, snapshot: Snapshot, plan: Plan, pool: Labelled, report: Report) -> None:
        super().__init__(plan.settings, report)
        pool.require()
        self.snapshot, self.plan, self.pool = snapshot, plan, pool
        self.setup = setup = _setup(snapshot, plan, pool)
        known = np.full(len(snapshot.user_ids), np.nan)
        known[pool.users] = pool.labels
        self.area = area(snapshot, pool.users, setup.inputs, setup.relations, setup.epoch, known)

    def prepared(
        self, name: str, settings: Mapping[str, Any], budgeted: bool
    ) -> tuple[BotModel, Folds]:
        return MODELS.kind(name)(self.setup, settings), Folds(
            self.area,
            self.pool.labels,
            self.pool.folds(self.plan.seed),
            self.plan.device,
            self.reporter(name),
            lambda member: self.done[member].model,
        )

    def judged(self, model: BotModel) -> tuple[Metrics, np.ndarray]:
        judged = self.pool.labels, expit(model.held_out)
        return measure(*judged), by_account(*judged)

    def best(self, names: Sequence[str]) -> str:
        """The stack, unless nothing was learned or the usual choice is clearly ahead of it.

        Folds reward luck where labels are few, and hide how a model does on newer accounts.
        """
        usual = super().best(names)
        if usual in MODELS.baselines or STACK not in names or STACK not in self.done:
            return usual
        lead = self.done[usual].by_query - self.done[STACK].by_query
        return STACK if within_noise(lead, CLEAR) else usual

    def digest(self) -> str:
        known = json.dumps([digests(self.snapshot, self.pool.users), asdict(self.setup)]).encode()
        return hashlib.sha256(known + self.pool.labels.tobytes()).hexdigest()

    def detector(self, name: str) -> Detector:
        labels = zip(digests(self.snapshot, self.pool.users), self.pool.labels, strict=True)
        return Detector(self.done[name].model, {digest: int(label) for digest, label in labels})

    def scores(self, name: str, users: np.ndarray) -> np.ndarray:
        """An account about which too little is known still counts, at the base rate."""
        found = self.detector(name).scores(self.snapshot, users)
        return np.nan_to_num(found, nan=self.setup.base_rate)

    def tested(self, names: Iterable[str], users: np.ndarray) -> dict[str, np.ndarray]:
        """The scores for `users` of each tuned model among `names` that does not fail on them."""
        scores = {}
        for name in (name for name in names if name in self.done):
            self.report(f"Testing {name}")
            with self.isolated(name):
                scores[name] = self.scores(name, users)
        return scores


def accounts(snapshot: Snapshot, plan: Plan) -> tuple[Snapshot, Labelled, Labelled]:
    """The graph before `plan.until`, and its labelled accounts to learn from and to test on.

    An account that is nothing but a label teaches nothing, and is left out.
    """
    if plan.until is not None:
        snapshot = as_of(snapshot, plan.until, late_profiles=plan.late_profiles)
    pool, test = (
        part.where(is_known(snapshot, part.users, (), 0)) for part in labelled(snapshot, plan)
    )
    return snapshot, pool, test


def trials_for(snapshot: Snapshot, plan: Plan, report: Report) -> BotTrials:
    snapshot, pool, _ = accounts(snapshot, plan)
    return BotTrials(snapshot, plan, pool, report)


def train(
    snapshot: Snapshot,
    plan: Plan,
    report: Report = lambda step: None,
    elsewhere: Elsewhere | None = None,
    champion: Detector | None = None,
) -> tuple[Card, Detector]:
    """Train `plan.model`, or else those that fit the budget, and keep the best.

    Its held-out scores are set against a `champion`'s, on the labels that are new to that.
    """
    started = time.monotonic()
    candidates, deadline = ([plan.model], None) if plan.model else (MODELS.names(), plan.deadline())
    report("Preparing the labelled accounts")
    snapshot, pool, test = accounts(snapshot, plan)
    trials = BotTrials(snapshot, plan, pool, report)
    trials.run(candidates, deadline, elsewhere)
    scores = trials.tested(MODELS.baselines, test.users)
    # A winner that fails in its test gives way to the next best.
    while (best := trials.best(candidates)) not in scores:
        scores |= trials.tested([best], test.users)
    results = {name: measure(test.labels, values) for name, values in scores.items()}
    model = trials.done[best].model
    card = new_card("bots", best, time.monotonic() - started) | {
        "calibrated": True,
        "setup": {"seed": plan.seed},
        "settings": model.settings.model_dump(),
        "data": {
            "since": plan.since and iso(plan.since),
            "until": iso(plan.until or trials.setup.epoch),
            "labels": pool.counts(),
            "groups": sorted({group for group in pool.groups if group}),
            "inputs": list(trials.setup.inputs),
            "relations": list(trials.setup.relations),
            "rows": {
                "fitted": len(pool.users),
                "validation": len(pool.users),
                "test": len(test.users),
            },
        },
        "metrics": {
            "validation": {name: trial.validation for name, trial in trials.done.items()},
            "test": results if results[best] else None,
        },
        "skipped": trials.skipped,
        "lacked": lacking(model),
        "notes": notes(pool),
    }
    if champion:
        new = champion.is_new(snapshot, pool)
        theirs = champion.scores(snapshot, pool.users[new])
        both = expit(model.held_out[new]), np.nan_to_num(theirs, nan=champion.model.setup.base_rate)
        likelihoods = (-entropy(pool.labels[new], scores) for scores in both)
        card["challenge"] = verdict("bots", "log-likelihood", *likelihoods)
    return card, trials.detector(best)


def _setup(snapshot: Snapshot, plan: Plan, pool: Labelled) -> Setup:
    epoch = profiles.newest_time(snapshot, plan.until)
    names = np.array(inputs.available(snapshot, pool.users))
    values = inputs.compute(snapshot, pool.users, names.tolist(), epoch)
    kept = varying(values)
    if not kept.any():
        raise NotReady(
            "Nothing tells the labelled accounts apart; load their profiles, posts or follows."
        )
    # With hardly an example of a field's absence, no model can have learned what it means.
    usual = set(names[np.isnan(values).sum(axis=0) < MIN_LABELS].tolist())
    return Setup(
        inputs=names[kept].tolist(),
        typical=np.nanmedian(values[:, kept], axis=0).tolist(),
        expected=[name for name in profile_fields(snapshot, pool.users) if name in usual],
        relations=[
            name for name, (own, _) in ties(snapshot).items() if np.isin(own, pool.users).any()
        ],
        epoch=epoch,
        base_rate=float(pool.labels.mean()),
        seed=plan.seed,
    )
