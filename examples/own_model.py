"""A PyTorch Geometric model as a plug-in, for engagement, bots and labels of your own.

cp examples/own_model.py "$FLOCKGRAPH_HOME/plugins/"
flockgraph train engagement --model own-model --set hidden=16
"""

import flockgraph  # Before PyTorch Geometric, which it adapts to Python 3.15.

# isort: split
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv


class Model(flockgraph.Network):
    """One GraphSAGE layer over every edge type, beside flockgraph's own features of each row."""

    fanouts = (5,)

    def __init__(self, shapes: flockgraph.Shapes, hidden: int = 32) -> None:
        super().__init__(shapes)
        self.encode = nn.ModuleDict({t: nn.Linear(n, hidden) for t, n in shapes.nodes.items()})
        self.conv = HeteroConv({t: SAGEConv(hidden, hidden) for t in shapes.edges}, "mean")
        self.head = nn.Sequential(
            nn.Linear(shapes.features + hidden * len(shapes.seeds), hidden),
            nn.ReLU(),
            nn.Linear(hidden, shapes.outputs),
        )

    def forward(self, batch: HeteroData) -> Tensor:
        """Logits [rows, outputs]."""
        nodes = {t: self.encode[t](x).relu() for t, x in batch.x_dict.items()}
        nodes |= self.conv(nodes, {t: batch[t].edge_index for t in self.shapes.edges})
        seeds = [nodes[t][: len(batch.features)] for t in self.shapes.seeds]
        return self.head(torch.cat([batch.features, *seeds], dim=1))
