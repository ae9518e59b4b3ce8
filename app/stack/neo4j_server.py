"""Configure a home's Neo4j and give the command that runs it."""

import os
import subprocess
import sys
from pathlib import Path

from app.stack import crashes, exchange, tools
from app.stack.home import Home, write_private
from app.stack.ports import HOST
from app.stack.settings import MIB, StackSettings

ADMIN = "org.neo4j.cli.AdminTool"
# Java's optimising compiler would otherwise take a core for code that runs only while starting.
LATE_OPTIMISER = (
    "-XX:Tier4InvocationThreshold=40000",
    "-XX:Tier4MinInvocationThreshold=5000",
    "-XX:Tier4CompileThreshold=100000",
    "-XX:Tier4BackEdgeThreshold=300000",
)
FIXED = {
    "server.http.enabled": "false",
    # Nothing calls home.
    "dbms.usage_report.enabled": "false",
    "server.bolt.telemetry.enabled": "false",
    "client.allow_telemetry": "false",
    "dbms.fleet_manager.enabled": "false",
    # Otherwise the server announces itself to the local network.
    "server.fleet_discovery.enabled": "false",
    # LOAD CSV reaches neither files nor the network.
    "dbms.security.allow_csv_import_from_file_urls": "false",
    "internal.dbms.cypher_ip_blocklist": "0.0.0.0/0,::/0",
    # A small study stays small on disk.
    "db.tx_log.preallocate": "false",
    "db.tx_log.rotation.retention_policy": "2 files",
    "db.lock.acquisition.timeout": "5m",
    # Otherwise a statement is planned again for each length of its lists, which slows small loads.
    "internal.cypher.use_parameter_size": "false",
    # Otherwise every stop idles for ten seconds.
    "internal.dbms.bolt.netty_server_shutdown_quiet_period_duration": "0s",
}


def prepare(home: Home) -> list[str]:
    """Get the home's Neo4j ready to start, and return its command line."""
    root = home.path / "neo4j"
    conf = root / "conf"
    configure(conf, home.port("neo4j"))
    exchange.complete(home)
    crashes.trim_report(home)
    os.environ.update(variables(root, conf))
    if not (root / "data" / "dbms" / "auth.ini").exists():
        # Through a pipe, the password stays out of the process list.
        admin = subprocess.run(
            [*java(), ADMIN, "dbms", "set-initial-password", "@/dev/stdin"],
            input=home.password("neo4j").encode(),
        )
        if admin.returncode:
            sys.exit(admin.returncode)  # The tool has said why.
    # The first server to stop leaves its classes behind, which saves a third of each start.
    return command(root, conf, "-XX:+AutoCreateSharedArchive", *crashes.java_options())


def configure(conf: Path, port: int) -> None:
    """Write neo4j.conf into the folder `conf`, for a server on this port."""
    settings = StackSettings()
    values = FIXED | {
        "server.bolt.listen_address": f"{HOST}:{port}",
        "server.bolt.advertised_address": f"{HOST}:{port}",
        "server.memory.pagecache.size": f"{settings.neo4j_page_cache // MIB}m",
        # Below the heap, so that a greedy query fails before the server does.
        "db.memory.transaction.max": f"{settings.neo4j_heap // MIB * 6 // 10}m",
    }
    conf.mkdir(parents=True, exist_ok=True)
    lines = (f"{key}={value}" for key, value in (settings.neo4j_conf | values).items())
    write_private(conf / "neo4j.conf", "\n".join(lines))


def command(root: Path, conf: Path, *java_options: str) -> list[str]:
    """The command line of a server on the data in `root`."""
    options = (f"--home-dir={root}", f"--config-dir={conf}", "--console-mode")
    return [*java(), *java_options, "org.neo4j.server.Neo4jCommunity", *options]


def java() -> list[str]:
    heap, folder = StackSettings().neo4j_heap // MIB, tools.folder("neo4j")
    # Java refuses its archive of classes if a jar's manifest names jars that come after it.
    jars = sorted(folder.glob("lib/*.jar"), key=lambda jar: ("jaxb-runtime" in jar.name, jar.name))
    return [
        str(tools.java_home() / "bin" / "java"),
        *("-cp", os.pathsep.join(map(str, jars))),
        *(f"--add-opens=java.base/{p}=ALL-UNNAMED" for p in ("java.nio", "java.io", "sun.nio.ch")),
        "--enable-native-access=ALL-UNNAMED",
        "--sun-misc-unsafe-memory-access=allow",
        "-XX:+UseParallelGC",
        # One expression can fill the heap and hang the server; ended, it is restarted.
        "-XX:+ExitOnOutOfMemoryError",
        f"-Xms{heap // 4}m",
        f"-Xmx{heap}m",
        f"-XX:SharedArchiveFile={folder / 'classes.jsa'}",
        "-Xlog:cds*=off",
        *LATE_OPTIMISER,
    ]


def variables(root: Path, conf: Path) -> dict[str, str]:
    # Java decodes file names by the locale.
    return os.environ | {"LC_ALL": "C.UTF-8", "NEO4J_HOME": str(root), "NEO4J_CONF": str(conf)}
