"""What the PyTorch models of both engines share: the training loop, and how weights are stored."""

import copy
import json
from collections.abc import Callable, Iterable
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ml.core.candidate import Files, Report
from ml.core.early_stopping import EarlyStopping

Weights = dict[str, Tensor]


def train_to_best(
    network: nn.Module,
    epochs: Iterable[int],
    validation_loss: Callable[[], float],
    patience: int,
    report: Report,
) -> list[float]:
    """Train with early stopping, and leave `network` with the weights of its lowest loss.

    `epochs` does the training, and yields the epoch's number wherever the loss is to be checked.
    Returns the loss at each check.
    """
    stopping = EarlyStopping(patience)
    for epoch in epochs:
        network.eval()
        if stopping.improved(validation_loss()):
            best_weights = copy.deepcopy(network.state_dict())
        report(f"epoch {epoch}, validation loss {stopping.losses[-1]:.4f}")
        if stopping.should_stop:
            break
    network.load_state_dict(best_weights)
    return stopping.losses


def adamw(network: nn.Module, step_size: float, weight_decay: float) -> torch.optim.AdamW:
    return torch.optim.AdamW(network.parameters(), step_size, weight_decay=weight_decay, fused=True)


def for_scoring[Network: nn.Module](network: Network) -> Network:
    """Move `network` to the CPU, and return a copy of it in double precision.

    In single precision, the last digits of a row's score depend on the rest of its batch.
    """
    return copy.deepcopy(network.cpu()).double().eval()


def dump_network(state: dict[str, Any], network: nn.Module) -> Files:
    """`state` holds the JSON values from which the network is built."""
    # safetensors refuses weights that share memory or are transposed, as a plug-in's may.
    weights = {name: tensor.contiguous().clone() for name, tensor in network.state_dict().items()}
    return {
        "state.json": json.dumps(state).encode(),
        "weights.safetensors": safetensors.torch.save(weights),
    }


def read_network(files: Files) -> tuple[dict[str, Any], Weights]:
    """The state and the weights that `dump_network` stored."""
    return json.loads(files["state.json"]), safetensors.torch.load(files["weights.safetensors"])
