"""What the LightGBM models of pairs share: boosters for each action on one matrix of inputs."""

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
from ml.core.candidate import Files, Importance, nested, within
from ml.core.tree_scorer import CompiledTrees
from ml.link.examples import Examples
from ml.link.model import Effects, Fitting, PairModel, Tuning
from ml.link.pairs import Pairs
lazy from ml.core.boosting import boosters_of, compiled, dataset, grow, importance
lazy from ml.text.vectors import TweetVectors

Parameters = dict[str, Any]
# From inputs to the log-odds that trees start from, or None for the base rate.
InitScore = Callable[[np.ndarray], np.ndarray | None]
# One action's boosters.
Bags = list[CompiledTrees]

TUNING_ROWS = 300_000
# Rows that make one more thread worth its while.
THREAD_ROWS = 100_000
SCORING_ROWS = 4096
# The summed validation loss that larger trees must save. Less is chance.
MIN_GAIN = 2


def fit_in_parallel[T](
    fit: Callable[[int, int], T], actions: tuple[int, ...], rows: int
) -> list[T]:
    """Call `fit(action, threads)` for each action.

    One booster's threads wait for each other at every split, and crawl on a busy machine.
    """
    cores = cpu_count()
    threads = max(1, min(cores // len(actions), rows // THREAD_ROWS))
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(fit, actions, repeat(threads)))


def action_dataset(
    inputs: np.ndarray, examples: Examples, action: int, **options: Any
) -> lgb.Dataset:
    """The rows of `inputs` [examples, columns] that have a label for `action`."""
    rows, labels = examples.labelled(action)
    if not len(labels):  # LightGBM needs rows even where this part of the data has no label.
        rows, labels = slice(None), np.zeros(len(examples))
    if options.get("init_score") is not None:
        options["init_score"] = options["init_score"][rows].copy()
    return dataset(inputs[rows], labels, {"max_bin": 63}, **options)


class PairTrees(PairModel):
    """A subclass says what the inputs are and which parameters to try."""

    # Boosters for each action, which differ by their seed and whose scores are averaged.
    bags: ClassVar[int] = 1
    early_stopping: ClassVar[bool] = True
    names: tuple[str, ...]
    # What `inputs` needs beside the graph: JSON values, stored as `state_file`.
    state: dict[str, Any]
    state_file: ClassVar[str | None] = None
    # By learned action.
    fits: list[Bags]
    # [actions, actions + 1]: each action's weights on the others' log-odds, and an intercept.
    chain: np.ndarray
    # LightGBM's form of `fits`, made when reasons are first asked for.
    _boosters: list[list[lgb.Booster]]

    @abstractmethod
    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        """Set `names`, and any `state` and `text`."""

    @abstractmethod
    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """float32 [pairs, names]"""

    @abstractmethod
    def parameter_grid(self) -> list[Parameters]:
        """LightGBM's parameters, plainest first. The search ends at the first that is no better."""

    def leading_actions(self, examples: Examples) -> tuple[int, ...]:
        """The actions that are fitted first. The trees of any other start from their log-odds."""
        return self.setup.actions

    def tune(self, tuning: Tuning) -> None:
        train = tuning.train.sample(TUNING_ROWS, self.setup.seed)
        valid = tuning.valid.sample(TUNING_ROWS // 3, self.setup.seed)
        inputs = self._training_inputs(tuning, train)
        valid_inputs = self.inputs(tuning.snapshot, valid.pairs)

        def search(action: int, threads: int, init_score: InitScore) -> Bags:
            data, check = action_dataset(inputs, train, action, init_score=init_score(inputs)), None
            if self.early_stopping:
                start = init_score(valid_inputs)
                check = action_dataset(
                    valid_inputs, valid, action, reference=data, init_score=start
                )
            best_loss = np.inf
            for parameters in self.parameter_grid():
                tuning.report(f"trying {parameters['num_leaves']} leaves for {ACTIONS[action]}")
                seeded = self._seeded(parameters, 0, threads)
                booster, losses = grow(seeded, data, self.settings.rounds, check)
                if min(losses, default=0) + MIN_GAIN / len(valid) >= best_loss:
                    break
                best, best_loss = booster, min(losses, default=0)
                choice = {"parameters": parameters, "rounds": booster.current_iteration()}
                self.curves[ACTIONS[action]] = losses
            self.choices[self.setup.actions.index(action)] = choice
            return [compiled(best), *self._grow_bags(choice, data, threads, first=1)]

        self.choices: list[Parameters] = [{} for _ in self.setup.actions]
        self._fit(search, inputs, train)

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        inputs = self._training_inputs(fitting, examples)

        def fit(action: int, threads: int, init_score: InitScore) -> Bags:
            choice = self.choices[self.setup.actions.index(action)]
            fitting.report(f"growing {choice['rounds']} trees for {ACTIONS[action]}")
            data = action_dataset(inputs, examples, action, init_score=init_score(inputs))
            return self._grow_bags(choice, data, threads, first=0)

        self._fit(fit, inputs, examples)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        if len(pairs) <= SCORING_ROWS:
            return self.score_inputs(self.inputs(snapshot, pairs))
        batches = (pairs[n : n + SCORING_ROWS] for n in range(0, len(pairs), SCORING_ROWS))
        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.concatenate(list(pool.map(self.score, repeat(snapshot), batches)))

    def score_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """Probabilities [rows, learned actions] from `inputs` [rows, names]."""
        logits = np.array([[trees.predict(inputs) for trees in bags] for bags in self.fits])
        if self.chain.any():
            logits = self._chained(logits) + self.chain[:, -1, None, None]
        return expit(logits).sum(axis=1).T / self.bags

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        inputs = self.inputs(snapshot, pairs)
        self._boosters = self._boosters or list(map(boosters_of, self.fits))
        shap = [[b.predict(inputs, pred_contrib=True) for b in bags] for bags in self._boosters]
        return Effects(self.names, inputs, self._chained(np.array(shap).mean(axis=1)[:, :, :-1]))

    def importance(self) -> dict[str, Importance]:
        return {
            ACTIONS[action]: importance(bags, self.names)
            for action, bags in zip(self.setup.actions, self.fits, strict=True)
        }

    def dump(self) -> Files:
        state = {"inputs": self.names, "choices": self.choices, "leaning": self.chain.tolist()}
        input_files = self.text.dump() if self.text else {}
        if self.state_file:
            input_files[self.state_file] = json.dumps(self.state).encode()
        files = {"choices.json": json.dumps(state).encode()} | nested("inputs", input_files)
        for action, bags in zip(self.setup.actions, self.fits, strict=True):
            files |= {f"{ACTIONS[action]}-{n}.txt": bag.text.encode() for n, bag in enumerate(bags)}
        return files | self.audience_files()

    def restore(self, files: Files) -> None:
        state = json.loads(files["choices.json"])
        self.names, self.choices = tuple(state["inputs"]), state["choices"]
        self.chain, self._boosters = np.array(state["leaning"]), []
        input_files = within(files, "inputs")
        if self.state_file:
            self.state = json.loads(input_files.pop(self.state_file))
        self.text = TweetVectors.restore(input_files) if input_files else None
        self.fits = [
            [CompiledTrees.parse(files[f"{name}-{bag}.txt"].decode()) for bag in range(self.bags)]
            for name in (ACTIONS[action] for action in self.setup.actions)
        ]

    def _fit(
        self, fit: Callable[[int, int, InitScore], Bags], inputs: np.ndarray, examples: Examples
    ) -> None:
        """Set `fits` and `chain`, calling `fit` for the leading actions and then for the rest."""
        actions, leading, rows = self.setup.actions, self.leading_actions(examples), len(examples)
        leaders = fit_in_parallel(
            lambda action, threads: fit(action, threads, lambda _: None), leading, rows
        )
        fits = dict(zip(leading, leaders, strict=True))
        self.chain = np.zeros((len(actions), len(actions) + 1))

        def leaders_logits(values: np.ndarray) -> np.ndarray:
            """[rows, leading actions + 1], with ones in the last column."""
            logits = (bags[0].predict(values) for bags in leaders)
            return np.column_stack([*logits, np.ones(len(values))])

        def follow(action: int, threads: int) -> Bags:
            known, labels = examples.labelled(action)
            line = LogisticRegression().fit(leaders_logits(inputs)[known, :-1], labels)
            weights = np.append(line.coef_, line.intercept_)
            self.chain[actions.index(action), [*map(actions.index, leading), -1]] = weights
            return fit(action, threads, lambda values: leaders_logits(values) @ weights)

        if rest := tuple(action for action in actions if action not in leading):
            fits |= zip(rest, fit_in_parallel(follow, rest, rows), strict=True)
        self.fits, self._boosters = [fits[action] for action in actions], []

    def _chained(self, logits: np.ndarray) -> np.ndarray:
        """`logits` [actions, any, any], each plus its weighted share of the leading actions'."""
        return logits + (self.chain[:, :-1, None, None] * logits).sum(axis=1)

    def _training_inputs(self, fitting: Fitting, examples: Examples) -> np.ndarray:
        fitting.report(f"computing features for {len(examples):,} rows")
        self.prepare(fitting, examples)
        return self.inputs(fitting.snapshot, examples.pairs)

    def _grow_bags(self, choice: Parameters, data: lgb.Dataset, threads: int, first: int) -> Bags:
        seeded = (self._seeded(choice["parameters"], n, threads) for n in range(first, self.bags))
        return [compiled(grow(parameters, data, choice["rounds"])[0]) for parameters in seeded]

    def _seeded(self, parameters: Parameters, bag: int, threads: int) -> Parameters:
        seed = (self.setup.seed + bag) % 2**31
        seeds = {"feature_fraction_seed": seed, "bagging_seed": seed}
        return parameters | {"num_threads": threads} | seeds
