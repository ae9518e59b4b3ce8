"""Which servers a home uses, as the `FLOCKGRAPH_*` settings that the other packages read."""

import os

from app.stack import processes
from app.stack.home import Home
from app.stack.ports import HOST
from app.stack.settings import absolute
from graph.errors import Problem

ADDRESSES = {"neo4j": "FLOCKGRAPH_NEO4J_URI", "redis": "FLOCKGRAPH_REDIS_URL"}
# A command and the running processes must agree on these, or they work on different data.
SHARED = (
    *ADDRESSES.values(),
    "FLOCKGRAPH_NEO4J_DATABASE",
    "FLOCKGRAPH_STORE",
    "FLOCKGRAPH_SECRET_KEY",
)


def is_local(home: Home, process: str) -> bool:
    """Whether `home` runs this process itself, which it does unless another server is named."""
    named = process in ADDRESSES and os.environ.get(ADDRESSES[process])
    return not named or (home.exists and named == _local_address(home, process))


def local_processes(home: Home) -> list[str]:
    return [name for name in processes.NAMES if is_local(home, name)]


def api_url(home: Home) -> str:
    return f"http://{HOST}:{home.port('web')}"


def export(home: Home) -> None:
    """Fill in the settings that the user left out, and refuse those that the processes lack."""
    store = os.environ.get("FLOCKGRAPH_STORE") or str(home.path / "store")
    snapshot = os.environ.get("FLOCKGRAPH_SNAPSHOT_DIR") or str(home.path / "snapshot")
    values = {
        "FLOCKGRAPH_STORE": store if "://" in store else str(absolute(store)),
        "FLOCKGRAPH_SNAPSHOT_DIR": str(absolute(snapshot)),
        "FLOCKGRAPH_NEO4J_DATABASE": os.environ.get("FLOCKGRAPH_NEO4J_DATABASE") or "neo4j",
    }
    if home.exists and is_local(home, "neo4j"):
        values["FLOCKGRAPH_NEO4J_URI"] = _local_address(home, "neo4j")
        values["FLOCKGRAPH_NEO4J_USER"] = values["FLOCKGRAPH_NEO4J_DATABASE"] = "neo4j"
        values["FLOCKGRAPH_NEO4J_PASSWORD"] = home.password("neo4j")
    if home.exists and is_local(home, "redis"):
        values["FLOCKGRAPH_REDIS_URL"] = _local_address(home, "redis")
    if home.exists and not os.environ.get("FLOCKGRAPH_SECRET_KEY"):
        values["FLOCKGRAPH_SECRET_KEY"] = home.password("key")
    os.environ.update(values)
    require_agreement(home)


def require_agreement(home: Home) -> None:
    running = processes.settings(home)
    for name in SHARED:
        if running and running.get(name) != os.environ.get(name):
            # The values stay unsaid, since an address may hold a password.
            raise Problem(
                f"The study {home.name} is running with another {name} than this command has; "
                "set it as it was for `flockgraph up`, or run `flockgraph down` first."
            )


def unapplied(home: Home) -> list[str]:
    """The settings of this command that the running processes were started without."""
    running = processes.settings(home)
    return sorted(
        name
        for name, value in os.environ.items()
        if name.startswith("FLOCKGRAPH_")
        and name not in ("FLOCKGRAPH_HOME", "FLOCKGRAPH_STUDY", "FLOCKGRAPH_CACHE")
        and value != running.get(name, "")
    )


def _local_address(home: Home, server: str) -> str:
    if server == "neo4j":
        return f"bolt://{HOST}:{home.port(server)}"
    return f"redis://:{home.password(server)}@{HOST}:{home.port(server)}/0"
