"""The interface of a PyTorch Geometric model of your own."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.typing import EdgeType


class Shapes(NamedTuple):
    """What the mini-batches of one training hold."""

    # The width of `x` for each node type, and of `edge_attr` for each edge type (0 for none).
    nodes: dict[str, int]
    edges: dict[EdgeType, int]
    # The node types whose first nodes are the rows to score: for engagement both, else one.
    seeds: tuple[str, ...]
    # The width of `batch.features`, which has flockgraph's own inputs for each row.
    features: int
    # The number of actions or classes.
    outputs: int

    def random_batch(self, rows: int, neighbours: int = 2) -> HeteroData:
        """Noise in these shapes. A row has a node of each type, and `neighbours` of them each."""
        batch = HeteroData(features=torch.randn(rows, self.features))
        for node_type, width in self.nodes.items():
            batch[node_type].x = torch.randn(rows * (1 + neighbours), width)
        sources = torch.arange(rows, rows * (1 + neighbours))
        for edge_type, width in self.edges.items():
            batch[edge_type].edge_index = torch.stack([sources, sources % rows])
            if width:
                batch[edge_type].edge_attr = torch.randn(len(sources), width)
        return batch


class Network(nn.Module):
    """Subclass this, and flockgraph samples for it, trains, stores, serves and retrains it.

    Further parameters of `__init__` that have a default become `--set` options.
    """

    # For each hop, how many of a node's latest neighbours to sample along each edge type.
    fanouts: ClassVar[tuple[int, ...]] = (10,)

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.shapes = shapes

    def forward(self, batch: HeteroData) -> Tensor:
        """Logits [rows, outputs], where `rows` is `len(batch.features)`.

        Row `i` is about node `i` of each type in `shapes.seeds`, and may depend on no other row.
        Scoring is in double precision.
        """
        raise NotImplementedError
