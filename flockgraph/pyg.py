"""A `.safetensors` export as PyTorch Geometric's `HeteroData`."""

import json
import os

import torch
from safetensors import SafetensorError, safe_open
from torch_geometric.data import HeteroData

from flockgraph.errors import Error, notebook_extra

with notebook_extra():
    import pandas as pd

FORMAT = 1
UNDATED = -(2**62)
# What cannot change about a tweet, and tells nothing of who engaged with another.
_ALWAYS = ("tagged", "links_to")
# An engagement without a time is a label, and so never an edge to learn from.
_MAY_BE_UNDATED = ("follows", "posted", "mentions")


def read_graph(path: str | os.PathLike[str], *, whole: bool = False) -> HeteroData:
    """The graph as it was before its test rows, or the `whole` one, which gives their labels away.

    `splits` has the rows of "train", "val" and "test", and `starts` the times at which the last
    two begin. Each node type has `ids`.
    """
    data = HeteroData()
    splits: dict[str, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["flockgraph"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError) as error:
        raise Error(
            f"{path} is damaged or no export; `flockgraph export --out g.safetensors` makes one."
        ) from error
    if about.pop("format") > FORMAT:
        raise Error(f"{path} was written by a newer flockgraph; upgrade to read it.")

    for key, tensor in tensors.items():
        *owner, name = key.split("/")
        if owner[0] == "splits":
            splits.setdefault(owner[1], {})[name] = tensor
        elif name == "ids":
            store = data[owner[0]]
            store.ids = json.loads(tensor.numpy().tobytes())
            store.num_nodes = len(store.ids)
        else:
            data[tuple(owner) if len(owner) > 1 else owner[0]][name] = tensor
    data.splits = splits
    for name, value in about.items():
        setattr(data, name, value)
    return data if whole or not splits else before(data, about["starts"]["test"])


def before(data: HeteroData, time: int) -> HeteroData:
    """The same nodes with the edges known strictly before `time`, in epoch milliseconds."""
    kept = {}
    for edge_type in data.edge_types:
        name, times = edge_type[1], data[edge_type].time
        if name not in _ALWAYS:
            kept[edge_type] = (times < time) & ((times != UNDATED) | (name in _MAY_BE_UNDATED))
    return data.edge_subgraph(kept)


def split_rows(data: HeteroData, split: str = "test") -> pd.DataFrame:
    """A split's `user_id`, `tweet_id` and `at`. With scores added, `evaluate` takes it as CSV."""
    if split not in data.splits:
        raise Error(f"The export has no {split!r} rows; it has {list(data.splits) or 'none'}.")
    rows = data.splits[split]
    users, tweets = rows["edge_label_index"].tolist()
    user_ids, tweet_ids = data["user"].ids, data["tweet"].ids
    return pd.DataFrame(
        {
            "user_id": [user_ids[user] for user in users],
            "tweet_id": [tweet_ids[tweet] for tweet in tweets],
            "at": pd.to_datetime(rows["edge_label_time"].cpu().numpy(), unit="ms", utc=True),
        }
    )
