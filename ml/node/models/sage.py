"""The thesis's GraphSAGE: twice, an account's vector is joined to its neighbours' mean."""

from scipy.sparse import csr_array
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from ml.node.gnn import NodeGnn, TwoLayers
from ml.node.neighbourhood import Nodes


class Network(TwoLayers):
    """Two-layer GraphSAGE on `width` inputs, over all relations as one."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(2 * width, hidden), nn.ReLU())
        self.second = SAGEConv(hidden, hidden, "sum")  # Of weights that add up to 1.
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(hidden, 1), nn.Flatten(0))

    def second_layer(self, seeds: Tensor, one_hop: Tensor, adjacencies: list[Tensor]) -> Tensor:
        return self.head(self.second((one_hop, seeds), adjacencies[0]))


class Model(NodeGnn):
    tuning_cost, scoring_cost = 1, 3

    def build(self, width: int) -> nn.Module:
        return Network(width, self.settings.hidden)

    def edge_types(self, nodes: Nodes) -> list[csr_array]:
        return [(nodes.all_links > 0).astype("float32")]
