"""Keep what is computed from a snapshot."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from graph.snapshot.files import Snapshot


def once_a_snapshot[Function: Callable](function: Function) -> Function:
    """Remember results only while their snapshot lives, since they are large."""
    known: WeakKeyDictionary[Snapshot, dict] = WeakKeyDictionary()

    @wraps(function)
    def remembering(snapshot: Snapshot, *arguments: str) -> object:
        results = known.setdefault(snapshot, {})
        if arguments not in results:
            results[arguments] = function(snapshot, *arguments)
        return results[arguments]

    return remembering  # type: ignore[return-value]
