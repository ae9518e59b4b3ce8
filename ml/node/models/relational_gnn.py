"""A graph network with weights for each relation and direction, skips and normalisation."""

from scipy.sparse import csr_array
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from ml.node.gnn import NodeGnn, TwoLayers
from ml.node.neighbourhood import Nodes

DROPOUT = 0.2
# Messages are narrower than nodes, since sending them is most of the work.
NARROWING = 4


class Network(TwoLayers):
    def __init__(self, width: int, hidden: int, relations: int) -> None:
        super().__init__()
        message = hidden // NARROWING
        self.first = nn.Sequential(
            nn.Linear((relations + 1) * width, hidden), nn.LayerNorm(hidden), nn.ReLU()
        )
        self.send = nn.ModuleList(nn.Linear(hidden, message) for _ in range(relations))
        self.receive = nn.ModuleList(
            SAGEConv(message, hidden, "sum", root_weight=False, bias=False) for _ in self.send
        )
        # The seed's own term. Stored weights go by these names.
        self.own = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(hidden, hidden))
        self.second = nn.Sequential(nn.LayerNorm(hidden), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(hidden, 1), nn.Flatten(0))

    def second_layer(self, seeds: Tensor, one_hop: Tensor, adjacencies: list[Tensor]) -> Tensor:
        total = self.own(seeds)
        for send, receive, edges in zip(self.send, self.receive, adjacencies, strict=True):
            total = total + receive((send(one_hop), None), edges)
        return self.head(seeds + self.second(total))


class Model(NodeGnn):
    tuning_cost, scoring_cost = 1, 3
    as_published, weight_decay = False, 0.3

    def build(self, width: int) -> nn.Module:
        return Network(width, self.settings.hidden, len(self.setup.relations))

    def edge_types(self, nodes: Nodes) -> list[csr_array]:
        return list(nodes.links.values())
