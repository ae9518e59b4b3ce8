"""The thesis's GraphSAGE: twice, an account's vector is joined to its neighbours' mean."""

from scipy.sparse import csr_array
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from ml.node.graph_net import GraphNet, Rounds
from ml.node.neighbourhood import Rows


class Network(Rounds):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(2 * width, hidden), nn.ReLU())
        self.second = SAGEConv(hidden, hidden, "sum")  # Of weights that add up to 1.
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(hidden, 1), nn.Flatten(0))

    def onward(self, own: Tensor, others: Tensor, views: list[Tensor]) -> Tensor:
        odds: Tensor = self.head(self.second((others, own), views[0]))
        return odds


class Model(GraphNet):
    tuning_cost, scoring_cost = 1, 3

    def build(self, width: int) -> nn.Module:
        return Network(width, self.settings.hidden)

    def views(self, rows: Rows) -> list[csr_array]:
        return [(rows.any_link > 0).astype("float32")]
