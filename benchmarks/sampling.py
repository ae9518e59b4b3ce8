"""Temporal sampling against pyg-lib, and the share of a `temporal-gnn` epoch that it takes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks import graphs
from benchmarks.harness import best, peer_python, report
from graph.snapshot import files
from graph.snapshot.arrays import Arrays
from ml.core.plan import Plan
from ml.link.gnn import batches
from ml.link.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.link.model import Tuning
from ml.link.models.temporal_gnn import Model
from ml.link.pairs import Pairs
from ml.link.splits import split

PAIRS, BATCH, EPOCH_ROWS = 100_000, 1024, 100_000
FANOUTS = {side: [20, 10] for side in batches.SIDES}


def main() -> None:
    for name, tables in graphs.folders().items():
        snapshot = files.load(graphs.snapshot(tables))
        _sampling(name, snapshot.arrays)
        _epoch(name, snapshot)


def _sampling(name: str, arrays: Arrays) -> None:
    pairs = graphs.pairs(arrays, PAIRS)
    loader = TemporalSampler(arrays, FANOUTS).loader(pairs, batch_size=BATCH)
    ours, edges = best(lambda: sum(batch.num_edges for batch in loader))
    theirs, fewer = _by_peer(arrays, pairs)
    assert 0 < fewer <= edges  # It follows a node that a seed reaches twice only once.
    report(f"sampling 20, then 10, for {PAIRS:,} pairs, {name}", "pyg-lib", theirs, ours)


def _by_peer(arrays: Arrays, pairs: Pairs) -> tuple[float, float]:
    """pyg-lib's seconds and edges. They are sorted by target and time, as its manual advises."""
    events, data = arrays.events, TemporalSampler(arrays, {}).skeleton()
    for side, index, ends in (
        (ACTED, events.of_tweet, (events.user, events.tweet)),
        (REV_ACTED, events.of_user, (events.tweet, events.user)),
    ):
        data[side].edge_index = torch.tensor(np.stack([end[index.items] for end in ends])).long()
        data[side].time = torch.tensor(events.at[index.items])
        data[side].event = torch.tensor(index.items).long()
    options = {
        "num_neighbors": FANOUTS,
        "edge_label_index": (ACTED, torch.tensor(np.stack([pairs.user, pairs.tweet])).long()),
        "edge_label_time": torch.tensor(pairs.at - 1),  # It admits the very time.
        "batch_size": BATCH,
    }
    # pyg-lib is built only for older versions of Python and torch.
    python = peer_python("pyg-lib", ["pyg-lib", "pytorch * cpu*"], ["torch-geometric"])
    with tempfile.NamedTemporaryFile() as file:
        torch.save({"graph": data.to_dict(), "options": options}, file.name)
        script = Path(__file__).with_name("sampling_peer.py")
        seconds, edges = map(
            float, subprocess.check_output([python, "-P", script, file.name]).split()
        )
    return seconds, edges


def _epoch(name: str, snapshot: files.Snapshot) -> None:
    """Against the layers alone, which no loader can beat."""
    parts = split(snapshot, Plan())
    rows = parts.train.sample(EPOCH_ROWS, 0)
    tuning = Tuning(snapshot, lambda step: None, "cpu", rows, parts.valid, None, False)
    model = Model(parts.setup, {})
    model.prepare(tuning)
    model.network = model.build()
    model.start(tuning)
    make, made = model.batcher(snapshot, rows.pairs), {}

    def ready(places: np.ndarray) -> batches.MiniBatch:
        return made.get(places[0]) or made.setdefault(places[0], make(places))

    def epoch(batcher) -> float:
        model.batcher = lambda *_: batcher
        return best(lambda: list(model._fit(tuning, rows, 1, 0.003)))[0]

    layers = epoch(ready)  # Its second round finds every batch made.
    report(f"an epoch of {len(rows):,} rows, {name}", "the layers alone", layers, epoch(make))
