"""Some accounts with two rings of neighbours: all that a bot model sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from graph.snapshot.files import Snapshot
from ml.node import inputs
from ml.node.ties import latest, ties

# Accounts that a model takes at once, which bounds its memory.
PART = 4096


@dataclass(frozen=True)
class Rows:
    """Accounts: float32 [rows, inputs], and by relation how often each is tied to each node."""

    own: np.ndarray
    links: dict[str, csr_array]
    nodes: int

    def __len__(self) -> int:
        return len(self.own)

    def __getitem__(self, rows: np.ndarray | slice) -> Rows:
        links = {name: matrix[rows] for name, matrix in self.links.items()}
        return Rows(self.own[rows], links, self.nodes)

    @cached_property
    def any_link(self) -> csr_array:
        return sum(self.links.values(), csr_array((len(self), self.nodes), dtype=np.float32))

    def parts(self) -> Iterator[Rows]:
        return (self[first : first + PART] for first in range(0, len(self), PART))

    @cached_property
    def linked(self) -> np.ndarray:
        """The nodes that any of these rows links to, ascending."""
        return np.unique(np.hstack([np.empty(0, int), *(m.indices for m in self.links.values())]))

    def narrowed(self) -> Rows:
        """With only the `linked` nodes, so that work on a few rows need not touch the others."""
        linked = self.linked
        links = {
            name: csr_array(
                (old.data, np.searchsorted(linked, old.indices), old.indptr),
                (len(self), len(linked)),
            )
            for name, old in self.links.items()
        }
        return Rows(self.own, links, len(linked))


@dataclass(frozen=True)
class Around:
    """Nodes are the accounts asked for, then their neighbours, then the neighbours of those.

    `users` has their numbers in the snapshot and `values` their inputs. `near` is the first two
    groups, whose links reach every node. `labels` has 1, 0 or NaN for each user of the snapshot,
    as far as the model may know them.
    """

    snapshot: Snapshot
    users: np.ndarray
    values: np.ndarray
    near: Rows
    labels: np.ndarray


@dataclass(frozen=True)
class Area:
    """`seeds` are the accounts to score, with links to the near nodes.

    They stand apart from their nodes, so that an explanation can score altered copies of them.
    `users` has the number in the snapshot of each.
    """

    users: np.ndarray
    seeds: Rows
    around: Around

    def __getitem__(self, rows: np.ndarray | slice) -> Area:
        return replace(self, users=self.users[rows], seeds=self.seeds[rows])


def area(
    snapshot: Snapshot,
    users: np.ndarray,
    names: Sequence[str],
    relations: Sequence[str],
    epoch: int,
    labels: np.ndarray,
) -> Area:
    """`users` are distinct. `labels` has a value for each user of the snapshot."""
    size = len(snapshot.user_ids)
    rings, taken = [users], np.zeros(size, bool)
    found: dict[str, list] = {name: [] for name in relations}
    for _ in range(2):
        wanted, reached = np.zeros((2, size), bool)
        wanted[rings[-1]] = taken[rings[-1]] = True
        for name in relations:
            found[name].append(latest(ties(snapshot)[name], wanted))
            reached[found[name][-1][1]] = True
        rings.append(np.flatnonzero(reached & ~taken))
    nodes, near = np.concatenate(rings), len(users) + len(rings[1])
    place = np.empty(size, np.int32)
    place[nodes] = np.arange(len(nodes))

    links = {}
    for name, parts in found.items():
        own, other = place[np.concatenate(parts, axis=1)]
        links[name] = csr_array((np.ones(len(own), np.float32), (own, other)), (near, len(nodes)))
    values = inputs.compute(snapshot, nodes, names, epoch)
    first = {name: matrix[: len(users), :near] for name, matrix in links.items()}
    around = Around(snapshot, nodes, values, Rows(values[:near], links, len(nodes)), labels)
    return Area(users, Rows(values[: len(users)], first, near), around)


def means(links: csr_array, values: np.ndarray) -> np.ndarray:
    """Each row's mean over the linked nodes that have a value, NaN where none has.

    Sums are in double precision, so that the order of the nodes does not show in the result.
    """
    known = ~np.isnan(values)
    whole = known.all(axis=0)
    counts = np.empty((links.shape[0], values.shape[1]))
    counts[:, whole] = links.sum(axis=1)[:, None]
    counts[:, ~whole] = links @ known[:, ~whole].astype(np.float32)
    totals = links @ np.where(known, values, 0).astype(np.float64)
    return np.divide(totals, counts, out=np.full_like(counts, np.nan), where=counts > 0).astype(
        np.float32
    )
