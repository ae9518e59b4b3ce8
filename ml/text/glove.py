"""A tweet as the mean of its words' vectors, from a file in GloVe's text format."""

import io
import json
from typing import Self

import numpy as np
import polars as pl
import safetensors.numpy

from graph.core.errors import Problem
from ml.core.candidate import Files
from ml.text.decoding import plain_texts
from ml.text.tfidf import words
from ml.text.vectors import Embedder

# The files list common words first. These are kept for later tweets, beside those already seen.
COMMON_WORDS = 50_000


class WordVectors(Embedder):
    def __init__(self, vocabulary: list[str], vectors: np.ndarray) -> None:
        self.rows = {word: row for row, word in enumerate(vocabulary)}
        self.vectors, self.width = vectors, vectors.shape[1]

    @classmethod
    def read(cls, data: bytes, texts: pl.DataFrame) -> Self:
        seen = {word for text in plain_texts(texts) for word in words(text)}
        kept: dict[str, np.ndarray] = {}
        try:
            for number, line in enumerate(io.BytesIO(data)):
                word, _, numbers = line.decode("utf-8-sig").rstrip().partition(" ")
                # A first line of two numbers is word2vec's and fastText's header.
                if " " in numbers and (number < COMMON_WORDS or word in seen):
                    kept.setdefault(word, np.array(numbers.split(), np.float32))
            return cls(list(kept), np.stack(list(kept.values())))
        except ValueError as error:
            raise Problem(
                "The GloVe file must be UTF-8 text with a word and its numbers on each line."
            ) from error

    def embed(self, texts: pl.DataFrame) -> np.ndarray:
        out = np.zeros((texts.height, self.width), np.float32)
        for place, text in enumerate(plain_texts(texts)):
            if rows := [self.rows[word] for word in words(text) if word in self.rows]:
                out[place] = self.vectors[rows].mean(axis=0)
        return out

    def dump(self) -> Files:
        return {
            "words.json": json.dumps(list(self.rows)).encode(),
            "vectors.safetensors": safetensors.numpy.save({"vectors": self.vectors}),
        }

    @classmethod
    def restore(cls, files: Files) -> Self:
        vectors = safetensors.numpy.load(files["vectors.safetensors"])["vectors"]
        return cls(json.loads(files["words.json"]), vectors)
