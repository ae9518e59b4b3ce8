"""Give each post a topic.

Posts are too short to show which of their words belong together, so the model factorises the
terms' mutual information over all posts, not the posts themselves.
"""

import warnings

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from graph.core.errors import NotReady
from graph.results.topics import NO_TOPIC
from graph.text.terms import PostTerms, sample
from ml.analyses.coordination.texts import without_copies
lazy from ml.text.sentences import SentenceEncoder

# The posts that topics are learned from, by their terms and with a sentence encoder.
MAX_POSTS, MAX_ENCODED = 50_000, 5_000
# The model knows the commonest terms among those in MIN_USES posts or more, and in at most half.
MAX_TERMS, MIN_USES = 4_000, 3
MAX_DEFAULT_TOPICS = 20
# The principal components of the sentence vectors that are clustered.
ENCODED_WIDTH = 48


def find_topics(
    texts: pl.Series,
    languages: pl.Series,
    count: int | None = None,
    seed: int = 0,
    encoder: str | None = None,
) -> np.ndarray:
    """int16 [texts]: each text's topic, below `count` and 0 for the largest, or NO_TOPIC.

    Copies of a text count once in what is learned. With the name of a sentence `encoder`, a sample
    is clustered by meaning, and the other texts join the cluster whose terms they share.
    """
    terms = PostTerms.of_texts(texts, languages)
    rows = sample(np.unique(terms.original), MAX_ENCODED if encoder else MAX_POSTS, seed)
    rows = without_copies(texts, rows)
    uses = terms.counts(rows)
    uses[2 * uses > len(rows)] = 0
    known = np.argsort(-uses, kind="stable")[: min(MAX_TERMS, np.sum(uses >= MIN_USES))]
    count = count or int(np.clip(np.sqrt(len(rows)) / 2, 2, MAX_DEFAULT_TOPICS))
    if min(len(known), len(rows)) < 2 * count:
        raise NotReady(
            f"{len(rows):,} distinct texts with {len(known):,} recurring terms are too few for "
            f"{count} topics; load more, widen the slice or ask for fewer."
        )
    vectors = normalize(terms.tfidf()[:, known])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if encoder:
            clusters = _clusters(texts[rows], encoder, count, seed)
            weights = np.eye(count, dtype=np.float32)[clusters].T @ vectors[rows]
        else:
            model = NMF(count, init="nndsvda", tol=1e-3, random_state=seed)
            weights = model.fit(_mutual_information(terms.matrix[rows][:, known])).components_
    topics = _best_fits(vectors, normalize(weights), rows)
    if encoder:
        topics[rows] = clusters
    return _by_size(topics[terms.original])


def _mutual_information(posts: csr_array) -> csr_array:
    """For [posts, terms], the terms' positive pointwise mutual information, in rows of length 1."""
    pairs = (posts.T @ posts).tocoo()
    uses = pairs.diagonal()
    chance = uses[pairs.row] * uses[pairs.col] / posts.shape[0]
    information = np.log(pairs.data / chance)
    # Among many posts, chance alone joins enough common terms to make a topic. Among few, even
    # true pairs stay within three standard deviations of it.
    deviations = min(3, np.sqrt(posts.shape[0]) / 50)
    kept = pairs.data > np.maximum(chance + deviations * np.sqrt(chance), 1)
    return normalize(
        csr_array((information[kept], (pairs.row[kept], pairs.col[kept])), pairs.shape)
    )


def _clusters(texts: pl.Series, encoder: str, count: int, seed: int) -> np.ndarray:
    table = pl.DataFrame({"text": texts, "tokens": None})
    vectors = SentenceEncoder.fit(encoder, table, ENCODED_WIDTH, "auto").embed(table)
    return KMeans(count, n_init=5, random_state=seed).fit_predict(normalize(vectors))


def _best_fits(vectors: csr_array, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each post's nearest topic, unless it has one known term or fits half as well as is usual."""
    fits = vectors @ weights.T
    best = fits.max(axis=1)
    is_clear = (np.diff(vectors.indptr) > 1) & (best > np.median(best[rows]) / 2)
    return np.where(is_clear, fits.argmax(axis=1), NO_TOPIC)


def _by_size(topics: np.ndarray) -> np.ndarray:
    sizes = np.bincount(topics[topics != NO_TOPIC])
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(ranks, NO_TOPIC).astype(np.int16)[topics]  # NO_TOPIC indexes the last.
