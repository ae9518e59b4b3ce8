"""The model of Alhosseini (2023), chapter 5: GraphSAGE that gives a user–tweet edge one label.

The thesis passes messages over all training edges. Here a pair's neighbours are sampled from before
its time, as for every model.
"""

from typing import Literal

import numpy as np
import polars as pl
import torch
from pydantic import Field
from sklearn.metrics import precision_recall_fscore_support
from torch import Tensor
from torch_geometric.data import HeteroData

from graph.core.errors import NotFound
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate
from graph.state.store import Store
from ml.link.examples import Examples
from ml.link.gnn.sage import LABELS, Sage
from ml.link.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.link.model import Tuning
from ml.link.neural import Batcher, NeuralSettings, PairNetwork
from ml.link.pairs import Pairs
from ml.link.text_encoders import has_text
from ml.text.glove import WordVectors
from ml.text.tfidf import ReducedTfidf
from ml.text.vectors import TweetVectors, training_texts

FANOUTS = {ACTED: [8, 3], REV_ACTED: [8, 3]}
MAX_USERS = 50_000


class Model(PairNetwork):
    class Settings(NeuralSettings):
        step_size: float = Field(0.01, gt=0, le=1)
        user_size: int = Field(25, ge=1, le=512)
        tweet_size: int = Field(25, ge=1, le=512)
        loss: Literal["cross-entropy", "squared-error"] = "cross-entropy"
        # The key under which `--glove FILE` put the file in the store.
        glove: str | None = Field(None, pattern="^[0-9a-f]{64}$")

    tuning_cost, scoring_cost = 1.5, 8
    tie = "it has a vector for each of this graph's accounts"
    expected_inputs = ("text", "impressions")
    epoch_rows = 50_000

    def prepare(self, tuning: Tuning) -> None:
        snapshot, train = tuning.snapshot, tuning.train
        users, rows = np.unique(train.pairs.user, return_counts=True)
        active = np.sort(users[np.argsort(-rows, kind="stable")[:MAX_USERS]])
        counts = torch.bincount(self._numbers(self._labels(train)), minlength=len(LABELS))
        self.state = {
            "users": snapshot.user_ids.gather(active).to_list(),
            "labels": counts.tolist(),
        }
        texts = training_texts(snapshot, train.pairs)
        if self.settings.glove and texts.height:
            if not (data := Store().read(f"files/{self.settings.glove}")):
                raise NotFound("The GloVe file is not in the store; give it again with --glove.")
            self.text = TweetVectors(WordVectors.read(data, texts))
        elif has_text(tuning, train):
            self.text = TweetVectors(
                ReducedTfidf.fit(texts, self.settings.tweet_size, self.setup.seed)
            )

    def build(self) -> Sage:
        self.users = pl.Series(self.state["users"])
        self.counts = torch.tensor(self.state["labels"])
        self.regresses = self.settings.loss == "squared-error"
        tweet_size = self.text.width if self.text else self.settings.tweet_size
        outputs = 1 if self.regresses else len(LABELS)
        return Sage(len(self.users), self.settings.user_size, tweet_size, outputs)

    def start(self, tuning: Tuning) -> None:
        if not self.regresses:
            self.network.get_parameter("heads.bias").data = (self.counts + 0.1).log()

    def batcher(self, snapshot: Snapshot, pairs: Pairs) -> Batcher:
        loader = TemporalSampler(snapshot.arrays, FANOUTS).loader(pairs, filter_per_worker=True)
        table = np.full(len(snapshot.user_ids) + 1, -1)
        table[locate(snapshot.user_ids, self.users)] = np.arange(len(self.users))
        table[-1] = -1

        def make(rows: np.ndarray) -> HeteroData:
            batch = loader(torch.from_numpy(rows))
            batch["user"].row = torch.from_numpy(table[batch["user"].n_id.numpy()])
            tweets = batch["tweet"].n_id.numpy()
            if self.text:
                vectors = self.text.of_tweets(snapshot, tweets)
                vectors[: len(rows)] = self.text.of_pairs(snapshot, pairs[rows])
            else:
                vectors = np.full((len(tweets), self.settings.tweet_size), 0.1, np.float32)
            batch["tweet"].x = torch.from_numpy(vectors)
            return batch

        return make

    def loss(self, outputs: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        if self.regresses:
            numbers = self._numbers(labels)
            weights = (self.counts.max() / self.counts.clamp(min=1)).to(labels.device)
            return (weights[numbers] * (outputs[:, 0] - numbers).square()).mean()
        # A row that is silent on an action allows the labels with and without it.
        bits = LABELS[:, self.setup.actions].to(labels.device)
        allowed = ((labels[:, None] == bits) | labels[:, None].isnan()).all(dim=2)
        return -outputs.log_softmax(dim=1).masked_fill(~allowed, -torch.inf).logsumexp(dim=1).mean()

    def probabilities(self, outputs: Tensor) -> Tensor:
        if self.regresses:  # A number says nothing of chances: the nearest labels share them.
            outputs = -(outputs - torch.arange(len(LABELS))).square()
        return outputs.softmax(dim=1) @ LABELS[:, self.setup.actions].double()

    def paper_metrics(self, snapshot: Snapshot, examples: Examples) -> dict[str, float]:
        """The thesis's figures: on the label's number, the last three weighted by label."""
        outputs = self.outputs(self.frozen, self.batcher(snapshot, examples.pairs), len(examples))
        guess = outputs[:, 0] if self.regresses else outputs.argmax(dim=1).double()
        truth = self._numbers(self._labels(examples))
        nearest = guess.round().clamp(0, len(LABELS) - 1).long()
        scores = precision_recall_fscore_support(
            truth, nearest, average="weighted", zero_division=0
        )
        named = dict(zip(("precision", "recall", "f1"), map(float, scores[:3]), strict=True))
        return {"mse": float((guess - truth).square().mean()), **named}

    def _numbers(self, labels: Tensor) -> Tensor:
        """Each row's label; an action that is unknown or not learned counts as not taken."""
        taken = labels.new_zeros(len(labels), LABELS.shape[1])
        taken[:, self.setup.actions] = labels.nan_to_num()
        return (taken[:, None] == LABELS.to(labels.device)).all(dim=2).int().argmax(dim=1)
