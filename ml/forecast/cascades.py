"""A post's cascade so far as a small graph: its latest engagers, and the ties among them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graph.core.schema import MINUTE
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import Arrays, Index
from ml.forecast.counts import count_below, latest

# The latest engagers of a post, and the latest events of each before the post.
ENGAGERS, PAST = 16, 8
FEATURES = (
    # Minutes from the post to the engagement, and from that to `at`.
    *("delay", "minutes_ago", "is_retweet"),
    # The engager's earlier events, and followers by the profile and in the graph.
    *("activity", "is_new", "followers_count", "followers"),
    # On the posts of those events: the engagements in all, and those that came after the engager's.
    *("usual_size", "usual_sequel"),
    # How many of those posts were by this author, and how many other engagers share one.
    *("loyalty", "ties"),
)


class Cascades(NamedTuple):
    """`nodes` is float32 [posts, ENGAGERS, FEATURES], oldest first and padded with NaN.

    `ties` [posts, ENGAGERS, ENGAGERS] joins engagers who both engaged with some earlier post.
    """

    nodes: np.ndarray
    ties: np.ndarray

    def summary(self) -> dict[str, np.ndarray]:
        """Each feature's geometric mean over a post's engagers, and the extremes that tell."""
        place, slot = np.nonzero(~np.isnan(self.nodes[..., 0]))
        features = dict(zip(FEATURES, self.nodes[place, slot].T, strict=True))
        columns = {name: geometric_mean(place, v, len(self.nodes)) for name, v in features.items()}
        for name in ("activity", "followers_count", "followers", "usual_sequel"):
            columns[f"most_{name}"] = np.fmax.reduce(self.nodes[..., FEATURES.index(name)], axis=1)
        return columns | {"quiet": np.fmin.reduce(self.nodes[..., 1], axis=1)}


def cascades(
    arrays: Arrays,
    tweet: np.ndarray,
    author: np.ndarray,
    created: np.ndarray,
    at: np.ndarray,
    late_profiles: bool,
) -> tuple[Cascades, np.ndarray]:
    """The cascades strictly before `at`, and their users [posts, ENGAGERS], padded with nobody."""
    events = arrays.events
    cut = np.searchsorted(events.at, at)
    place, rows = latest(events.of_tweet, tweet, cut, ENGAGERS)
    place, rows = (values[events.kind[rows] < len(ACTIONS)] for values in (place, rows))
    slot = np.arange(len(place)) - np.searchsorted(place, place)
    user = events.user[rows].astype(int)

    before = np.searchsorted(events.at, created)[place]
    activity = count_below(events.of_user, user, before)
    owner, past = latest(events.of_user, user, before, PAST)
    past_tweet = events.tweet[past].astype(int)
    size = count_below(events.of_tweet, past_tweet, cut[place[owner]])
    sequel = size - count_below(events.of_tweet, past_tweet, past.astype(int) + 1)

    shared, column = np.unique(place[owner] << 32 | past_tweet, return_inverse=True)
    incidence = csr_array((np.ones(len(owner)), (owner, column)), (len(user), len(shared)))
    one, other = (incidence @ incidence.T).nonzero()
    ties = np.zeros((len(at), ENGAGERS, ENGAGERS), bool)
    ties[place[one], slot[one], slot[other]] = one != other

    features = {
        "delay": (events.at[rows] - created[place]).clip(0) / MINUTE,
        "minutes_ago": (at[place] - events.at[rows]) / MINUTE,
        "is_retweet": events.kind[rows] == ACTIONS.index("retweet"),
        "activity": activity,
        "is_new": activity == 0,
        "followers_count": profiles(arrays, user, at[place], late_profiles)[:, 0],
        "followers": count_below(
            arrays.follows.of_dst, user, np.searchsorted(arrays.follows.at, at)[place]
        ),
        "usual_size": geometric_mean(owner, size, len(user)),
        "usual_sequel": geometric_mean(owner, sequel, len(user)),
        "loyalty": np.bincount(
            owner, arrays.content.author[past_tweet] == author[place[owner]], len(user)
        ),
        "ties": ties[place, slot].sum(axis=1),
    }
    nodes = np.full((len(at), ENGAGERS, len(FEATURES)), np.nan, np.float32)
    nodes[place, slot] = np.column_stack([features[name] for name in FEATURES])
    users = np.full((len(at), ENGAGERS), len(arrays.user_created_at) - 1)
    users[place, slot] = user
    return Cascades(nodes, ties), users


def profiles(arrays: Arrays, users: np.ndarray, at: np.ndarray, late: bool) -> np.ndarray:
    """[users, `fields.HISTORY`] as last seen by `at`; with `late`, else as first seen; else NaN."""
    history = arrays.profiles
    seen = count_below(Index.packed(history.start, history.at), users, at + 1)
    if late:
        seen = np.maximum(seen, history.start[users + 1] > history.start[users])
    values = np.full((len(users), history.values.shape[1]), np.nan, np.float32)
    values[seen > 0] = history.values[(history.start[users] + seen - 1)[seen > 0]]
    return values


def geometric_mean(groups: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """[size]: the mean of log(1 + count) in each group, as a count; NaN without a known one."""
    known = ~np.isnan(counts)
    sums = np.bincount(groups[known], np.log1p(counts[known]), size)
    with np.errstate(invalid="ignore"):
        return np.expm1(sums / np.bincount(groups[known], minlength=size))
