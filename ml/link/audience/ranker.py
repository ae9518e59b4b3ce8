"""Trees that say who on a shortlist will be the next to engage, and with which actions."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count
from scipy.special import expit, softmax
lazy import lightgbm as lgb

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.candidate import Files, nested, within
from ml.core.tree_scorer import CompiledTrees
from ml.link import features, inputs
from ml.link.audience import shortlist
from ml.link.audience.examples import chance_drawn
from ml.link.examples import Examples
from ml.link.model import Effects, Setup
from ml.link.pairs import Pairs
lazy from ml.core.boosting import boosters_of, compiled, dataset, grow
lazy from ml.text.vectors import TweetVectors

# Of a pair's features, those that differ between readers, and a few that say which signs to trust.
_OF_PAIRS = re.compile(
    "(reader|pair|reverse|author_(to|follows)|tweet_is)_.*|(tweet|author)_engagements"
    "|tweet_(age_seconds|seconds_since_event_.*)|author_profile_followers_count"
)
INPUTS = (*shortlist.NAMES, *filter(_OF_PAIRS.fullmatch, features.INPUTS))
# Reading texts takes long, so only those of this many users at the top of a shortlist are read.
READ = 200
ROUNDS, ACTION_ROUNDS = 200, 30
TREES = {
    "num_leaves": 24,
    "min_data_in_leaf": 50,
    "learning_rate": 0.1,
    "lambda_l2": 30,
    "max_delta_step": 3,
    "feature_fraction": 0.25,
    "extra_trees": True,
}


@dataclass(frozen=True)
class AudienceRanker:
    """The first of `trees` says who is next, and one for each learned action what they do."""

    setup: Setup
    names: tuple[str, ...]
    text: TweetVectors | None
    trees: list[CompiledTrees]

    @classmethod
    def fit(cls, snapshot: Snapshot, examples: Examples, setup: Setup) -> AudienceRanker:
        sample, late = examples.sample(50_000, setup.seed).pairs, setup.late_profiles
        text = inputs.fit_vectors(snapshot, sample, setup.seed)
        names = ("sign_all_rank", *inputs.choose(snapshot, sample, INPUTS[1:], text, late))
        ranker = cls(setup, names, text, [])
        values = ranker._inputs(snapshot, examples.pairs)
        engaged = examples.labels.any(axis=1)
        _, starts, query = np.unique(examples.query, return_index=True, return_inverse=True)
        # A drawn user stands for those who were passed over, so the shares are the whole list's.
        stands_for = 1 / chance_drawn(values[:, 0])

        def softmax_loss(logits: np.ndarray, _: lgb.Dataset) -> tuple[np.ndarray, np.ndarray]:
            odds = np.exp(logits) * stands_for
            shares = odds / np.add.reduceat(odds, starts)[query]
            return shares - engaged, shares * (1 - shares)

        threads = min(cpu_count(), 1 + len(examples) // 100_000)
        parameters, bins = TREES | {"seed": setup.seed, "num_threads": threads}, {"max_bin": 63}
        data = dataset(values, engaged, bins)
        boosters = [grow(parameters | {"objective": softmax_loss}, data, ROUNDS)[0]]
        for action in setup.actions:
            data = dataset(values[engaged], examples.labels[engaged, action], bins)
            boosters.append(grow(parameters | {"num_leaves": 4}, data, ACTION_ROUNDS)[0])
        return replace(ranker, trees=list(map(compiled, boosters)))

    def predict(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """float64 [pairs, 4]: the chance of being the next of `pairs` to engage, with each action.

        `pairs` are one shortlist's, as `described`. An action that was not learned has NaN.
        """
        values, scores = self._inputs(snapshot, pairs), np.full((len(pairs), len(ACTIONS)), np.nan)
        if len(pairs):
            is_next, *actions = (trees.predict(values) for trees in self.trees)
            scores[:, self.setup.actions] = (softmax(is_next) * expit(actions)).T
        return scores

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        values = self._inputs(snapshot, pairs)
        shap = np.array([b.predict(values, pred_contrib=True) for b in self._boosters])[:, :, :-1]
        names, group = np.unique(list(map(_reported_as, self.names)), return_inverse=True)
        columns, unknown = dict(zip(self.names, values.T, strict=True)), np.full(len(pairs), np.nan)
        shown = np.column_stack([columns.get(name, unknown) for name in names])
        return Effects(names.tolist(), shown, (shap[0] + shap[1:]) @ np.eye(len(names))[group])

    def dump(self) -> Files:
        state = {"inputs": self.names, "trees": [trees.text for trees in self.trees]}
        text = nested("text", self.text.dump() if self.text else {})
        return {"ranker.json": json.dumps(state).encode()} | text

    @classmethod
    def restore(cls, setup: Setup, files: Files) -> AudienceRanker:
        state = json.loads(files["ranker.json"])
        text = TweetVectors.restore(stored) if (stored := within(files, "text")) else None
        trees = list(map(CompiledTrees.parse, state["trees"]))
        return cls(setup, tuple(state["inputs"]), text, trees)

    @cached_property
    def _boosters(self) -> list[lgb.Booster]:
        return boosters_of(self.trees)

    def _inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """float32 [pairs, names]. The first is the place on the shortlist, and AFFINITY is last."""
        plain = [name for name in self.names if name not in inputs.AFFINITY]
        values = inputs.compute(snapshot, pairs, plain, None, self.setup.late_profiles)
        if not (of_text := self.names[len(plain) :]):
            return values
        read = np.flatnonzero(values[:, 0] < READ)
        affinity = np.full((len(pairs), len(of_text)), np.nan, np.float32)
        affinity[read] = inputs.compute(snapshot, pairs[read], of_text, self.text, False)
        return np.hstack([values, affinity])


def _reported_as(name: str) -> str:
    """The forms of one input make one reason, under the form whose value is easiest to read."""
    if name.startswith("likeness"):
        return "likeness_share"
    return re.sub("^(sign_walk|sign_.+(?=_)).*", r"\1_rank", name)
