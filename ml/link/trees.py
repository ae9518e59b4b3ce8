"""What the LightGBM models share: boosters per action on one matrix of inputs."""

import json
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, ClassVar

import numpy as np
from joblib import cpu_count
from scipy.special import expit
lazy import lightgbm as lgb
lazy from sklearn.linear_model import LogisticRegression

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.catalogue import Files, nested, within
from ml.core.tree_scorer import Forest
from ml.link.examples import Examples
from ml.link.model import Effects, EngagementModel, Fitting, Tuning
from ml.link.pairs import Pairs
lazy from ml.core.boosting import dataset, grow, importance, parsed

Parameters = dict[str, Any]
# From inputs to the log-odds that trees start from, or None for the base rate.
Start = Callable[[np.ndarray], np.ndarray | None]

TUNING_ROWS = 300_000
# Rows that make one more thread worth its while.
THREAD_ROWS = 100_000
SCORING_ROWS = 4096
# The summed validation loss that a larger candidate must save. Less is chance.
EVIDENCE = 2


def side_by_side[T](fit: Callable[[int, int], T], actions: tuple[int, ...], rows: int) -> list[T]:
    """Call `fit(action, threads)` for each action.

    One booster's threads wait for each other at every split, and crawl on a busy machine.
    """
    cores = cpu_count()
    threads = max(1, min(cores // len(actions), rows // THREAD_ROWS))
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(fit, actions, repeat(threads)))


class TreeModel(EngagementModel):
    """A subclass says what the inputs are and which parameters to try."""

    # Boosters per action, which differ by their seed and whose scores are averaged.
    bags: ClassVar[int] = 1
    early_stopping: ClassVar[bool] = True
    names: tuple[str, ...]
    # Made from `texts` when reasons are first asked for.
    boosters: list[list[lgb.Booster]]

    @abstractmethod
    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        """Set `names`, and fit whatever `inputs` needs."""

    @abstractmethod
    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """float32 [pairs, names]"""

    @abstractmethod
    def candidates(self) -> list[Parameters]:
        """LightGBM's parameters, plainest first. The search ends at the first that is no better."""

    def leaders(self, examples: Examples) -> tuple[int, ...]:
        """The actions that are fitted first. The trees of any other start from their log-odds."""
        return self.setup.actions

    def dump_inputs(self) -> Files:
        return {}

    def restore_inputs(self, files: Files) -> None:
        pass

    def tune(self, tuning: Tuning) -> None:
        train = tuning.train.sample(TUNING_ROWS, self.setup.seed)
        valid = tuning.valid.sample(TUNING_ROWS // 3, self.setup.seed)
        values = self._training_inputs(tuning, train)
        held_out = self.inputs(tuning.snapshot, valid.pairs)

        def search(action: int, threads: int, start: Start) -> list[str]:
            data = dataset(values, train, action, init_score=start(values))
            check = (
                dataset(held_out, valid, action, reference=data, init_score=start(held_out))
                if self.early_stopping
                else None
            )
            least = np.inf
            for candidate in self.candidates():
                tuning.report(f"trying {candidate['num_leaves']} leaves for {ACTIONS[action]}")
                booster, losses = grow(
                    self._seeded(candidate, 0, threads), data, self.settings.rounds, check
                )
                if min(losses, default=0) + EVIDENCE / len(valid) >= least:
                    break
                least, self.curves[ACTIONS[action]] = min(losses, default=0), losses
                best, choice = (
                    booster,
                    {"parameters": candidate, "rounds": booster.current_iteration()},
                )
            self.choices[self.setup.actions.index(action)] = choice
            return [best.model_to_string(), *self._bags(choice, data, threads, first=1)]

        self.choices: list[Parameters] = [{} for _ in self.setup.actions]
        self._fit(search, values, train)

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        values = self._training_inputs(fitting, examples)

        def fit(action: int, threads: int, start: Start) -> list[str]:
            choice = self.choices[self.setup.actions.index(action)]
            fitting.report(f"growing {choice['rounds']} trees for {ACTIONS[action]}")
            data = dataset(values, examples, action, init_score=start(values))
            return self._bags(choice, data, threads, first=0)

        self._fit(fit, values, examples)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        def part(pairs: Pairs) -> np.ndarray:
            values = self.inputs(snapshot, pairs)
            odds = np.array([[forest.log_odds(values) for forest in bags] for bags in self.forests])
            if self.leaning.any():
                odds = self._leant(odds) + self.leaning[:, -1, None, None]
            scores: np.ndarray = expit(odds).sum(axis=1).T / self.bags
            return scores

        if len(pairs) <= SCORING_ROWS:
            return part(pairs)
        parts = (
            pairs[first : first + SCORING_ROWS] for first in range(0, len(pairs), SCORING_ROWS)
        )
        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.concatenate(list(pool.map(part, parts)))

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        values = self.inputs(snapshot, pairs)
        self.boosters = self.boosters or list(map(parsed, self.texts))
        shares = [[b.predict(values, pred_contrib=True) for b in bags] for bags in self.boosters]
        return Effects(self.names, values, self._leant(np.array(shares).mean(axis=1)[:, :, :-1]))

    def importance(self) -> dict[str, dict[str, tuple[int, float]]]:
        return {
            ACTIONS[action]: importance(bags, self.names)
            for action, bags in zip(self.setup.actions, self.texts, strict=True)
        }

    def dump(self) -> Files:
        state = {"inputs": self.names, "choices": self.choices, "leaning": self.leaning.tolist()}
        return {
            "choices.json": json.dumps(state).encode(),
            **nested("inputs", self.dump_inputs()),
            **{
                f"{ACTIONS[action]}-{bag}.txt": text.encode()
                for action, bags in zip(self.setup.actions, self.texts, strict=True)
                for bag, text in enumerate(bags)
            },
        }

    def restore(self, files: Files) -> None:
        stored = json.loads(files["choices.json"])
        self.names, self.choices = tuple(stored["inputs"]), stored["choices"]
        self.leaning = np.array(stored["leaning"])
        self.restore_inputs(within(files, "inputs"))
        self._keep(
            [
                [files[f"{ACTIONS[action]}-{bag}.txt"].decode() for bag in range(self.bags)]
                for action in self.setup.actions
            ]
        )

    def _fit(
        self,
        fit: Callable[[int, int, Start], list[str]],
        values: np.ndarray,
        examples: Examples,
    ) -> None:
        """Fit the leaders and then the rest, and set `leaning`.

        That is [actions, actions + 1]: each action's weights on the others, and an intercept.
        """
        actions, first, rows = self.setup.actions, self.leaders(examples), len(examples)
        found = side_by_side(
            lambda action, threads: fit(action, threads, lambda _: None), first, rows
        )
        texts = dict(zip(first, found, strict=True))
        self.leaning = np.zeros((len(actions), len(actions) + 1))

        rest = tuple(action for action in actions if action not in first)
        forests = [Forest.parse(bags[0]) for bags in found] if rest else []

        def led(inputs: np.ndarray) -> np.ndarray:
            odds = (forest.log_odds(inputs) for forest in forests)
            return np.column_stack([*odds, np.ones(len(inputs))])

        def follow(action: int, threads: int) -> list[str]:
            known, labels = examples.answers(action)
            line = LogisticRegression().fit(led(values)[known, :-1], labels)
            weights = np.append(line.coef_, line.intercept_)
            self.leaning[actions.index(action), [*map(actions.index, first), -1]] = weights
            return fit(action, threads, lambda inputs: led(inputs) @ weights)

        if rest:
            texts |= zip(rest, side_by_side(follow, rest, rows), strict=True)
        self._keep([texts[action] for action in actions])

    def _leant(self, odds: np.ndarray) -> np.ndarray:
        """Add the leaders' share to `odds` [actions, any, any]."""
        leant: np.ndarray = odds + (self.leaning[:, :-1, None, None] * odds).sum(axis=1)
        return leant

    def _keep(self, texts: list[list[str]]) -> None:
        self.texts = texts
        self.forests = [[Forest.parse(text) for text in bags] for bags in texts]
        self.boosters = []

    def _training_inputs(self, fitting: Fitting, examples: Examples) -> np.ndarray:
        fitting.report(f"computing features for {len(examples):,} rows")
        self.prepare(fitting, examples)
        return self.inputs(fitting.snapshot, examples.pairs)

    def _bags(self, choice: Parameters, data: lgb.Dataset, threads: int, first: int) -> list[str]:
        seeded = (self._seeded(choice["parameters"], n, threads) for n in range(first, self.bags))
        return [grow(own, data, choice["rounds"])[0].model_to_string() for own in seeded]

    def _seeded(self, parameters: Parameters, bag: int, threads: int) -> Parameters:
        seed = (self.setup.seed + bag) % 2**31
        return parameters | {
            "num_threads": threads,
            "feature_fraction_seed": seed,
            "bagging_seed": seed,
        }
