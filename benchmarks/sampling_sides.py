"""The part of `sampling` that needs pyg-lib."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkNeighborLoader

from benchmarks import graphs
from benchmarks.harness import best, report
from graph.snapshot import files
from graph.snapshot.arrays import Arrays
from ml.gnn import batches
from ml.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.model import Tuning
from ml.models.temporal_gnn import Model
from ml.pairs import Pairs
from ml.plan import Plan
from ml.splits import split

PAIRS, BATCH, EPOCH_ROWS = 100_000, 1024, 100_000
PEER = "pyg-lib"


def compare(name: str, folder: str) -> None:
    snapshot = files.load(Path(folder))
    arrays, data = snapshot.arrays, _graph(snapshot.arrays)
    pairs, fanouts = graphs.pairs(arrays, PAIRS), dict.fromkeys(batches.SIDES, (20, 10))

    def drain(loader) -> int:
        return sum(batch.num_edges for batch in loader)

    own = TemporalSampler(arrays, fanouts).loader(pairs, batch_size=BATCH)
    ours, edges = best(lambda: drain(own))
    loaders = [_peer(data, pairs, fanouts, batch_size=BATCH, num_workers=n) for n in (0, 2)]
    theirs, fewer = min(best(lambda loader=loader: drain(loader), 1) for loader in loaders)
    assert fewer <= edges  # It follows a node that a seed reaches twice only once.
    report(f"sampling 20, then 10, for {PAIRS:,} pairs, {name}", PEER, theirs, ours)
    _epoch(name, snapshot, data)


def _epoch(name: str, snapshot: files.Snapshot, data: HeteroData) -> None:
    parts, arrays = split(snapshot, Plan()), snapshot.arrays
    rows = parts.train.sample(EPOCH_ROWS, 0)
    tuning = Tuning(snapshot, lambda step: None, "cpu", rows, parts.valid, None, False)
    model = Model(parts.setup, {})
    model.prepare(tuning)
    model.network = model.build()
    model.start(tuning)
    values = model.features(snapshot, rows.pairs, model.state["features"])
    fanouts = (model.settings.engagers, model.settings.history)
    loader = _peer(data, rows.pairs, {s: [n] for s, n in zip(batches.SIDES, fanouts, strict=True)})

    def by_peer(places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        batch = loader(torch.from_numpy(places))
        return [(batch[s].event.numpy(), batch[s].edge_index[1].numpy()) for s in batches.SIDES]

    by_us, some = batches.latest(arrays, rows.pairs, *fanouts), np.arange(BATCH)
    for one, other in zip(by_us(some), by_peer(some), strict=True):
        assert np.array_equal(one[1], other[1])

    def epoch(make, rounds: int = 1) -> float:
        model.batcher = lambda *_: make
        return best(lambda: list(model._fit(tuning, rows, 1, 0.003)), rounds)[0]

    make, made = batches.batcher(arrays, rows.pairs, values, by_us), {}

    def ready(places: np.ndarray) -> batches.Batch:
        return made.get(places[0]) or made.setdefault(places[0], make(places))

    layers = epoch(ready, 2)  # Its second round finds every batch made.
    ours, theirs = epoch(make), epoch(batches.batcher(arrays, rows.pairs, values, by_peer))
    work = f"an epoch of {len(rows):,} rows, {name} (the layers alone: {layers:.2f} s)"
    report(work, PEER, theirs, ours)


def _graph(arrays: Arrays) -> HeteroData:
    """Sorted by target and time already, as the peer's documentation advises."""
    events, data = arrays.events, TemporalSampler(arrays, {}).skeleton()
    for side, index, ends in (
        (ACTED, events.of_tweet, (events.user, events.tweet)),
        (REV_ACTED, events.of_user, (events.tweet, events.user)),
    ):
        data[side].edge_index = torch.tensor(np.stack([end[index.items] for end in ends])).long()
        data[side].time = torch.tensor(events.at[index.items])
        data[side].event = torch.tensor(index.items).long()
    return data


def _peer(data: HeteroData, pairs: Pairs, fanouts: dict, **options) -> LinkNeighborLoader:
    return LinkNeighborLoader(
        data,
        {side: list(counts) for side, counts in fanouts.items()},
        (ACTED, torch.tensor(np.stack([pairs.user, pairs.tweet])).long()),
        edge_label_time=torch.tensor(pairs.at - 1),  # It admits the very time.
        time_attr="time",
        temporal_strategy="last",
        is_sorted=True,
        **options,
    )
