"""Single checks that starting and `doctor` share. Each `require_*` raises cause and cure."""

import os
import platform
import secrets
import shutil
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
lazy from http.client import HTTPConnection, HTTPException

import psutil
from filelock import FileLock
lazy import redis

from app.stack import environment, ports, processes
from app.stack.home import Home
from app.stack.settings import MIB
from graph.core import health
from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.core.migrate import migrate, require_not_restoring
lazy from graph.state.store import Store

TITLES = {
    "neo4j": "Neo4j",
    "redis": "Redis",
    "worker": "The worker",
    "collector": "The collector",
    "beat": "The scheduler",
    "web": "The web server",
}
# Where conda-forge has Java and Redis, and supervisord runs.
PLATFORMS = ("Linux x86_64", "Linux aarch64", "Darwin x86_64", "Darwin arm64")
LEAST_DISK = 100 * MIB


class Broken(Unavailable):
    """A process will not serve, however long we wait."""


def broken(home: Home, name: str, reason: str) -> Broken:
    logs = str(home.log(name))
    if name == "neo4j":
        logs += " and the home's neo4j/logs/debug.log"
    return Broken(
        f"{TITLES[name]} does not work ({reason}); read {logs}, remove the cause, "
        "then run `flockgraph down` and try again."
    )


def not_answering(home: Home, name: str) -> Unavailable:
    return Unavailable(
        f"{TITLES[name]} runs but does not answer; "
        f"give it a moment if it is starting, or else read {home.log(name)}."
    )


def require_platform() -> str:
    system = f"{platform.system()} {platform.machine()}"
    if system not in PLATFORMS:
        raise Unavailable(
            f"The local servers do not run on {system}; use Linux, macOS or, on Windows, WSL."
        )
    return system


def require_disk(folder: Path, least: int = LEAST_DISK) -> int:
    """Return the free bytes on the disk that holds, or will hold, `folder`."""
    free = shutil.disk_usage(next(filter(Path.exists, (folder, *folder.parents)))).free
    if free < least:
        raise Unavailable(
            f"The disk of {folder} is full ({free // MIB} MiB left); "
            f"free at least {least // MIB} MiB and try again."
        )
    return free


def require_port(home: Home, name: str) -> None:
    """The port of `name`, if it has one, must be free or held by this home."""
    if name not in ports.LISTENERS or ports.is_free(port := home.port(name)):
        return
    for process in processes.scan(home, name):
        with suppress(psutil.Error):
            if any(link.laddr.port == port for link in process.net_connections("tcp")):
                return
    raise Unavailable(
        f"{TITLES[name]} cannot start because another program holds port {port}; stop that "
        f"program, or run `flockgraph down` and change the port in {home.path / 'ports.json'}."
    )


def require_neo4j(home: Home, db: Database) -> str:
    """Return the version of the Neo4j in use."""
    with _neo4j_errors_explained(home, db):
        return health.version(db)


def apply_migrations(home: Home, db: Database) -> None:
    """Migrate the graph. This also tests readiness: a broken Neo4j still opens its port."""
    with FileLock(home.run / "migrate.lock"), _neo4j_errors_explained(home, db):
        migrate(db)
        require_not_restoring(db)


def require_redis() -> None:
    variable = environment.ADDRESSES["redis"]
    try:
        client = redis.Redis.from_url(
            os.environ[variable], socket_connect_timeout=5, socket_timeout=5
        )
        with client:
            client.ping()
    except ValueError as error:
        raise Unavailable(
            f"{variable} is not a Redis address; write it like redis://:PASSWORD@HOST:6379/0."
        ) from error
    except redis.AuthenticationError as error:
        raise Unavailable(f"Redis refused the login; check the password in {variable}.") from error
    except redis.RedisError as error:
        raise Unavailable(
            f"The Redis that {variable} names does not answer; start it, correct the address, "
            "or unset that to use a local Redis."
        ) from error


def require_store() -> None:
    """Check the store by writing to it, since reading a missing bucket raises no error."""
    store, name = Store(), f"probe-{secrets.token_hex(4)}"
    store.write(name, b"")
    store.remove(name)


def serves(home: Home, name: str) -> bool:
    """Whether the home's running process, other than Neo4j, has finished starting."""
    if name == "redis":
        with suppress(Unavailable):
            require_redis()
            return True
        return False
    if name == "web":
        return _is_healthy(home.port(name))
    return processes.recorded_pid(home, f"{name}-ready") == processes.recorded_pid(home, name)


@contextmanager
def _neo4j_errors_explained(home: Home, db: Database) -> Iterator[None]:
    """Turn Neo4j's failures into advice for whoever runs it: this home, or the user."""
    local = environment.is_local(home, "neo4j")
    server = f"The Neo4j at {db.settings.neo4j_uri}"
    try:
        with health.diagnosed(db):
            yield
    except health.Unusable as error:
        if local:
            require_disk(home.path)
            raise broken(home, "neo4j", str(error)) from error
        raise Broken(
            f"{server} cannot be used ({error}); check that server and FLOCKGRAPH_NEO4J_USER, "
            "FLOCKGRAPH_NEO4J_PASSWORD and FLOCKGRAPH_NEO4J_DATABASE."
        ) from error
    except Unavailable as error:
        if local:
            raise not_answering(home, "neo4j") from error
        if fault := _certificate_fault(db.settings.neo4j_uri):
            raise Broken(
                f"{server} has a certificate that is not accepted ({fault}); name its CA in "
                "SSL_CERT_FILE, and use the host name that the certificate is for."
            ) from error
        raise Unavailable(
            f"{server} does not answer; start it, correct FLOCKGRAPH_NEO4J_URI, "
            "or unset that to use a local Neo4j."
        ) from error


def _certificate_fault(uri: str) -> str | None:
    """Why the server's certificate is refused, if it is. A routing driver does not say."""
    address = urlsplit(uri)
    if not address.scheme.endswith("+s"):
        return None
    with (
        suppress(OSError),
        socket.create_connection((address.hostname, address.port or 7687), 5) as link,
    ):
        try:
            ssl.create_default_context().wrap_socket(link, server_hostname=address.hostname).close()
        except ssl.SSLCertVerificationError as error:
            return error.verify_message.rstrip(".")
    return None


def _is_healthy(port: int) -> bool:
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection(ports.HOST, port, timeout=5)) as connection,
    ):
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False
