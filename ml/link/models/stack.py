"""Other models' outputs, combined on rows that came after those they were fitted on.

For each action a blend of the members' log-odds is the start, and small trees over those and the
graph features correct it. Both are fitted on each half of the validation period and checked on the
other, which also gives validation scores that are fair to compare.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.blending import blend
from ml.core.boosting import dataset, grow
from ml.core.catalogue import Files, nested, within
from ml.core.tree_scorer import Forest
from ml.link import features
from ml.link.examples import Examples
from ml.link.model import Effects, EngagementModel, Fitting, Tuning
from ml.link.models import MODELS
from ml.link.pairs import Pairs
from ml.link.trees import side_by_side
from ml.text import encoders
from ml.text.model import AFFINITY, TextModel

# With the share that each starts from. The first is the base rate, which the others move from, and
# the last helps where behaviour drifts.
MEMBERS = {"prior": 1, "graph-gbt": 0.5, "temporal-gnn": 0.5, "recent-popularity": 0}
TEXT = "text"
MAX_ROWS = 150_000
MIN_QUERIES = 100
# How firmly the blend is held at the starting shares, against the loss summed over all rows.
PULL = 50
# The summed loss that trees must save on the other half. Less is chance, and only the first stays.
EVIDENCE = 6
TREES = {
    "num_leaves": 7,
    "min_data_in_leaf": 200,
    "learning_rate": 0.04,
    "lambda_l2": 50,
    "feature_fraction": 0.3,
}


class Layer(NamedTuple):
    """`weights` has one for each member. `trees` is `forest` in LightGBM's text."""

    weights: np.ndarray
    trees: str
    forest: Forest

    @classmethod
    def of(cls, weights: Sequence[float] | np.ndarray, trees: str) -> Layer:
        return cls(np.array(weights), trees, Forest.parse(trees))


class Model(EngagementModel):
    tuning_cost, scoring_cost = 0.6, 7
    members = tuple(MEMBERS)
    wants = ("text",)

    def obstacle(self, tuning: Tuning) -> str | None:
        if min(len(np.unique(half.query)) for half in _halves(tuning.valid)[1]) < MIN_QUERIES:
            return f"it needs {MIN_QUERIES} outcomes in each half of the validation period"
        return None

    def extra_seconds(self, tuning: Tuning) -> float:
        return encoders.sentence_seconds(tuning)

    def tune(self, tuning: Tuning) -> None:
        self.parts = {name: tuning.tuned(name).copy() for name in MEMBERS}
        if encoders.has_text(tuning, tuning.train):
            self.parts[TEXT] = TextModel(self.setup, {})
            self.parts[TEXT].tune(tuning)
        tuning.report("combining the members")
        valid = tuning.valid.sample(MAX_ROWS, self.setup.seed)
        self.names = self.useful_features(tuning.snapshot, valid, features.INPUTS)
        self.middle, halves = _halves(valid)
        inputs = [self._inputs(tuning.snapshot, half.pairs) for half in halves]

        def fit(action: int, threads: int) -> list[Layer]:
            column, parts, rounds = self.setup.actions.index(action), [], []
            parameters = TREES | {"seed": self.setup.seed, "num_threads": threads}
            for own, other in ((0, 1), (1, 0)):
                weights = self._blend(inputs[own][0][column], halves[own], action)
                data, check = (
                    dataset(
                        np.hstack([inputs[n][0][column], inputs[n][1]], dtype=np.float32),
                        halves[n],
                        action,
                        init_score=_blended(inputs[n][0][column], weights),
                    )
                    for n in (own, other)
                )
                trees, losses = grow(parameters, data, 200, check.set_reference(data))
                self.curves[f"{ACTIONS[action]}, half {own + 1}"] = losses
                proven = (losses[0] - min(losses)) * check.num_data() > EVIDENCE
                parts.append((weights, data))
                rounds.append(trees.current_iteration() if proven else 1)
            # Each half takes the other's number of trees, which its own check had no part in.
            return [
                Layer.of(weights, grow(parameters, data, count)[0].model_to_string())
                for (weights, data), count in zip(parts, reversed(rounds), strict=True)
            ]

        self.layers = side_by_side(fit, self.setup.actions, len(valid))

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        for member in self.parts.values():
            member.refit(fitting, examples)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        scores: np.ndarray = expit(self._log_odds(snapshot, pairs).mean(axis=1)).T
        return scores

    def validation_score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        early, late = self._log_odds(snapshot, pairs).swapaxes(0, 1)
        scores: np.ndarray = expit(np.where(pairs.at < self.middle, late, early)).T
        return scores

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        """The members' effects, by their shares in the blend. The trees' correction is left out."""
        shares = np.array([[layer.weights for layer in halves] for halves in self.layers]).mean(
            axis=1
        )
        values: dict[str, np.ndarray] = {}
        total: dict[str, np.ndarray] = {}
        for member, share in zip(self.parts.values(), shares.T, strict=True):
            if not (found := member.effects(snapshot, pairs)):
                continue
            for column, name in enumerate(found.names):
                values[name] = found.values[:, column]
                total[name] = total.get(name, 0) + share[:, None] * found.log_odds[:, :, column]
        return Effects(
            list(values), np.column_stack(list(values.values())), np.dstack(list(total.values()))
        )

    def importance(self) -> dict[str, dict[str, tuple[int, float]]]:
        return self.parts["graph-gbt"].importance()

    def dump(self) -> Files:
        state = {
            "features": self.names,
            "members": {name: member.settings.model_dump() for name, member in self.parts.items()},
            "layers": [
                [{"weights": w.tolist(), "trees": trees} for w, trees, _ in halves]
                for halves in self.layers
            ],
        }
        files = {"stack.json": json.dumps(state).encode()}
        for name, member in self.parts.items():
            files |= nested(name, member.dump())
        return files

    def restore(self, files: Files) -> None:
        state = json.loads(files["stack.json"])
        self.names, self.parts = tuple(state["features"]), {}
        for name, settings in state["members"].items():
            kind = TextModel if name == TEXT else MODELS.kind(name)
            self.parts[name] = kind(self.setup, settings)
            self.parts[name].restore(within(files, name))
        self.layers = [[Layer.of(**x) for x in halves] for halves in state["layers"]]

    def _inputs(self, snapshot: Snapshot, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds [actions, pairs, members], from the base rate on; and features [pairs, any]."""
        scores = np.dstack([member.score(snapshot, pairs).T for member in self.parts.values()])
        values = self.features(snapshot, pairs, self.names)
        if isinstance(text := self.parts.get(TEXT), TextModel):
            values = np.hstack([values, text.inputs(snapshot, pairs)[:, : len(AFFINITY)]])
        outputs = logit(scores.clip(1e-9, 1 - 1e-9))
        outputs[:, :, 1:] -= outputs[:, :, :1]
        return outputs, values

    def _log_odds(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """[actions, halves, pairs]"""
        outputs, values = self._inputs(snapshot, pairs)
        found = []
        for members, halves in zip(outputs, self.layers, strict=True):
            inputs = np.hstack([members, values], dtype=np.float32)
            found.append([_blended(members, w) + f.log_odds(inputs) for w, _, f in halves])
        return np.array(found)

    def _blend(self, outputs: np.ndarray, examples: Examples, action: int) -> np.ndarray:
        rows, labels = examples.answers(action)
        inputs = outputs[rows]
        start = np.array([MEMBERS.get(name, 0) for name in self.parts], np.float64)
        return np.append(1, blend(inputs[:, 0], inputs[:, 1:], labels, start[1:], PULL))


def _blended(outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    odds: np.ndarray = (outputs * weights).sum(axis=1)
    return odds


def _halves(examples: Examples) -> tuple[int, list[Examples]]:
    """The middle time, and the rows before and from it."""
    middle = int(np.median(examples.pairs.at))
    return middle, [examples[examples.pairs.at < middle], examples[examples.pairs.at >= middle]]
