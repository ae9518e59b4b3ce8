"""Where PyTorch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from joblib import cpu_count

from graph.core.errors import Problem

# Our own layers are small. A second thread gains a fifth on an idle machine and costs tenfold on a
# busy one, so another core prepares the next batch instead.
torch.set_num_threads(1)


def torch_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU where there is one."""
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise Problem("The worker's PyTorch sees no CUDA GPU; use --device cpu or auto.")
    return torch.device("cpu")


@contextmanager
def all_cores() -> Iterator[None]:
    """For transformers, whose layers are large enough to gain from threads."""
    torch.set_num_threads(cpu_count())
    try:
        yield
    finally:
        torch.set_num_threads(1)
