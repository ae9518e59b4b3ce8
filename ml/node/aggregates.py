"""The trees' inputs: an account's own, and summaries of its neighbours' at one and two hops."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ml.node.inputs import is_given, squashed
from ml.node.model import Setup
from ml.node.neighbourhood import Around, Rows, means

# The inputs that say something about an account when its neighbours have them.
SHARED = (
    *("followers", "following", "statuses", "favourites", "listed", "age", "follower_ratio"),
    *("is_verified", "is_pictureless", "graph_follows", "graph_followed_by", "graph_ties"),
    *("graph_posts", "retweet_share", "mutual_share", "clockwork"),
)
MAX_GIVEN = 48
# A share of bots starts at the base rate, and counts that as this many neighbours.
SMOOTHING = 2


class Aggregates:
    """Holds what all seeds within one `Around` have in common."""

    def __init__(self, setup: Setup, around: Around) -> None:
        self.setup, self.around, names = setup, around, list(setup.inputs)
        given = [name for name in names if is_given(name)][:MAX_GIVEN]
        self.shared = [name for name in SHARED if name in names] + given
        self.columns = [names.index(name) for name in self.shared]
        values = squashed(around.values[:, self.columns])
        self.near, self.beyond = values[: len(around.near)], means(around.near.any_link, values)

    def names(self) -> list[str]:
        """The columns of `plain`, then those of `labelled`."""
        if not (relations := list(self.setup.relations)):
            return list(self.setup.inputs)
        kinds = [*relations, "mean", "spread", "gap", "two_hops"]
        return [
            *self.setup.inputs,
            *(f"{kind}:{name}" for kind in kinds for name in self.shared),
            *(f"{kind}:bots" for kind in [*relations, "mean", "two_hops"]),
        ]

    def plain(self, seeds: Rows) -> np.ndarray:
        if not seeds.links:
            return seeds.own
        linked, seeds = seeds.linked, seeds.narrowed()
        near = self.near[linked]
        mean = means(seeds.any_link, near)
        spread = np.sqrt((means(seeds.any_link, near**2) - mean**2).clip(0))
        return np.hstack(
            [
                seeds.own,
                *(means(links, near) for links in seeds.links.values()),
                *(mean, spread, squashed(seeds.own[:, self.columns]) - mean),
                means(seeds.any_link, self.beyond[linked]),
            ]
        )

    def labelled(self, labels: np.ndarray) -> Callable[[Rows], np.ndarray]:
        """Gives seeds the share of bots among their neighbours, by the snapshot users' `labels`."""
        known = labels[self.around.users]
        is_bot, is_known = np.nan_to_num(known), np.isfinite(known).astype(float)

        def share(links: csr_array) -> np.ndarray:
            bots, count = (links @ among[: links.shape[1]] for among in (is_bot, is_known))
            smooth = (bots + SMOOTHING * self.setup.base_rate) / (count + SMOOTHING)
            return np.where(count > 0, smooth, np.nan).astype(np.float32)

        beyond = share(self.around.near.any_link)

        def shares(seeds: Rows) -> np.ndarray:
            if not seeds.links:
                return seeds.own[:, :0]
            far = means(seeds.narrowed().any_link, beyond[seeds.linked, None])
            return np.column_stack([*map(share, (*seeds.links.values(), seeds.any_link)), far])

        return shares
