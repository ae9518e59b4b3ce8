"""Twitter's RecSys 2020 baseline, as Gilabert (2020), 3.3, describes it: an MLP on buckets."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from graph.snapshot.files import Snapshot
from ml.link.encodings import BUCKETS, bucketed, created_day, hashed, quantile_edges
from ml.link.model import Tuning
from ml.link.neural import Batcher, PairNetwork
from ml.link.pairs import Pairs, pick

PEOPLE = ("reader", "author")
NUMBERS = (
    *(f"{who}_account_days" for who in PEOPLE),
    *(f"{who}_profile_{name}_count" for who in PEOPLE for name in ("followers", "following")),
    "tweet_created_hour",
    *(f"tweet_{name}_count" for name in ("token", "hashtag", "link")),
)
CATEGORIES = (
    *(f"tweet_is_{kind}" for kind in ("reply", "quote", "retweet")),
    *(f"tweet_{kind}_count" for kind in ("photo", "video", "gif")),
    *(f"{who}_profile_verified" for who in PEOPLE),
    "author_follows_reader",
)
# The reader, the tweet, its author and its language.
IDS = 4
KINDS = (len(NUMBERS), len(CATEGORIES), IDS)
UNITS = 16


class Network(nn.Module):
    def __init__(self, actions: int) -> None:
        super().__init__()
        # Summing a row for each bucket is a dense layer on the one-hot vector.
        self.kinds = nn.ModuleList(
            nn.EmbeddingBag(n * (BUCKETS + 1), UNITS, mode="sum") for n in KINDS
        )
        for weight in self.kinds.parameters():
            nn.init.normal_(weight, std=0.1)
        layers = [nn.Linear(a, b) for a, b in pairwise((len(KINDS) * UNITS, 128, 64, 32))]
        self.body = nn.Sequential(nn.LeakyReLU(), *(m for x in layers for m in (x, nn.LeakyReLU())))
        self.heads = nn.Linear(32, actions)

    def forward(self, buckets: Tensor) -> Tensor:
        """Logits [rows, actions] from buckets int64 [rows, sum(KINDS)]."""
        views = [
            layer(part + (BUCKETS + 1) * torch.arange(part.shape[1], device=part.device))
            for layer, part in zip(self.kinds, buckets.split(KINDS, dim=1), strict=True)
        ]
        return self.heads(self.body(torch.cat(views, dim=1)))


class Model(PairNetwork):
    tuning_cost, scoring_cost = 0.4, 2
    tie = "it has weights for hashes of this graph's ids"
    expected_inputs = ("profiles", "hashtags")

    def prepare(self, tuning: Tuning) -> None:
        numbers = self._numbers(tuning.snapshot, tuning.train.pairs)
        self.state = {"edges": [quantile_edges(column) for column in numbers.T]}

    def build(self) -> Network:
        return Network(len(self.setup.actions))

    def batcher(self, snapshot: Snapshot, pairs: Pairs) -> Batcher:
        numbers = map(bucketed, self._numbers(snapshot, pairs).T, self.state["edges"], strict=True)
        categories = np.nan_to_num(
            self.features(snapshot, pairs, CATEGORIES).clip(0, 4), nan=BUCKETS
        )
        author = pick(snapshot.user_ids, pairs.content(snapshot.arrays).author[pairs.tweet])
        ids = (*pairs.named(snapshot), author, pick(pairs.table(snapshot)["lang"], pairs.tweet))
        columns = [*numbers, *categories.T, *(hashed(column, BUCKETS) for column in ids)]
        buckets = np.column_stack([column.astype(np.int8) for column in columns])
        return lambda rows: torch.from_numpy(buckets[rows]).long()

    def _numbers(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        numbers = self.features(snapshot, pairs, NUMBERS)
        numbers[:, : len(PEOPLE)] = created_day(pairs.at[:, None], numbers[:, : len(PEOPLE)])
        return numbers
