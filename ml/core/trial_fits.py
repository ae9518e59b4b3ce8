"""One tiny fit of each kind of model, to tell whether its libraries work on this machine."""

lazy import numpy as np
lazy import torch
lazy from lightgbm import Dataset
lazy from sklearn.svm import LinearSVC
lazy from torch_geometric.nn import SAGEConv

lazy from ml.core import boosting

ROWS = 64


def accuracy(kind: str) -> float:
    """Fit a model of a kind in FITS to 64 rows that one input separates, and score those rows."""
    inputs = np.linspace(-1, 1, ROWS, dtype=np.float32)[:, None]
    labels = inputs[:, 0] > 0
    return float(np.mean((FITS[kind](inputs, labels) > 0) == labels))


def _trees(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    booster, _ = boosting.grow({"num_threads": 1}, Dataset(inputs, labels), rounds=3)
    return boosting.compiled(booster).predict(inputs)


def _linear(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.asarray(LinearSVC().fit(inputs, labels).decision_function(inputs))


def _neural(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return _descend(torch.nn.Linear(1, 1), labels, torch.tensor(inputs))


def _graph(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    chain = torch.stack([torch.arange(ROWS - 1), torch.arange(1, ROWS)])
    return _descend(SAGEConv(1, 1), labels, torch.tensor(inputs), chain)


def _descend(network: torch.nn.Module, labels: np.ndarray, *inputs: torch.Tensor) -> np.ndarray:
    """The network's logits [rows] after a few steps of gradient descent from zero weights."""
    for weights in network.parameters():
        torch.nn.init.zeros_(weights)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        logits = network(*inputs)[:, 0]
        torch.nn.BCEWithLogitsLoss()(logits, torch.tensor(labels).float()).backward()
        optimizer.step()
    return np.asarray(logits.detach())


# Each takes inputs [rows, 1] and boolean labels [rows], and returns logits [rows].
FITS = {
    "boosted trees": _trees,
    "linear model": _linear,
    "neural network": _neural,
    "graph network": _graph,
}
