"""The stack's text member: small trees on what the tweet says and how that suits the reader."""

import numpy as np
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml.core.candidate import ModelSettings
from ml.link.examples import Examples
from ml.link.inputs import AFFINITY, WIDTH
from ml.link.model import Fitting, Tuning
from ml.link.pairs import Pairs
from ml.link.text_encoders import sentence_embedder
from ml.link.trees import PairTrees, Parameters
from ml.text.vectors import TweetVectors


class TextModel(PairTrees):
    class Settings(ModelSettings):
        rounds: int = Field(200, ge=1)

    text: TweetVectors

    def parameter_grid(self) -> list[Parameters]:
        return [
            {"num_leaves": 7, "min_data_in_leaf": 200, "lambda_l2": 10, "feature_fraction": 0.5}
        ]

    def tune(self, tuning: Tuning) -> None:
        # The refit keeps these vectors, as the stack's own trees know the affinities by them.
        self.text = TweetVectors(sentence_embedder(tuning, tuning.train, WIDTH, self.setup.seed))
        super().tune(tuning)

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        self.names = (*AFFINITY, *(f"text_{n}" for n in range(self.text.width)))

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return np.hstack([self.text.affinity(snapshot, pairs), self.text.of_pairs(snapshot, pairs)])
