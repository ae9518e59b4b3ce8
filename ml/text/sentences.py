"""A pretrained sentence encoder, reduced to its principal components on the training texts."""

import json
from functools import lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
import safetensors.numpy
lazy from sentence_transformers import SentenceTransformer

from ml.core.candidate import Files
from ml.core.devices import all_cores, torch_device
from ml.text.cache import cached
from ml.text.decoding import loading, plain_texts
from ml.text.vectors import Embedder


class SentenceEncoder(Embedder):
    """`name` is a Hugging Face name or a folder. A stored model only refers to it."""

    def __init__(self, name: str, mean: np.ndarray, basis: np.ndarray, device: str = "cpu") -> None:
        self.name, self.mean, self.basis, self.device = name, mean, basis, device
        self.width = basis.shape[1]

    @classmethod
    def fit(cls, name: str, texts: pl.DataFrame, width: int, device: str) -> Self:
        vectors = _encoded(name, texts, device)
        mean = vectors.mean(axis=0)
        centred = (vectors - mean).astype(np.float64)
        basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
        return cls(name, mean, basis.copy(), device)

    def embed(self, texts: pl.DataFrame) -> np.ndarray:
        centred = _encoded(self.name, texts, self.device) - self.mean
        return (centred @ self.basis).astype(np.float32)

    def dump(self) -> Files:
        return {
            "encoder.json": json.dumps(self.name).encode(),
            "basis.safetensors": safetensors.numpy.save({"mean": self.mean, "basis": self.basis}),
        }

    @classmethod
    def restore(cls, files: Files) -> Self:
        stored = safetensors.numpy.load(files["basis.safetensors"])
        return cls(json.loads(files["encoder.json"]), stored["mean"], stored["basis"])


def _encoded(name: str, texts: pl.DataFrame, device: str) -> np.ndarray:
    def encode(batch: list[str]) -> np.ndarray:
        with all_cores():
            return _model(name, device).encode(batch, batch_size=64, show_progress_bar=False)

    return cached(name, plain_texts(texts), encode)


@lru_cache(maxsize=1)
def _model(name: str, device: str) -> Any:
    with loading("The sentence encoder"):
        return SentenceTransformer(name, device=str(torch_device(device)))
