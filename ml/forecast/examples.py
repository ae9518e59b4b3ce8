"""Posts at several ages, each with its inputs then and its counts at the horizon."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graph.core.schema import MINUTE, UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.forecast import inputs
from ml.forecast.inputs import Inputs
from ml.forecast.labels import Outcomes, Target

# As shares of the horizon, the edges of the bands of age. The first band is the moment of posting.
BAND_EDGES = np.geomspace(1 / 1440, 1, 7)
MAX_ROWS = 100_000


@dataclass(frozen=True)
class Question:
    """What is forecast, and from what."""

    horizon: int
    targets: dict[str, Target]
    # Without dated engagements, a model knows of a post only what it knew when that was posted.
    has_cascades: bool
    late_profiles: bool

    def bands(self, rows: Inputs) -> np.ndarray:
        """Each row's band of age, from 0 to `len(BAND_EDGES) - 1`."""
        shares = rows.table["age"].to_numpy() * MINUTE / self.horizon
        return np.searchsorted(BAND_EDGES[:-1], shares)

    def room(self, action: str, rows: Inputs) -> np.ndarray:
        """[rows]: a scale for effects on growth, from 1 when posted to 0 at the horizon.

        It stays 1 for public counts, whose growth includes all that the graph holds no edge for.
        """
        target, age = self.targets[action], rows.table["age"].to_numpy().astype(float) * MINUTE
        if target.from_counts:
            return np.ones(len(rows))
        return (1 - target.share(age) / target.share(self.horizon)).clip(0)


@dataclass(frozen=True)
class Examples:
    """Rows in the order of their posts' creation. `labels` is [rows, ACTIONS], NaN if unknown."""

    tweet: np.ndarray
    created: np.ndarray
    at: np.ndarray
    inputs: Inputs
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.tweet)

    def where(self, mask: np.ndarray) -> Self:
        rows = np.flatnonzero(mask)
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def post(self) -> np.ndarray:
        """Each row's post, numbered from 0."""
        return np.cumsum(np.diff(self.tweet, prepend=-1) != 0) - 1

    @property
    def labelled_posts(self) -> np.ndarray:
        """[ACTIONS]: how many posts have a label for each."""
        return (~np.isnan(self.labels[self.at == self.created])).sum(axis=0)

    @property
    def post_count(self) -> int:
        return len(np.unique(self.tweet))


def posts_from(snapshot: Snapshot, since: int | None, until: int | None = None) -> np.ndarray:
    """The tweets created in the period, oldest first."""
    created = snapshot.arrays.content.created_at
    tweets = np.flatnonzero(created >= (UNDATED + 1 if since is None else since))
    tweets = tweets if until is None else tweets[created[tweets] < until]
    return tweets[np.argsort(created[tweets], kind="stable")]


def examples(snapshot: Snapshot, outcomes: Outcomes, question: Question, seed: int) -> Examples:
    """Each post that has a label: when it was posted, and at a random age in each later band."""
    labels = np.full((len(outcomes.tweets), len(ACTIONS)), np.nan)
    for action, target in question.targets.items():
        labels[:, ACTIONS.index(action)] = outcomes.labels(action, target)
    places = np.flatnonzero(~np.isnan(labels).all(axis=1))
    bands = len(BAND_EDGES) if question.has_cascades else 1
    places = places[:: len(places) * bands // MAX_ROWS + 1]
    edges = np.log(BAND_EDGES * question.horizon)
    logs = np.random.default_rng(seed).uniform(edges[:-1], edges[1:], (len(places), len(edges) - 1))
    ages = np.column_stack([np.zeros(len(places)), np.exp(logs)])[:, :bands].astype(np.int64)

    places = places.repeat(bands)
    tweets, created = outcomes.tweets[places], outcomes.created[places]
    at = created + ages.ravel()
    posts = inputs.stored_posts(snapshot, tweets, at)
    rows = inputs.compute(snapshot, posts, question.horizon, question.late_profiles)
    return Examples(tweets, created, at, rows, labels[places])
