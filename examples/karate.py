"""Separate the two halves of Zachary's karate club from one label each, and draw the embeddings.

python examples/karate.py karate.svg
"""

import sys
from pathlib import Path

import flockgraph  # Before PyTorch Geometric, which it adapts to Python 3.15.

# isort: split
import networkx as nx
import torch
from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_undirected

EPOCHS = 200
# The instructor and the club's president, who fell out.
LEADERS = [0, 33]
COLOURS = ("#c2410c", "#1d4ed8")
SIZE, MARGIN = 260, 22


class Network(nn.Module):
    def __init__(self, members: int) -> None:
        super().__init__()
        self.first, self.second = GCNConv(members, 16), GCNConv(16, 2)
        self.head = nn.Linear(2, 2)

    def forward(self, x: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and embeddings, both [members, 2]."""
        places = self.second(self.first(x, edge_index).tanh(), edge_index).tanh()
        return self.head(places), places


def friendships(club: nx.Graph) -> Tensor:
    """Load the club into the study, and read it back as [2, edges], each both ways."""
    with flockgraph.connect(role="writer") as study:
        strangers = "MATCH (u:User) WHERE NOT u.id STARTS WITH 'karate-' RETURN u.id LIMIT 1"
        if len(study.query(strangers)):
            sys.exit("This study holds other users; set FLOCKGRAPH_STUDY=karate and run it again.")
        rows = [{"follower_id": f"karate-{a}", "followed_id": f"karate-{b}"} for a, b in club.edges]
        study.request("POST", "/ingest", json={"table": "follows", "rows": rows})
        ties = study.query(
            "MATCH (a:User)-[:FOLLOWS]->(b) "
            "RETURN toInteger(split(a.id, '-')[1]) AS a, toInteger(split(b.id, '-')[1]) AS b"
        )
    return to_undirected(torch.tensor(ties.to_numpy(int).T))


def panel(left: int, title: str, places: Tensor, edge_index: Tensor, sides: Tensor) -> str:
    low, high = places.min(dim=0).values, places.max(dim=0).values
    points = (places - low) / (high - low) * (SIZE - 2 * MARGIN) + MARGIN
    xy = [(round(x + left), round(y + MARGIN)) for x, y in points.tolist()]
    path = "".join("M{} {}L{} {}".format(*xy[a], *xy[b]) for a, b in edge_index.T.tolist() if a < b)
    dots = (
        f'<circle cx="{x}" cy="{y}" r="{8 if member in LEADERS else 4}" '
        f'fill="{COLOURS[sides[member]]}" stroke="white"/>'
        for member, (x, y) in enumerate(xy)
    )
    heading = f'<text x="{left + MARGIN}" y="{MARGIN}">{title}</text>'
    return f'{heading}<path d="{path}" stroke="#d5dae1"/>{"".join(dots)}'


def main(picture: Path) -> None:
    club = nx.karate_club_graph()
    edge_index = friendships(club)
    sides = torch.tensor([club.nodes[member]["club"] == "Officer" for member in club]).long()
    torch.manual_seed(0)
    network, x = Network(len(club)), torch.eye(len(club))
    optimiser, panels = torch.optim.Adam(network.parameters(), 0.01, weight_decay=0.005), []
    for epoch in range(EPOCHS + 1):
        logits, places = network(x, edge_index)
        if epoch in (0, EPOCHS // 10, EPOCHS):
            title = f"After {epoch} epochs"
            panels.append(panel(SIZE * len(panels), title, places.detach(), edge_index, sides))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits[LEADERS], sides[LEADERS]).backward()
        optimiser.step()
    picture.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {3 * SIZE} {SIZE + MARGIN}" '
        'font-family="sans-serif" font-size="14"><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(panels)}</svg>\n"
    )
    right = int((logits.argmax(dim=1) == sides).sum()) - len(LEADERS)
    print(f"{right} of the {len(club) - len(LEADERS)} unlabelled members are placed in their club.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "karate.svg"))
