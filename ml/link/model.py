"""What every model of pairs offers."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import ClassVar, NamedTuple, Self

import numpy as np

from graph.snapshot.files import Snapshot
from ml.core.candidate import Candidate, Files, Report, nested
from ml.core.inputs import varying_columns
from ml.link import inputs
from ml.link.examples import Examples
from ml.link.pairs import Pairs
lazy from ml.link.audience.ranker import AudienceRanker
lazy from ml.text.vectors import TweetVectors


@dataclass(frozen=True)
class Setup:
    """What the data and the user settled before any fitting. `actions` numbers those to learn."""

    actions: tuple[int, ...]
    calibrated: bool
    late_profiles: bool
    seed: int


@dataclass(frozen=True)
class Fitting:
    """What a fit needs beside its examples. `device` is auto, cpu or cuda."""

    snapshot: Snapshot
    report: Report
    device: str
    # The models that have been refitted on the same rows already, for a stack to reuse.
    refitted: Mapping[str, PairModel] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Tuning(Fitting):
    """`tuned(name)` gives another model tuned on the same rows. `budgeted`: time is limited."""

    train: Examples
    valid: Examples
    tuned: Callable[[str], PairModel]
    budgeted: bool


class Effects(NamedTuple):
    """Inputs [pairs, names], and the log-odds that each added [learned actions, pairs, names]."""

    names: Sequence[str]
    values: np.ndarray
    log_odds: np.ndarray


class PairModel(Candidate):
    """Scores are float64 [pairs, learned actions] in [0, 1], and no row depends on another."""

    setup: Setup
    # The vectors of a model that reads the tweets' words.
    text: TweetVectors | None = None
    # Without impressions, scores compare only one reader's tweets. Our own models are then stored
    # with a ranker that compares one tweet's readers, whose `audience_files` their `dump` includes.
    learns_audiences: ClassVar[bool] = False
    audience: AudienceRanker | None = None
    # Whether it can score a `Segmented` snapshot: it reads the arrays through the compiled
    # routines, and the tables through `segments`.
    reads_segments: ClassVar[bool] = False

    def tune(self, tuning: Tuning) -> None:
        """Fit on `tuning.train`, and choose hyperparameters on `tuning.valid`."""
        self.refit(tuning, tuning.train)

    @abstractmethod
    def refit(self, fitting: Fitting, examples: Examples) -> None:
        """Fit on `examples`, keeping the hyperparameters that `tune` chose."""

    @abstractmethod
    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray: ...

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects | None:
        """What moved each score, if the model can say."""
        return None

    def feature_names(self) -> Sequence[str]:
        """The features that scoring reads. A stack computes those of its members together."""
        return ()

    def paper_metrics(self, snapshot: Snapshot, examples: Examples) -> dict[str, float]:
        """Figures that only this model's paper reports."""
        return {}

    def validation_score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """`score` for rows of the validation period, which must not have been fitted on them."""
        return self.score(snapshot, pairs)

    def predict(self, snapshot: Snapshot, pairs: Pairs, *, validating: bool = False) -> np.ndarray:
        """float64 [pairs, 4], NaN for an action that had too few examples."""
        scores = np.full((len(pairs), 4), np.nan)
        if len(pairs):
            score = self.validation_score if validating else self.score
            scores[:, self.setup.actions] = score(snapshot, pairs)
        return scores

    def audience_files(self) -> Files:
        return nested("audience", self.audience.dump()) if self.audience else {}

    def copy(self) -> Self:
        twin = type(self)(self.setup, self.settings.model_dump())
        twin.restore(self.dump())
        return twin

    def features(self, snapshot: Snapshot, pairs: Pairs, names: Sequence[str]) -> np.ndarray:
        """float32 [pairs, names], taken from `pairs` if they carry them."""
        return inputs.compute(snapshot, pairs, names, self.text, self.setup.late_profiles)

    def choose_inputs(
        self, snapshot: Snapshot, examples: Examples, names: Sequence[str]
    ) -> tuple[str, ...]:
        """Fit `text`, and return `varying_features` with the wording and users' own columns."""
        pairs = examples.sample(50_000, self.setup.seed).pairs
        self.text = inputs.fit_vectors(snapshot, pairs, self.setup.seed)
        return inputs.choose(snapshot, pairs, names, self.text, self.setup.late_profiles)

    def varying_features(
        self, snapshot: Snapshot, examples: Examples, names: Sequence[str]
    ) -> tuple[str, ...]:
        """Those of `names` that vary. Most data has no text, say, or no profiles."""
        values = self.features(snapshot, examples.sample(50_000, self.setup.seed).pairs, names)
        return tuple(compress(names, varying_columns(values))) or tuple(names[:1])
