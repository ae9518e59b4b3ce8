"""Which servers a home uses, as the `FLOCKGRAPH_*` settings that the other packages read."""

import os
from collections.abc import Mapping

from app.stack import processes
from app.stack.home import SECRET_KEY, Home
from app.stack.ports import HOST
from app.stack.settings import absolute
from graph.core.errors import Problem

ADDRESSES = {"neo4j": "FLOCKGRAPH_NEO4J_URI", "redis": "FLOCKGRAPH_REDIS_URL"}
# Says that the web server, and with it the workers and the scheduler, are run by someone else.
WEB_URL = "FLOCKGRAPH_WEB_URL"
# A command and the running processes must agree on these, or they work on different data.
SHARED = (
    *ADDRESSES.values(),
    "FLOCKGRAPH_NEO4J_DATABASE",
    "FLOCKGRAPH_STORE",
    SECRET_KEY,
)


def is_local(home: Home, process: str) -> bool:
    """Whether `home` runs this process itself, which it does unless another server is named."""
    if process not in ADDRESSES:
        return not os.environ.get(WEB_URL)
    named = os.environ.get(ADDRESSES[process])
    return not named or (home.exists and named == _local_address(home, process))


def local_processes(home: Home) -> list[str]:
    return [name for name in processes.NAMES if is_local(home, name)]


def api_url(home: Home) -> str:
    return os.environ.get(WEB_URL, "").rstrip("/") or f"http://{HOST}:{home.port('web')}"


def overrides(home: Home) -> dict[str, str]:
    """The environment without the values that came from the home, which a restore may change."""
    stored = home.settings()
    return {name: value for name, value in os.environ.items() if value != stored.get(name)}


def in_force(home: Home) -> dict[str, str]:
    """The home's settings, overridden by its running processes' and then by this command's."""
    return home.settings() | processes.settings(home) | overrides(home)


def fill_in(home: Home, outdated: Mapping[str, str] = {}) -> None:
    """Set the home's settings in `os.environ` where it has no value, or an `outdated` one."""
    for name, value in outdated.items():
        if os.environ.get(name) == value:
            del os.environ[name]
    os.environ.update({k: value for k, value in home.settings().items() if not os.environ.get(k)})


def export(home: Home) -> None:
    """Complete `os.environ` with the home's settings, addresses and passwords.

    Raises if the home's running processes were started with other servers or another store.
    """
    fill_in(home)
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
    if bundle := os.environ.get("SSL_CERT_FILE"):
        values["SSL_CERT_FILE"] = str(absolute(bundle))
    if os.environ.get(WEB_URL) and local_processes(home):
        raise Problem(
            f"{WEB_URL} names a study that runs elsewhere; "
            f"also name its servers in {' and '.join(ADDRESSES.values())}, or unset it."
        )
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
