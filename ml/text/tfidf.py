"""Hashed tf-idf, as it is or reduced by SVD. RecSys token ids count as words."""

import re
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl
import safetensors.numpy
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize
from sklearn.utils import murmurhash3_32
from sklearn.utils.extmath import randomized_svd

from ml.core.candidate import Files
from ml.text.vectors import Embedder

COLUMNS = 2**15
# Thai, Japanese and Chinese have no spaces, so each pair of their characters stands for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Indic and Arabic vowel signs are marks, which \w leaves out; an emoji is a word of its own.
_WORD = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|((?:(?![{_UNSPACED}])[\w\u0300-\u036f\u064b-\u065f\u0900-\u0dff])+"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_LINK = re.compile(r"https?://\S+")


def words(text: str) -> list[str]:
    return [pair or word for pair, word in _WORD.findall(_LINK.sub(" ", text).casefold())]


@lru_cache(2**17)
def _hashes(chunk: str | int) -> list[int]:
    """Of a token, or of the words between two spaces. Most recur, and an audience reads many."""
    terms = words(chunk) if isinstance(chunk, str) else [f"#{chunk}"]
    return [abs(murmurhash3_32(term)) for term in terms]


class HashedTfidf(Embedder):
    def __init__(self, width: int) -> None:
        self.width, self.idf = width, np.ones(width, np.float32)

    def fit(self, texts: pl.DataFrame) -> Self:
        if texts.height:
            documents = self._counts(texts).getnnz(axis=0)
            self.idf = (np.log((1 + texts.height) / (1 + documents)) + 1).astype(np.float32)
        return self

    def weights(self, texts: pl.DataFrame) -> csr_matrix:
        counts = self._counts(texts)
        counts.data = np.log1p(counts.data) * self.idf[counts.indices]
        return normalize(counts)

    def embed(self, texts: pl.DataFrame) -> np.ndarray:
        return self.weights(texts).toarray()

    def dump(self) -> Files:
        return {"idf.safetensors": safetensors.numpy.save({"idf": self.idf})}

    @classmethod
    def restore(cls, files: Files) -> Self:
        idf = safetensors.numpy.load(files["idf.safetensors"])["idf"]
        tfidf = cls(len(idf))
        tfidf.idf = idf
        return tfidf

    def _counts(self, texts: pl.DataFrame) -> csr_matrix:
        hashes, ends = [], [0]
        for text, tokens in texts.select("text", "tokens").iter_rows():
            for chunk in text.split() if text else tokens:
                hashes += _hashes(chunk)
            ends.append(len(hashes))
        cells = np.ones(len(hashes), np.float32), np.array(hashes, np.int64) % self.width, ends
        counts = csr_matrix(cells, (texts.height, self.width))
        counts.sum_duplicates()
        return counts


class ReducedTfidf(Embedder):
    """`basis` is [COLUMNS, width]. Too few texts leave its last columns zero."""

    def __init__(self, tfidf: HashedTfidf, basis: np.ndarray) -> None:
        self.tfidf, self.basis, self.width = tfidf, basis, basis.shape[1]

    @classmethod
    def fit(cls, texts: pl.DataFrame, width: int, seed: int) -> Self:
        tfidf, rank = HashedTfidf(COLUMNS).fit(texts), min(width, texts.height)
        basis = np.zeros((COLUMNS, width), np.float32)
        basis[:, :rank] = randomized_svd(tfidf.weights(texts), rank, random_state=seed)[2].T
        return cls(tfidf, basis)

    def embed(self, texts: pl.DataFrame) -> np.ndarray:
        return self.tfidf.weights(texts) @ self.basis

    def dump(self) -> Files:
        basis = safetensors.numpy.save({"basis": self.basis})
        return self.tfidf.dump() | {"basis.safetensors": basis}

    @classmethod
    def restore(cls, files: Files) -> Self:
        basis = safetensors.numpy.load(files["basis.safetensors"])["basis"]
        return cls(HashedTfidf.restore(files), basis)
