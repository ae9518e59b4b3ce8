"""pyg-lib's side of `sampling`, a program for its own environment.

It takes a file from `torch.save` with the graph and the pairs, and prints its seconds and edges.
"""

import sys
import time

import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkNeighborLoader


def sampled(given: dict, workers: int) -> tuple[float, int]:
    loader = LinkNeighborLoader(
        HeteroData.from_dict(given["graph"]),
        time_attr="time",
        temporal_strategy="last",
        is_sorted=True,
        num_workers=workers,
        **given["options"],
    )
    started = time.perf_counter()
    edges = sum(batch.num_edges for batch in loader)
    return time.perf_counter() - started, edges


if __name__ == "__main__":
    print(*min(sampled(torch.load(sys.argv[1]), workers) for workers in (0, 2)))
