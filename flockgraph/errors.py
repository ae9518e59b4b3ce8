from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """One sentence naming cause and cure. `status` is the HTTP status, where there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def notebook_extra() -> Iterator[None]:
    """Name the extra to install if an import in the block fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"This needs {error.name}; install flockgraph[notebook].") from error
