"""The layers of `temporal-gnn`."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter, softmax

from ml.link.gnn.batches import MiniBatch
from ml.link.gnn.encoding import WIDTH

MESSAGE = 32


class NeighbourAttention(MessagePassing):
    """Attention says what the telling neighbours are like, and a plain sum how many there are."""

    def __init__(self, hidden: int) -> None:
        super().__init__(aggr=None, node_dim=0)
        self.describe = nn.Linear(WIDTH, MESSAGE)
        self.query = nn.Linear(hidden, MESSAGE)
        self.project = nn.Linear(2 * MESSAGE, hidden)

    def forward(self, seeds: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        """seeds [pairs, hidden]; edge_index [2, edges], to the seed; edge_attr [edges, WIDTH]."""
        pooled = self.propagate(
            edge_index,
            query=(None, self.query(seeds)),
            edge_attr=edge_attr,
            size=(len(edge_attr), len(seeds)),
        )
        return self.project(pooled)

    def message(
        self, query_i: Tensor, edge_attr: Tensor, index: Tensor, size_i: int
    ) -> tuple[Tensor, Tensor]:
        message = self.describe(edge_attr).relu_()
        weight = softmax((message * query_i).sum(dim=1) / MESSAGE**0.5, index, num_nodes=size_i)
        return message * weight[:, None], message

    def aggregate(self, inputs: tuple[Tensor, Tensor], index: Tensor, dim_size: int) -> Tensor:
        attended, summed = (scatter(part, index, 0, dim_size, "sum") for part in inputs)
        return torch.cat([attended, summed.log1p()], dim=1)


class Network(nn.Module):
    """A pair's features, its two neighbourhoods, and a head per action. No node's id is in it."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.embed = nn.Sequential(nn.Linear(2 * features, hidden), nn.ReLU())
        self.engagers = NeighbourAttention(hidden)
        self.history = NeighbourAttention(hidden)
        self.mix = nn.Sequential(
            nn.ReLU(), nn.Dropout(0.1), nn.Linear(3 * hidden, hidden), nn.ReLU()
        )
        self.heads = nn.Linear(hidden, actions)

    def standardise_on(self, values: Tensor) -> None:
        logs = _signed_log(values)
        self.mean = logs.nanmean(dim=0).nan_to_num()
        self.scale = (logs - self.mean).square().nanmean(dim=0).sqrt().nan_to_num().clamp(min=0.1)

    def forward(self, batch: MiniBatch) -> Tensor:
        """Logits [pairs, actions], from `pair_attr` [pairs, features] and both `edge_attr`."""
        return self._logits(batch, *self._inputs(batch))

    def attributions(self, batch: MiniBatch) -> Tensor:
        """[actions, pairs, features + 2]: gradient times input; the last two sum neighbours."""
        standard, missing, *described = self._inputs(batch)
        inputs = [tensor.requires_grad_() for tensor in (standard, *described)]
        by_action = []
        for logits in self._logits(batch, standard, missing, *described).T:
            slopes = torch.autograd.grad(logits.sum(), inputs, retain_graph=True)
            own, *sides = (
                slope * tensor.detach() for slope, tensor in zip(slopes, inputs, strict=True)
            )
            summed = [
                scatter(shares.sum(dim=1), side.edge_index[1], 0, len(own))
                for shares, side in zip(sides, batch.sides, strict=True)
            ]
            by_action.append(torch.column_stack([own, *summed]))
        return torch.stack(by_action)

    def _inputs(self, batch: MiniBatch) -> list[Tensor]:
        values = batch.pair_attr.to(self.mean.dtype)
        standard = ((_signed_log(values) - self.mean) / self.scale).clamp(-6, 6).nan_to_num()
        parts = (standard, values.isnan(), *(side.edge_attr for side in batch.sides))
        return [part.to(values.dtype) for part in parts]

    def _logits(
        self, batch: MiniBatch, standard: Tensor, missing: Tensor, *described: Tensor
    ) -> Tensor:
        seeds = self.embed(torch.cat([standard, missing], dim=1))
        views = [seeds]
        for layer, side, attributes in zip(
            (self.engagers, self.history), batch.sides, described, strict=True
        ):
            views.append(layer(seeds, side.edge_index, attributes))
        return self.heads(self.mix(torch.cat(views, dim=1)))


def _signed_log(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()
