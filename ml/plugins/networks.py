"""A user's `flockgraph.Network`, trained and served by each engine's own loop."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from flockgraph.networks import Network, Shapes
from graph.core.errors import NotReady
from graph.snapshot.files import Snapshot
from ml.core.candidate import Files
from ml.link import features
from ml.link.gnn import hetero
from ml.link.model import Tuning
from ml.link.neural import VALIDATION_ROWS, Batcher, PairNetwork
from ml.link.pairs import Pairs
from ml.node.scaling import Scaling
from ml.node.subgraph_network import SubgraphNetwork
from ml.plugins.adapter import Adapter, require_numbers


class Checked(nn.Module):
    """A user's network, with its faults put down to it and a learned `offset` on its logits."""

    def __init__(self, adapter: Adapter, shapes: Shapes) -> None:
        super().__init__()
        self.plugin, self.offset = adapter.plugin, nn.Parameter(torch.zeros(shapes.outputs))
        with self.plugin.blamed("in `__init__`"):
            self.network = adapter.created(shapes)
        with torch.no_grad():  # Lazy layers take their sizes from their first batch.
            self.eval()(shapes.random_batch(2))

    def forward(self, batch: HeteroData) -> Tensor:
        shape, dtype = (len(batch.features), len(self.offset)), self.offset.dtype
        batch = batch.clone().apply(lambda x: x.to(dtype) if x.is_floating_point() else x)
        with self.plugin.blamed("in `forward`"):
            logits = self.network(batch)
            require_numbers(logits.detach().cpu().numpy(), shape)
        return logits + self.offset


class NetworkAdapter(Adapter):
    create: ClassVar[type[Network]]

    def restore(self, files: Files) -> None:
        try:
            super().restore(files)  # type: ignore[safe-super]
        except RuntimeError as error:  # From `load_state_dict`.
            raise NotReady(
                f"The plug-in {self.plugin.name} has other layers than when this model was "
                "trained; train it again, or install its earlier version."
            ) from error


class PairPlugin(NetworkAdapter, PairNetwork):
    def prepare(self, tuning: Tuning) -> None:
        names = self.choose_inputs(tuning.snapshot, tuning.train, features.INPUTS)
        sample = tuning.train.sample(VALIDATION_ROWS, self.setup.seed).pairs
        scaling = Scaling.fitted(self.features(tuning.snapshot, sample, names), range(len(names)))
        self.state = {"features": names, "scaling": scaling, "fanouts": self.create.fanouts}

    def feature_names(self) -> list[str]:
        return self.state["features"]

    def build(self) -> Checked:
        width, actions = Scaling(*self.state["scaling"]).width, len(self.setup.actions)
        return Checked(self, Shapes(hetero.NODES, hetero.EDGES, ("user", "tweet"), width, actions))

    def start(self, tuning: Tuning) -> None:
        rates = torch.from_numpy(tuning.train.base_rates()[list(self.setup.actions)])
        self.network.get_parameter("offset").data = rates.logit().float()

    def batcher(self, snapshot: Snapshot, pairs: Pairs) -> Batcher:
        values = self.features(snapshot, pairs, self.state["features"])
        scaling, late = Scaling(*self.state["scaling"]), self.setup.late_profiles

        def make(rows: np.ndarray) -> HeteroData:
            batch = hetero.mini_batch(snapshot.arrays, pairs[rows], self.state["fanouts"], late)
            batch.features = torch.from_numpy(scaling.transform(values[rows]))
            return batch

        return make


class NodePlugin(NetworkAdapter, SubgraphNetwork):
    @property
    def fanouts(self) -> Sequence[int]:  # type: ignore[override]
        return self.create.fanouts

    def build(self, example: HeteroData, classes: int) -> Checked:
        edges, width = dict.fromkeys(example.edge_types, 0), example.features.shape[1]
        seeds = (self.setup.entity,)
        return Checked(self, Shapes(example.num_node_features, edges, seeds, width, classes))


ADAPTERS = {"engagement": PairPlugin, "labels": NodePlugin}
