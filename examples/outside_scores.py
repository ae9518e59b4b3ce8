"""Train a PyG model of your own on an export, and write its scores for flockgraph to judge.

flockgraph export --out graph.safetensors
python examples/outside_scores.py graph.safetensors scores.csv
flockgraph evaluate --predictions scores.csv
"""

import sys

import flockgraph  # Before PyTorch Geometric, which it adapts to Python 3.15.

# isort: split
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv
from torch_geometric.transforms import ToUndirected

WIDTH = 32
EPOCHS = 60
EDGES = ("follows", "posted", "liked", "retweeted", "replied", "quoted")


class Model(nn.Module):
    """Embeds users from their neighbours, and compares a reader with a tweet's author."""

    def __init__(self, data: HeteroData) -> None:
        super().__init__()
        self.inputs = nn.ModuleDict(
            {kind: nn.Linear(x.shape[1], WIDTH) for kind, x in data.x_dict.items()}
        )
        self.conv = HeteroConv({kind: SAGEConv(WIDTH, WIDTH) for kind in data.edge_types}, "mean")
        self.head = nn.Sequential(
            nn.Linear(4 * WIDTH + 1, WIDTH), nn.ReLU(), nn.Linear(WIDTH, len(data.actions))
        )

    def forward(self, data: HeteroData, rows: dict[str, Tensor]) -> Tensor:
        """Logits [rows, actions]."""
        own = {kind: self.inputs[kind](logged(x)).relu() for kind, x in data.x_dict.items()}
        users = self.conv(own, data.edge_index_dict)["user"]
        user, tweet = rows["edge_label_index"]
        author, created = data["tweet"].author[tweet], data["tweet"].time[tweet]
        reader, writer = users[user], users[author] * (author >= 0)[:, None]
        hours = ((rows["edge_label_time"] - created) / 3_600_000).clamp(0, 1000)
        inputs = [reader, writer, reader * writer, own["tweet"][tweet], logged(hours)[:, None]]
        return self.head(torch.cat(inputs, 1))


def logged(x: Tensor) -> Tensor:
    return x.nan_to_num().clamp(min=0).log1p() / 4


def known_at(data: HeteroData, time: int) -> HeteroData:
    earlier = flockgraph.before(data, time)
    kinds = [kind for kind in data.edge_types if kind[1] in EDGES]
    return ToUndirected(merge=False)(earlier.edge_type_subgraph(kinds))


def loss(model: Model, graph: HeteroData, rows: dict[str, Tensor]) -> Tensor:
    labels = rows["edge_label"]
    known = ~labels.isnan()
    return nn.functional.binary_cross_entropy_with_logits(model(graph, rows)[known], labels[known])


def main(export: str, out: str) -> None:
    torch.manual_seed(0)
    data = flockgraph.read_graph(export)

    # A row's own engagement must not be among the edges that predict it. So the older half of
    # the training period is the graph, and the newer half is what to learn.
    train = data.splits["train"]
    middle = int(train["edge_label_time"].median())
    later = train["edge_label_time"] >= middle
    train = {k: v[:, later] if k == "edge_label_index" else v[later] for k, v in train.items()}
    graphs = {name: known_at(data, time) for name, time in {"train": middle, **data.starts}.items()}

    model = Model(graphs["train"])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    lowest = torch.inf
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        loss(model, graphs["train"], train).backward()
        optimizer.step()
        with torch.no_grad():
            if (judged := loss(model, graphs["val"], data.splits["val"]).item()) < lowest:
                lowest, scores = judged, model(graphs["test"], data.splits["test"]).sigmoid()

    rows = flockgraph.split_rows(data, "test")
    rows[data.actions] = scores.numpy()
    rows.to_csv(out, index=False)
    print(f"Validation loss {lowest:.4f}; wrote {len(rows):,} rows to {out}")


if __name__ == "__main__":
    main(*sys.argv[1:])
