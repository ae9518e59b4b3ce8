"""Cosine search in sparse tf-idf vectors, through memory-mapped lists of each term's nodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

type By = Literal["ties", "words", "both"]

# A search reads the lists of its rarest terms up to so many entries, and then scores so many of
# the best nodes on all terms. On a small graph that is all entries, and the search is exact.
ENTRIES, CANDIDATES = 300_000, 2000
SHARED_TERMS = 3
_PARTS = ("data", "indices", "indptr")


class Match(NamedTuple):
    id: str
    similarity: float
    # The terms that add most to the similarity.
    shared: list[str]


def save(folder: Path, ids: pl.Series, *bases: tuple[csr_array, pl.Series]) -> None:
    """Store the vectors [ids, terms] by ties and then by words, each with its terms' names.

    A term without a name counts, but is never listed.
    """
    folder.mkdir(parents=True)
    rows = hstack([vectors for vectors, _ in bases], "csr")
    for name, matrix in (("rows", rows), ("lists", rows.T.tocsr())):
        for part in _PARTS:
            np.save(folder / f"{name}.{part}.npy", getattr(matrix, part))
    ids.to_frame("id").write_ipc(folder / "ids.arrow")
    terms = (
        names.to_frame("term").with_columns(is_word=pl.lit(bool(place)))
        for place, (_, names) in enumerate(bases)
    )
    pl.concat(terms).write_ipc(folder / "terms.arrow")


@dataclass(frozen=True)
class Index:
    ids: pl.Series
    terms: pl.DataFrame
    # [ids, terms], and its transpose.
    rows: csr_array
    lists: csr_array

    @classmethod
    def load(cls, folder: Path) -> Index:
        ids, terms = (pl.read_ipc(folder / f"{name}.arrow").rechunk() for name in ("ids", "terms"))

        def mapped(name: str, *shape: int) -> csr_array:
            parts = (np.load(folder / f"{name}.{part}.npy", mmap_mode="c") for part in _PARTS)
            return csr_array(tuple(parts), shape)

        sizes = ids.height, terms.height
        return cls(ids["id"], terms, mapped("rows", *sizes), mapped("lists", *reversed(sizes)))

    def nearest(self, row: int, by: By, limit: int) -> list[Match]:
        """The other nodes that share a term with the one in `row`, the most similar first.

        By "both", the similarity is the mean of the two cosines, or the only one that `row` has.
        """
        own = self.rows[[row]]
        is_word = self.terms["is_word"][own.indices].to_numpy()
        kept = np.flatnonzero((is_word == (by == "words")) | (by == "both"))
        if not len(kept):
            return []
        columns, weights = own.indices[kept], own.data[kept] / len(set(is_word[kept]))
        candidates = self._candidates(columns, weights)
        candidates = candidates[candidates != row]
        # Numbering the columns anew costs no more than the candidates have terms.
        theirs, order = self.rows[candidates].tocoo(), np.argsort(columns)
        places = order[np.searchsorted(columns, theirs.col, sorter=order) % len(columns)]
        gains = theirs.data * weights[places] * (columns[places] == theirs.col)
        scores = np.bincount(theirs.row, gains, len(candidates)).round(6).clip(max=1)
        matches = []
        for best in np.argsort(-scores, kind="stable")[:limit]:
            shared = np.flatnonzero((theirs.row == best) & (gains > 0))
            terms = theirs.col[shared[np.argsort(-gains[shared], kind="stable")]]
            names = self.terms["term"][terms].drop_nulls().head(SHARED_TERMS).to_list()
            matches.append(Match(self.ids[int(candidates[best])], float(scores[best]), names))
        return matches

    def _candidates(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """In ascending order, the rows that score best on the rarest of these terms."""
        sizes = self.lists.indptr[columns + 1] - self.lists.indptr[columns]
        rarest = np.argsort(sizes, kind="stable")
        rarest = rarest[: max(1, int(np.searchsorted(sizes[rarest].cumsum(), ENTRIES)))]
        lists = self.lists[columns[rarest]]
        rows, places = np.unique(lists.indices, return_inverse=True)
        scores = np.bincount(places, lists.data * weights[rarest].repeat(sizes[rarest]))
        return np.sort(rows[np.argpartition(-scores, min(CANDIDATES, len(rows) - 1))[:CANDIDATES]])
