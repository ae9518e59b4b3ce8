"""What is predicted. Training, evaluation, retraining, reports and pages know only this interface.

`ml.link.task.PairTask` and `ml.node.task.NodeTask` implement it, and the files of `ml.tasks` fill
in what is particular to each task.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema, create_model

from ml.core.candidate import Files, Stored
from ml.core.catalogue import Catalogue
from ml.core.requests import FitRequest
from ml.core.results import Card, Comparison, LiveQuality
lazy from graph.core.db import Database
lazy from graph.snapshot.files import Snapshot
lazy from ml.core.experiment import Benchmark, Experiment
lazy from ml.core.plan import Plan


@dataclass(frozen=True)
class SelectionRule:
    """A task's settings for `ml.core.selection.choose`."""

    # Models are ranked by the first of these that their validation has. More is better.
    metrics: tuple[str, ...]
    # A model that is kept unless a baseline is chosen, or the chosen one is clearly ahead of it.
    preferred: str | None = None
    # The time kept back for what follows the choice, in tunings of the catalogue's yardstick.
    reserve: float = 1


class CardWords(NamedTuple):
    """The phrases around the figures of one model."""

    # What it was fitted on, such as "1,200 rows from … until …".
    fitted: str
    # What its test or validation rows are, to follow their number.
    rows: str
    # Why it has no test, where that is so.
    untested: str

    @classmethod
    def by_time(cls, card: Card, unit: str, rows: str) -> CardWords:
        """For a model that was fitted on a period's `unit`, such as posts, and tested after it."""
        data = card["data"]
        fitted = f"{data['rows']['fitted']:,} {unit} from {data['since']} until {data['until']}"
        return cls(fitted, rows, "There is nothing later to test on")


class ReportWords(NamedTuple):
    """The sentences and titles around the figures of a comparison."""

    heading: str
    remarks: list[str]
    # How to read the page's charts and metrics.
    footnote: str
    # The title of the table by group.
    groups: str
    # With the titles of their x and y axes, the report has ROC curves.
    roc_axes: tuple[str, str] | None = None


class Task(ABC):
    """A task's words, requests and models, and the ways to get its examples."""

    # The help of `train NAME`.
    description: ClassVar[str]
    # What the models page says while there is no model, and the address and text of its button.
    introduction: ClassVar[str] = "A training tries several models and keeps the best."
    first_step: ClassVar[tuple[str, str]] = ("", "")
    # Where it stands in lists of tasks.
    position: ClassVar[int] = 1

    models: ClassVar[Catalogue]
    selection: ClassVar[SelectionRule]
    # The first of these metrics that a model has sums it up in lists and reports.
    headlines: ClassVar[tuple[str, ...]]
    # With fewer new outcomes, no model is replaced and no live quality is recorded.
    min_outcomes: ClassVar[int] = 10
    # Milliseconds between the starts of two scheduled scorings of nodes.
    scoring_period: ClassVar[int] = 15_000

    # The fields that the requests to train and to evaluate share.
    fit_request: ClassVar[type[FitRequest]] = FitRequest
    # The ways to hold out a test. Without a default, `benchmark` picks one by the data.
    splits: ClassVar[tuple[str, ...]]
    default_split: ClassVar[str | None] = None
    split_help: ClassVar[str] = "How to hold out the test."
    # In a table of an outside model's scores, the columns that name a row.
    key_columns: ClassVar[tuple[str, ...]]
    # The greatest score that such a table may have.
    max_score: ClassVar[float] = 1
    # The models' settings that hold a user's file by its key in the store, each with its help.
    file_settings: ClassVar[Mapping[str, str]] = {}

    @cached_property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2].replace("_", "-")

    @property
    def noun(self) -> str:
        """The word for the task in "a … model"."""
        return self.name

    @property
    def how_to_train(self) -> str:
        """The advice in the error for a task without an active model."""
        return f"run `flockgraph train {self.name}` first"

    def with_labels(self, db: Database) -> Self:
        """The task with any labels that it needs and that no snapshot holds."""
        return self

    @abstractmethod
    def experiment(self, snapshot: Snapshot, plan: Plan) -> Experiment:
        """The examples of a training, split into those to fit, to validate and to test on."""

    @abstractmethod
    def benchmark(self, snapshot: Snapshot, plan: Plan, split: str | None) -> Benchmark:
        """The experiments of an evaluation, by one of `splits`."""

    @property
    @abstractmethod
    def score_columns(self) -> tuple[str, ...]:
        """The names under which a row's scores stand in a table."""

    @abstractmethod
    def restore(self, card: Card, files: Files) -> Stored:
        """What `Experiment.predictor` gave, from the files of its `dump`."""

    @abstractmethod
    def live_quality(
        self, snapshot: Snapshot, card: Card, predictor: Any, last: LiveQuality | None
    ) -> LiveQuality | None:
        """A model's metrics on what arrived after its training; None if all is as at the `last`."""

    def retraining_cutoff(self, snapshot: Snapshot, active: Card) -> int | None:
        """The `until` that leaves a retraining outcomes which `active` has not seen either."""
        return None

    @abstractmethod
    def card_words(self, card: Card, part: str) -> CardWords:
        """`part` says whether the figures shown are those of the `test` or the `validation`."""

    @abstractmethod
    def report_words(self, comparison: Comparison) -> ReportWords: ...

    def headline(self, metrics: Mapping[str, float]) -> str | None:
        """The name of the metric that sums up `metrics`."""
        return next((name for name in self.headlines if name in metrics), None)

    @cached_property
    def train_request(self) -> type[FitRequest]:
        model = Field(None, description="Without it, the best on validation data wins.")
        activate = Field(True, description="Make it the model that is used by default.")
        fields = {"model": (self._model_name | None, model), "activate": (bool, activate)}
        return self._request("train", self.fit_request, **fields)

    @cached_property
    def evaluate_request(self) -> type[FitRequest]:
        names: Any = GenericAlias(list, self._model_name)
        splits: Any = Literal[self.splits] if self.default_split else Literal[self.splits] | None
        models: Any = names, Field([], description="Without any, all that fit the budget.")
        split = splits, Field(self.default_split, description=self.split_help)
        return self._request("evaluate", self.fit_request, models=models, split=split)

    @property
    def _model_name(self) -> Any:
        choices = WithJsonSchema({"type": "string", "enum": self.models.names()})
        return Annotated[str, AfterValidator(self.models.checked), choices]

    def _request[Base: BaseModel](self, verb: str, base: type[Base], **fields: Any) -> type[Base]:
        """The request for the job `VERB-NAME`: `base` with `fields`, each a type and a default."""
        job = f"{verb}-{self.name}"
        title = f"{job}-request".title().replace("-", "")
        tag: Any = Literal[job]
        return create_model(title, __base__=base, task=(tag, ...), **fields)
