"""The backup file: a zip of `graph/N` parts, `store/NAME` files and `manifest.json`.

It holds X tokens and their key only if it is encrypted as a whole.
"""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
from cryptography.exceptions import InvalidTag

from app.backup import encryption
from app.stack.home import SECRET_KEY
from graph.core.errors import Problem
from graph.core.migrate import scripts
from graph.dump import parts
from graph.state.store import CHUNK

FORMAT = 2
MANIFEST, GRAPH, STORE = "manifest.json", "graph/", "store/"
X_TOKENS = "x-tokens/"
# The settings that give access to X.
SECRETS = frozenset((SECRET_KEY, "FLOCKGRAPH_X_CLIENT_SECRET"))
# What belongs to a machine, not to its study: places, servers and their passwords.
LOCAL_SETTINGS = tuple(
    f"FLOCKGRAPH_{start}"
    for start in (
        *("HOME", "STUDY", "CACHE", "STORE", "SNAPSHOT_DIR", "WARM_UP"),
        *("NEO4J_", "REDIS_", "WEB_", "X_PUBLIC_URL", "BACKUP_PASSPHRASE"),
    )
)


class Version(msgspec.Struct):
    """All that a manifest of any format is sure to have."""

    format: int


class Manifest(Version):
    study: str
    created_at: str
    job: str
    migrations: list[int]
    settings: dict[str, str]
    nodes: int = 0
    edges: int = 0
    last_node_id: int = 0
    parts: int = 0
    files: int = 0
    models: int = 0
    x_tokens_left_out: int = 0

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("nodes", "edges", "models", "files")}

    def contents(self) -> str:
        models = f"{self.models:,} model{'' if self.models == 1 else 's'}"
        return f"{self.nodes:,} nodes, {self.edges:,} edges and {models}"


def is_replaceable(path: Path) -> bool:
    """Whether a file is empty or an earlier backup, and so not somebody's data."""
    if not path.is_file():
        return False
    with suppress(OSError, zipfile.BadZipFile), path.open("rb") as file:
        if encryption.is_encrypted(file):
            return True
        return {MANIFEST, f"{GRAPH}0"} <= set(zipfile.ZipFile(file).namelist())
    return not path.stat().st_size


def portable(environment: dict[str, str]) -> dict[str, str]:
    """The settings of `environment` that belong to the study, and not to this machine."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if name.startswith("FLOCKGRAPH_")
        and value
        and not name.startswith(LOCAL_SETTINGS)
        # A text model may be named by its folder.
        and not (name.startswith("FLOCKGRAPH_TEXT_") and value.startswith((os.sep, "~", ".")))
    }


class Backup:
    """An open backup. Making one reads the whole file, and raises if it is damaged."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive
        text = archive.read(MANIFEST)
        if msgspec.json.decode(text, type=Version).format > FORMAT:
            raise _too_new()
        self.manifest = msgspec.json.decode(text, type=Manifest)
        if set(self.manifest.migrations) - scripts().keys():
            raise _too_new()
        self.files = [n.removeprefix(STORE) for n in archive.namelist() if n.startswith(STORE)]
        self.tombstones = 0
        self._check()

    def parts(self) -> Iterator[list[parts.Group]]:
        for number in range(self.manifest.parts):
            yield parts.decode(self._zip.read(f"{GRAPH}{number}"))

    def chunks(self, name: str) -> Iterator[bytes]:
        with self._zip.open(STORE + name) as file:
            while chunk := file.read(CHUNK):
                yield chunk

    def _check(self) -> None:
        """Read every member to its end, which checks its CRC, and compare with the manifest."""
        rows = 0
        for group in (group for part in self.parts() for group in part):
            rows += len(group.ids)
            self.tombstones += len(group.ids) * ("Tombstone" in group.labels)
        for name in self.files:
            if {"", ".", ".."} & set(name.split("/")):
                raise ValueError("a file would lie outside the store")
            for _ in self.chunks(name):
                pass
        promised = self.manifest.nodes + self.manifest.edges, self.manifest.files
        if (rows, len(self.files)) != promised:
            raise ValueError("the contents differ from the manifest")


@contextmanager
def opened(path: Path, passphrase: Callable[[], str]) -> Iterator[Backup]:
    """Open and check a backup. `passphrase` is called only if the file is encrypted."""
    with ExitStack() as files:
        file = files.enter_context(path.open("rb"))
        plain: IO[bytes] = file
        if encryption.is_encrypted(file):
            # A zip is read out of order. This file has no name, and ends with the process.
            plain = files.enter_context(tempfile.TemporaryFile())
            try:
                encryption.decrypt(file, passphrase(), plain)
            except InvalidTag as error:
                raise Problem(
                    f"The passphrase is not that of {path}, or the file is damaged, so nothing was "
                    "changed; give the right one, or copy the file again."
                ) from error
        try:
            backup = Backup(zipfile.ZipFile(plain))
        except (
            *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
            *(KeyError, ValueError, EOFError, OSError, RuntimeError),
        ) as error:
            raise Problem(
                f"{path} is damaged, cut short or not from `flockgraph backup`, so nothing was "
                "changed; copy it again or name another backup."
            ) from error
        yield backup


def _too_new() -> Problem:
    return Problem("This backup was made by a newer flockgraph; upgrade flockgraph to restore it.")
