"""GraphSAGE with weights for each edge type, on subgraphs of users, posts, hashtags and links."""

import warnings

from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv

from ml.node.subgraph_network import SubgraphNetwork

# A type that occurs only at the last hop has no neighbours to be updated from.
warnings.filterwarnings("ignore", "There exist node types")

DROPOUT = 0.3


class Network(nn.Module):
    """Each node type's inputs are projected to `hidden`, and then pass two residual layers."""

    def __init__(self, example: HeteroData, hidden: int, classes: int) -> None:
        super().__init__()
        widths = example.num_node_features
        self.project = nn.ModuleDict({kind: nn.Linear(widths[kind], hidden) for kind in widths})
        self.activate = nn.Sequential(nn.LayerNorm(hidden), nn.ReLU(), nn.Dropout(DROPOUT))
        self.layers = nn.ModuleList(
            HeteroConv(
                {edge_type: SAGEConv(hidden, hidden, root_weight=False) for edge_type in types}
            )
            for types in [example.edge_types] * 2
            if types
        )
        self.head = nn.Linear(hidden, classes)

    def forward(self, batch: HeteroData) -> Tensor:
        hidden = {kind: self.activate(self.project[kind](x)) for kind, x in batch.x_dict.items()}
        for layer in self.layers:
            received = layer(hidden, batch.edge_index_dict)
            hidden |= {kind: hidden[kind] + self.activate(x) for kind, x in received.items()}
        return self.head(hidden[batch.seed_type][: len(batch.features)])


class Model(SubgraphNetwork):
    class Settings(SubgraphNetwork.Settings):
        hidden: int = Field(32, ge=4, le=1024)

    def build(self, example: HeteroData, classes: int) -> nn.Module:
        return Network(example, self.settings.hidden, classes)
