"""Other models' outputs, combined on rows that came after those they were fitted on.

For each action a blend of the members' log-odds is the start, and small trees over those and the
graph features correct it. Both are fitted on each half of the validation period and checked on the
other, which also gives validation scores that are fair to compare.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.blending import blend
from ml.core.boosting import compiled, grow
from ml.core.candidate import Files, Importance, dump_stack, restore_stack
from ml.core.tree_scorer import CompiledTrees
from ml.link import features, text_encoders
from ml.link.examples import Examples
from ml.link.inputs import AFFINITY
from ml.link.model import Effects, Fitting, PairModel, Tuning
from ml.link.models import MODELS
from ml.link.pairs import Pairs
from ml.link.text_model import TextModel
from ml.link.trees import action_dataset, fit_in_parallel

# With the weight that each starts from. The first is the base rate, which the others move from, and
# the last helps where behaviour drifts.
MEMBERS = {"prior": 1, "graph-gbt": 0.5, "temporal-gnn": 0.5, "recent-popularity": 0}
TEXT = "text"
MAX_ROWS = 150_000
MIN_QUERIES = 100
# The pairs whose features are held at once, for all members.
BATCH_SIZE = 2**16
# How firmly the blend is held at the starting weights, against the loss summed over all rows.
PENALTY = 50
# The summed loss that trees must save on the other half. Less is chance, and only the first stays.
MIN_GAIN = 6
MAX_ROUNDS = 200
TREES = {
    "num_leaves": 7,
    "min_data_in_leaf": 200,
    "learning_rate": 0.04,
    "lambda_l2": 50,
    "feature_fraction": 0.3,
}


class Combiner(NamedTuple):
    """For one action and one half: a weight for each member, and the trees that correct them."""

    weights: np.ndarray
    trees: CompiledTrees


class Model(PairModel):
    tuning_cost, scoring_cost = 0.6, 7
    members = tuple(MEMBERS)
    expected_inputs = ("text",)
    learns_audiences = reads_segments = True

    def obstacle(self, tuning: Tuning) -> str | None:
        if min(half.query_count() for half in _halves(tuning.valid)[1]) < MIN_QUERIES:
            return f"it needs {MIN_QUERIES} outcomes in each half of the validation period"
        return None

    def extra_seconds(self, tuning: Tuning) -> float:
        return text_encoders.sentence_seconds(tuning)

    def tune(self, tuning: Tuning) -> None:
        # Copies, so that this refit leaves the members fit to be tested on their own.
        self.models = {name: tuning.tuned(name).copy() for name in MEMBERS}
        if text_encoders.has_text(tuning, tuning.train):
            self.models[TEXT] = TextModel(self.setup, {})
            self.models[TEXT].tune(tuning)
        tuning.report("combining the members")
        valid = tuning.valid.sample(MAX_ROWS, self.setup.seed)
        self.names = self.varying_features(tuning.snapshot, valid, features.INPUTS)
        self.middle, halves = _halves(valid)
        logits, values = zip(*(self._inputs(tuning.snapshot, h.pairs) for h in halves), strict=True)

        def fit(action: int, threads: int) -> list[Combiner]:
            column, fits, rounds = self.setup.actions.index(action), [], []
            parameters = TREES | {"seed": self.setup.seed, "num_threads": threads}
            for fitted, held_out in ((0, 1), (1, 0)):
                weights = self._blend(logits[fitted][column], halves[fitted], action)
                train, check = (
                    action_dataset(
                        np.hstack([logits[half][column], values[half]], dtype=np.float32),
                        halves[half],
                        action,
                        init_score=_blended(logits[half][column], weights),
                    )
                    for half in (fitted, held_out)
                )
                booster, losses = grow(parameters, train, MAX_ROUNDS, check.set_reference(train))
                self.curves[f"{ACTIONS[action]}, half {fitted + 1}"] = losses
                helps = (losses[0] - min(losses)) * check.num_data() > MIN_GAIN
                fits.append((weights, train))
                rounds.append(booster.current_iteration() if helps else 1)
            # Each half takes the other's number of trees, which its own check had no part in.
            return [
                Combiner(weights, compiled(grow(parameters, train, count)[0]))
                for (weights, train), count in zip(fits, reversed(rounds), strict=True)
            ]

        self.combiners = fit_in_parallel(fit, self.setup.actions, len(valid))

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        for name, model in self.models.items():
            if name in fitting.refitted:
                self.models[name] = fitting.refitted[name]
            else:
                model.refit(fitting, examples)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return expit(self._logits(snapshot, pairs).mean(axis=1)).T

    def validation_score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        early, late = self._logits(snapshot, pairs).swapaxes(0, 1)
        return expit(np.where(pairs.at < self.middle, late, early)).T

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        """The members' effects, by their weights in the blend, without the trees' correction."""
        weights = np.array([[half.weights for half in halves] for halves in self.combiners])
        pairs = self._with_features(snapshot, pairs)
        values: dict[str, np.ndarray] = {}
        total: dict[str, np.ndarray] = {}
        for model, weight in zip(self.models.values(), weights.mean(axis=1).T, strict=True):
            if not (effects := model.effects(snapshot, pairs)):
                continue
            for column, name in enumerate(effects.names):
                values[name] = effects.values[:, column]
                total[name] = total.get(name, 0) + weight[:, None] * effects.log_odds[:, :, column]
        return Effects(
            list(values), np.column_stack(list(values.values())), np.dstack(list(total.values()))
        )

    def importance(self) -> dict[str, Importance]:
        return self.models["graph-gbt"].importance()

    def dump(self) -> Files:
        layers = [
            [{"weights": weights.tolist(), "trees": trees.text} for weights, trees in halves]
            for halves in self.combiners
        ]
        return (
            dump_stack({"features": self.names, "layers": layers}, self.models)
            | self.audience_files()
        )

    def restore(self, files: Files) -> None:
        state, self.models = restore_stack(
            files, self.setup, lambda name: TextModel if name == TEXT else MODELS.kind(name)
        )
        self.names = tuple(state["features"])
        self.combiners = [
            [Combiner(np.array(h["weights"]), CompiledTrees.parse(h["trees"])) for h in halves]
            for halves in state["layers"]
        ]

    def feature_names(self) -> tuple[str, ...]:
        of_members = (name for model in self.models.values() for name in model.feature_names())
        # Each member has text vectors of its own.
        return tuple(n for n in dict.fromkeys([*self.names, *of_members]) if n not in AFFINITY)

    def _with_features(self, snapshot: Snapshot, pairs: Pairs) -> Pairs:
        """`pairs` carrying the features of the stack and of all members, each computed once."""
        names = self.feature_names()
        return pairs.with_features(names, self.features(snapshot, pairs, names))

    def _inputs(self, snapshot: Snapshot, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The members' log-odds [actions, pairs, members] and the trees' features [pairs, any].

        The first member's log-odds are the base rate's, and the others' are relative to those.
        """
        pairs = self._with_features(snapshot, pairs)
        scores = [self.models[name].score(snapshot, pairs) for name in MEMBERS]
        values = self.features(snapshot, pairs, self.names)
        if isinstance(text := self.models.get(TEXT), TextModel):
            text_inputs = text.inputs(snapshot, pairs)
            scores.append(text.score_inputs(text_inputs))
            values = np.hstack([values, text_inputs[:, : len(AFFINITY)]])
        logits = logit(np.dstack([score.T for score in scores]).clip(1e-9, 1 - 1e-9))
        logits[:, :, 1:] -= logits[:, :, :1]
        return logits, values

    def _logits(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """Each combiner's log-odds, as [actions, halves, pairs]."""
        out = np.empty((len(self.combiners), 2, len(pairs)))
        for first in range(0, len(pairs), BATCH_SIZE):
            rows = slice(first, first + BATCH_SIZE)
            logits, values = self._inputs(snapshot, pairs[rows])
            for action, (members, halves) in enumerate(zip(logits, self.combiners, strict=True)):
                inputs = np.hstack([members, values], dtype=np.float32)
                out[action, :, rows] = [_blended(members, w) + t.predict(inputs) for w, t in halves]
        return out

    def _blend(self, logits: np.ndarray, examples: Examples, action: int) -> np.ndarray:
        """The weights [members] for one action's `logits` [pairs, members]. The first is 1."""
        rows, labels = examples.labelled(action)
        start = np.array([MEMBERS.get(name, 0) for name in self.models], np.float64)
        terms = logits[rows]
        return np.append(1, blend(terms[:, 0], terms[:, 1:], labels, start[1:], PENALTY))


def _blended(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (logits * weights).sum(axis=1)


def _halves(examples: Examples) -> tuple[int, list[Examples]]:
    """The median time, and the rows before and from it."""
    middle = int(np.median(examples.pairs.at))
    return middle, [examples[examples.pairs.at < middle], examples[examples.pairs.at >= middle]]
