"""The trees' inputs: an account's own, and summaries of its neighbours' at one and two hops."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ml.core.inputs import signed_log
from ml.node.inputs import is_loaded
from ml.node.model import Setup
from ml.node.neighbourhood import Nodes, Subgraph, neighbour_means

# The inputs that say something about an account when its neighbours have them.
AGGREGATED = (
    *("followers", "following", "statuses", "favourites", "listed", "age", "follower_ratio"),
    *("is_verified", "is_pictureless", "graph_follows", "graph_followed_by", "graph_ties"),
    *("graph_posts", "retweet_share", "mutual_share", "clockwork"),
)
# Of the `feature_*` columns.
MAX_LOADED = 48
# A share of labels starts at the base rate, and counts that as this many neighbours.
SMOOTHING = 2


class Aggregates:
    """Computes the trees' inputs for any seeds of one subgraph."""

    def __init__(self, setup: Setup, subgraph: Subgraph) -> None:
        self.setup, self.subgraph, names = setup, subgraph, list(setup.inputs)
        loaded = [name for name in names if is_loaded(name)][:MAX_LOADED]
        self.aggregated = [name for name in AGGREGATED if name in names] + loaded
        self.columns = [names.index(name) for name in self.aggregated]
        values = signed_log(subgraph.inputs[:, self.columns])
        self.one_hop = values[: len(subgraph.one_hop)]
        self.two_hops = neighbour_means(subgraph.one_hop.all_links, values)

    def names(self) -> list[str]:
        """The columns of `without_labels`, then those of `label_shares`."""
        if not (relations := list(self.setup.relations)):
            return list(self.setup.inputs)
        kinds = [*relations, "mean", "spread", "gap", "two_hops"]
        return [
            *self.setup.inputs,
            *(f"{kind}:{name}" for kind in kinds for name in self.aggregated),
            *(f"{kind}:{self.setup.positives}" for kind in [*relations, "mean", "two_hops"]),
        ]

    def without_labels(self, seeds: Nodes) -> np.ndarray:
        """float32 [seeds, columns]: their inputs, and the means and spread of their neighbours'."""
        if not seeds.links:
            return seeds.inputs
        linked, seeds = seeds.linked, seeds.narrowed()
        values = self.one_hop[linked]
        mean = neighbour_means(seeds.all_links, values)
        spread = np.sqrt((neighbour_means(seeds.all_links, values**2) - mean**2).clip(0))
        return np.hstack(
            [
                seeds.inputs,
                *(neighbour_means(links, values) for links in seeds.links.values()),
                *(mean, spread, signed_log(seeds.inputs[:, self.columns]) - mean),
                neighbour_means(seeds.all_links, self.two_hops[linked]),
            ]
        )

    def label_shares(self, labels: np.ndarray) -> Callable[[Nodes], np.ndarray]:
        """A function from seeds to the share of label 1 among their neighbours [seeds, columns].

        `labels` has 1, 0 or NaN for each user of the snapshot.
        """
        of_nodes = labels[self.subgraph.numbers]
        is_positive, is_known = np.nan_to_num(of_nodes), np.isfinite(of_nodes).astype(float)

        def share(links: csr_array) -> np.ndarray:
            positives, known = (links @ mask[: links.shape[1]] for mask in (is_positive, is_known))
            smoothed = (positives + SMOOTHING * self.setup.shares[1]) / (known + SMOOTHING)
            return np.where(known > 0, smoothed, np.nan).astype(np.float32)

        of_neighbours = share(self.subgraph.one_hop.all_links)

        def shares(seeds: Nodes) -> np.ndarray:
            if not seeds.links:
                return seeds.inputs[:, :0]
            far = neighbour_means(seeds.narrowed().all_links, of_neighbours[seeds.linked, None])
            return np.column_stack([*map(share, (*seeds.links.values(), seeds.all_links)), far])

        return shares
