"""What a model of your own must do, as tests for pytest. They need no server.

class TestMine(flockgraph.testing.NetworkTests):
    model = Model
"""

from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch_geometric.data import HeteroData

from flockgraph import estimators
from flockgraph.networks import Network, Shapes

ROWS = 64


class NetworkTests:
    """For a `flockgraph.Network`, on random mini-batches."""

    model: type[Network]
    shapes = Shapes(
        nodes={"user": 5, "tweet": 3},
        edges={
            ("user", "acted", "tweet"): 7,
            ("tweet", "rev_acted", "user"): 7,
            ("user", "follows", "user"): 1,
            ("user", "rev_follows", "user"): 1,
        },
        seeds=("user", "tweet"),
        features=6,
        outputs=4,
    )

    def built(self, seed: int = 0) -> tuple[Network, HeteroData]:
        """A new network whose lazy layers have their sizes, and a batch for it."""
        torch.manual_seed(seed)
        network, batch = self.model(self.shapes).eval(), self.shapes.random_batch(ROWS)
        network(batch.clone())
        return network, batch

    def test_it_gives_logits_with_and_without_neighbours(self) -> None:
        network, _ = self.built()
        for rows, neighbours in ((ROWS, 2), (1, 0)):
            logits = network(self.shapes.random_batch(rows, neighbours))
            assert logits.shape == (rows, self.shapes.outputs)
            assert logits.isfinite().all()

    def test_it_scores_in_double_precision(self) -> None:
        network, batch = self.built()
        batch.apply(lambda tensor: tensor.double() if tensor.is_floating_point() else tensor)
        assert network.double()(batch).dtype == torch.float64

    def test_no_row_depends_on_another(self) -> None:
        network, batch = self.built()
        changed = batch.clone()
        for values in (changed.features, *changed.x_dict.values()):
            values[torch.arange(len(values)) % ROWS > 0] += 1
        torch.testing.assert_close(network(changed)[0], network(batch)[0])

    def test_its_weights_are_all_that_it_needs_to_be_restored(self) -> None:
        (network, batch), (restored, _) = self.built(), self.built(seed=1)
        weights = {name: w.clone().contiguous() for name, w in network.state_dict().items()}
        restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(weights)))
        torch.testing.assert_close(restored(batch.clone()), network(batch))

    def test_it_learns(self) -> None:
        network, batch = self.built()
        labels = (torch.randn(ROWS, self.shapes.outputs) > 0).float()
        optimiser, losses = torch.optim.Adam(network.train().parameters(), 0.01), []
        for _ in range(30):
            optimiser.zero_grad()
            loss = torch.binary_cross_entropy_with_logits(network(batch.clone()), labels).mean()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        assert losses[-1] < losses[0]


class EstimatorTests:
    """For a classifier or a regressor in scikit-learn's manner."""

    model: Any
    x = np.random.default_rng(0).normal(size=(4 * ROWS, 6)).astype(np.float32)
    y = (x[:, 0] > 0).astype(int)

    def fitted(self) -> Any:
        estimator = type(self).model()
        estimator.fit(self.x.copy(), self.y.copy())
        return estimator

    def scores(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        if not hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict(x.copy()))
        chances = np.asarray(estimator.predict_proba(x.copy()))
        assert chances.shape == (len(x), 2)
        assert ((chances >= 0) & (chances <= 1)).all()
        return chances[:, 1]

    def test_it_learns(self) -> None:
        scores = self.scores(self.fitted(), self.x)
        assert scores[self.y == 1].mean() > scores[self.y == 0].mean()

    def test_no_row_depends_on_another(self) -> None:
        estimator = self.fitted()
        alone, together = (self.scores(estimator, x) for x in (self.x[:1], self.x))
        np.testing.assert_allclose(alone, together[:1], atol=1e-5)

    def test_it_can_be_stored_without_pickle(self) -> None:
        estimator = self.fitted()
        restored = estimators.loads(estimators.dumps(estimator), type(self).model)
        np.testing.assert_allclose(self.scores(restored, self.x), self.scores(estimator, self.x))
