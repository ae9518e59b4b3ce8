"""Run Neo4j's offline importer for a home, and hand its server the result."""

import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from app.stack import exchange, neo4j_server, processes, startup
from app.stack.home import Home, write_private
from graph.core.db import Database
from graph.core.errors import Unavailable, from_disk
from graph.core.migrate import Restoring


class Importer:
    """A home's Neo4j as the `Server` that `graph.ingest.offline` stops and imports into."""

    def __init__(self, home: Home) -> None:
        self.home, self.pause = home, exchange.pause(home)

    def scratch_folder(self) -> AbstractContextManager[Path | None]:
        return exchange.scratch_folder(self.home)

    def stop(self) -> None:
        # The supervisor starts the next server at once, which waits for this lock.
        self.pause.acquire()
        # The scheduler applies the migrations as it comes back, should this process not live to.
        processes.end(processes.scan(self.home, "neo4j", "beat"), patience=0)

    def build(self, folder: Path, arguments: list[str], tick: Callable[[], None]) -> None:
        try:
            self._run(folder, arguments, tick)
            exchange.commit(self.home, folder / "data")
        finally:
            self.pause.release()

    def _run(self, folder: Path, arguments: list[str], tick: Callable[[], None]) -> None:
        write_private(folder / "neo4j.conf", "db.tx_log.preallocate=false")
        (folder / "arguments").write_text("\n".join(arguments))
        command = [
            *neo4j_server.java(),
            "-Xmn64m",  # A small nursery: objects die young, and new memory is slow to touch.
            *(neo4j_server.ADMIN, "database", "import", "full", "@arguments"),
        ]
        log = self.home.log("import")
        with (
            log.open("wb") as output,
            subprocess.Popen(
                command,
                cwd=folder,
                env=neo4j_server.variables(folder, folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                umask=0o077,
            ) as importer,
        ):
            try:
                while importer.poll() is None:
                    tick()
                    with suppress(subprocess.TimeoutExpired):
                        importer.wait(1)
            finally:
                importer.kill()
        if importer.returncode:
            raise from_disk(OSError(log.read_text(errors="replace"))) or Unavailable(
                f"Neo4j's importer failed, and the graph is as it was; read {log}."
            )

    def await_start(self, db: Database) -> None:
        with suppress(Restoring):  # It serves, and the restore is the caller's own.
            startup.ensure(self.home, db, ["neo4j"])
