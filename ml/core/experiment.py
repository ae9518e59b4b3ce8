"""What an engine gives to the one training and the one evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import ACTIONS, filled
from ml.core.candidate import Candidate, Importance, Report, Stored
from ml.core.results import Card, Comparison, Metrics


class Experiment[Model: Candidate](ABC):
    """A task's examples, split once into those to fit, to validate and to test on."""

    # What the data settled before any fitting. Every model is created with it.
    setup: Any
    # True where the test follows all rows of the refit. Otherwise the test has to come first.
    refits_before_test = False

    @abstractmethod
    def tuning(self, report: Report, tuned: Callable[[str], Model], budgeted: bool) -> Any:
        """The argument of `Model.tune`. `tuned` gives a member by name; `budgeted` limits time."""

    @abstractmethod
    def validate(self, model: Model) -> tuple[Metrics, np.ndarray]:
        """Validation metrics, and each example's term in the mean that models are ranked by."""

    def validate_lists(self, name: str, model: Model) -> np.ndarray:
        """Each validation query's reciprocal rank among all candidates, if the task has lists."""
        return np.empty(0)

    def refit(self, name: str, model: Model, report: Report) -> None:  # noqa: B027
        """Fit a tuned model on the validation rows too, where its tuning has not."""

    @abstractmethod
    def test_scores(self, model: Model) -> np.ndarray: ...

    def test_further(self, name: str, model: Model, report: Report) -> None:  # noqa: B027
        """Measure what `test_scores` cannot tell, for the card and the comparison to include."""

    @abstractmethod
    def measure(self, test_scores: np.ndarray) -> Metrics:
        """Empty if the test is too small to tell."""

    @abstractmethod
    def challenge(
        self, model: Model, test_scores: np.ndarray, champion: Any
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """Compare a model with an earlier predictor, on the outcomes that neither has seen.

        Returns the name of a metric of which more is better, and each outcome's term in it for
        `model` and for `champion`.
        """

    @abstractmethod
    def digest(self) -> str:
        """The same on two workers only if they have the same rows."""

    @abstractmethod
    def available_inputs(self) -> dict[str, bool]:
        """Whether the data has each kind of input that a model may expect."""

    def missing_inputs(self, model: Model | type[Model]) -> list[str]:
        available = self.available_inputs()
        return [kind for kind in model.expected_inputs if not available[kind]]

    def importance(self, model: Model) -> dict[str, Importance]:
        return model.importance()

    @abstractmethod
    def card(self) -> Card:
        """The fields of a card that describe the data: `calibrated`, `setup`, `data`, `notes`."""

    def details(self, model: Model, test_scores: np.ndarray) -> Card:
        """Further fields of a card, which describe the chosen model."""
        return {}

    def predictor(self, model: Model) -> Stored:
        """The model with all that it needs to be stored and served."""
        return model


class Benchmark(ABC):
    """The experiments on which models are compared."""

    # The number of experiments, and how many of the first are repeats that are averaged.
    runs = repeats = 1
    # The test rows with their ids and labels, as `evaluate --rows` writes them.
    rows: pl.DataFrame

    @abstractmethod
    def experiments(self) -> Iterator[Experiment]: ...

    @abstractmethod
    def align(self, outside: pl.DataFrame) -> list[np.ndarray]:
        """A table of scores as the test scores of each repeat. Refuses one that lacks a row."""

    @abstractmethod
    def results(self, test_scores: list[np.ndarray]) -> dict[str, Any]:
        """One model's metrics and curves, from its scores in each experiment."""

    def details(self, model: Any) -> dict[str, Any]:
        """What else to report of a model of the first experiment."""
        return {}

    @abstractmethod
    def summary(self) -> Comparison:
        """The fields of a comparison that describe the data: `calibrated`, `data`, `notes`."""

    def matched(self, outside: pl.DataFrame, ids: list[str]) -> pl.DataFrame:
        """For each of `rows`, the last row of `outside` with its `ids`, and its `at` if given.

        Refuses a table in which an action has scores, but not for every row.
        """
        keys = [*ids, *([] if outside["at"].has_nulls() else ["at"])]
        scored = [column.name for column in filled(outside.select(ACTIONS))]
        joined = self.rows.select(keys).join(
            outside.unique(keys, keep="last"), on=keys, how="left", maintain_order="left"
        )
        missing = joined.filter(pl.any_horizontal(pl.col(scored).is_null()) if scored else True)
        if missing.height:
            first = " with ".join(f"{id.removesuffix('_id')} {missing[id][0]!r}" for id in ids)
            raise Problem(
                f"The predictions lack {missing.height:,} of the {joined.height:,} test rows, such "
                f"as {first}; `evaluate --rows FILE` with the same options lists them."
            )
        return joined
