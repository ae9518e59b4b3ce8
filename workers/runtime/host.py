"""What a worker may ask of the program that runs its servers, which it cannot import.

`app.stack.worker_hooks` replaces the default in every worker that flockgraph starts.
"""

from collections.abc import Callable

# Restarts Neo4j on new files and waits for it. Returns False if that Neo4j is somebody else's.
rebuild_neo4j: Callable[[], bool] = lambda: False  # noqa: E731
