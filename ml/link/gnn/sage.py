"""The layers and labels of `edge-sage`."""

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import SAGEConv

from graph.ingest.batch import ACTIONS
from ml.link.gnn.sampler import ACTED, REV_ACTED

# A label is a set of actions, by their initials with `t` for retweet. The first twelve are the
# thesis's, in its order; its data had no quote without a retweet.
_THESIS = ("", "l", "lt", "t", "r", "lr", "tq", "ltq", "ltr", "tr", "trq", "ltrq")
_LABELS = (*_THESIS, "q", "lq", "rq", "lrq")
# float [labels, actions]
LABELS = torch.tensor([[initial in label for initial in "ltrq"] for label in _LABELS]).float()
assert LABELS.shape[1] == len(ACTIONS)
HIDDEN = 32


class Sage(nn.Module):
    """Two mean-aggregating SAGE layers each way, and a linear layer on the pair's two ends."""

    def __init__(self, users: int, user_size: int, tweet_size: int, outputs: int) -> None:
        super().__init__()
        self.users = nn.Embedding(users, user_size)
        nn.init.normal_(self.users.weight, std=0.1)
        sizes = [(user_size, tweet_size), (HIDDEN, HIDDEN)]
        self.to_tweets = nn.ModuleList(SAGEConv((u, t), HIDDEN) for u, t in sizes)
        self.to_users = nn.ModuleList(SAGEConv((t, u), HIDDEN) for u, t in sizes)
        self.heads = nn.Linear(2 * HIDDEN, outputs)

    def forward(self, batch: HeteroData) -> Tensor:
        """[pairs, outputs]. Users have `row` in the table, or -1; tweets have `x`."""
        rows, pairs = batch["user"].row, len(batch[ACTED].input_id)
        mean = self.users.weight.detach().mean(dim=0)
        users = torch.where(rows[:, None] < 0, mean, self.users(rows.clamp(min=0)))
        tweets = batch["tweet"].x.to(users.dtype)
        for to_tweets, to_users in zip(self.to_tweets, self.to_users, strict=True):
            users, tweets = (
                to_users((tweets, users), batch[REV_ACTED].edge_index).relu(),
                to_tweets((users, tweets), batch[ACTED].edge_index).relu(),
            )
        return self.heads(torch.cat([users[:pairs], tweets[:pairs]], dim=1))
