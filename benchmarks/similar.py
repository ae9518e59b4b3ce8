"""How long `similar` searches among a million accounts, against scikit-learn's NearestNeighbors.

The accounts are simulated: each follows others of its community and of the whole network, by a
power law, and uses words by Zipf's law. BENCH_USERS sets their number. No server is needed.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

from ml.analyses.similar.index import Index, save

USERS = int(os.environ.get("BENCH_USERS", 1_000_000))
TERMS_EACH, WORDS, COMMUNITY = 20, 100_000, 5000
QUERIES, PEER_QUERIES, LIMIT = 200, 10, 10


def vectors(rng: np.random.Generator, terms: int) -> tuple[csr_array, pl.Series]:
    users = np.arange(USERS, dtype=np.int32).repeat(TERMS_EACH)
    ranks = (terms ** rng.random(len(users))).astype(np.int32)
    is_local = rng.random(len(users)) < 0.5
    columns = (ranks + is_local * (users // COMMUNITY * COMMUNITY)) % terms
    counts = csr_array((np.ones(len(users), np.float32), (users, columns)), (USERS, terms))
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    return csr_array(weighted), pl.int_range(terms, eager=True).cast(pl.String)


def main() -> None:
    rng = np.random.default_rng(0)
    bases = vectors(rng, USERS), vectors(rng, WORDS)
    ids = pl.int_range(USERS, eager=True).cast(pl.String)
    asked = rng.choice(USERS, QUERIES, replace=False).tolist()
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        save(Path(scratch, "index"), ids, *bases)
        index = Index.load(Path(scratch, "index"))
        print(f"Indexing {USERS:,} accounts: {time.perf_counter() - started:.1f} s")
        found, seconds = [], []
        for row in asked:
            started = time.perf_counter()
            found.append({int(match.id) for match in index.nearest(row, "both", LIMIT)})
            seconds.append(time.perf_counter() - started)
    median, slow = np.percentile(seconds, [50, 95]) * 1000
    print(f"similar: median {median:.0f} ms, 95th percentile {slow:.0f} ms")

    rows = hstack([matrix for matrix, _ in bases], "csr")
    peer, recalls = NearestNeighbors(metric="cosine").fit(rows), []
    started = time.perf_counter()
    for row, ours in zip(asked[:PEER_QUERIES], found, strict=False):
        exact = set(peer.kneighbors(rows[[row]], LIMIT + 1, return_distance=False)[0]) - {row}
        recalls.append(len(exact & ours) / len(exact))
    print(f"NearestNeighbors: mean {(time.perf_counter() - started) / PEER_QUERIES * 1000:.0f} ms")
    print(f"similar found {np.mean(recalls):.0%} of its {LIMIT} exact neighbours")


if __name__ == "__main__":
    main()
