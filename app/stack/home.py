"""The folder that holds all state of one study."""

import json
import os
import re
import secrets
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import platformdirs
from filelock import FileLock

from app.stack import ports
from app.stack.settings import absolute
from graph.core.errors import Problem

# Celery and gunicorn import from the folder that they run in, which is the home.
PACKAGES = ("app", "workers", "ml", "graph")
# The version of the home's layout. The graph, models, snapshots and backups have their own. 1 has
# the store of Neo4j 5.26, and 2 that of Neo4j 2026, which 5.26 cannot open.
FORMAT = 2
SECRET_KEY = "FLOCKGRAPH_SECRET_KEY"


@dataclass(frozen=True)
class Home:
    path: Path
    name: str

    @classmethod
    def find(cls) -> Self:
        """The home that the environment names. It need not exist yet."""
        if folder := os.environ.get("FLOCKGRAPH_HOME"):
            path = absolute(folder)
            return cls(path, path.name)
        name = os.environ.get("FLOCKGRAPH_STUDY", "default")
        if not re.fullmatch(r"\w[\w.-]{0,59}", name):
            raise Problem(
                f"{name!r} cannot name a study; use up to 60 letters, digits, '_', '-' and '.', "
                "starting with a letter or digit, or name a folder in FLOCKGRAPH_HOME."
            )
        return cls((_studies() / name).resolve(), name)

    @classmethod
    def studies(cls) -> list[Self]:
        """The homes that were made by name."""
        folders = sorted(file.parent for file in _studies().glob("*/ports.json"))
        return [cls(folder.resolve(), folder.name) for folder in folders]

    @property
    def exists(self) -> bool:
        return (self.path / "ports.json").exists()

    @property
    def run(self) -> Path:
        return self.path / "run"

    def log(self, process: str) -> Path:
        return self.path / "logs" / f"{process}.log"

    def port(self, listener: str) -> int:
        port = self._entry("ports.json", listener)
        if not (isinstance(port, int) and 0 < port < 2**16):
            raise Problem(f"{port!r} is not a port; correct it in {self.path / 'ports.json'}.")
        return port

    def password(self, server: str) -> str:
        return str(self._entry("secrets.json", server))

    def settings(self) -> dict[str, str]:
        """The `FLOCKGRAPH_*` values stored in the home, which the environment overrides."""
        if not self.exists:
            return {}
        stored = self._settings_file()
        variables = {
            name: str(value) for name, value in stored.items() if name.startswith("FLOCKGRAPH_")
        }
        return variables | {SECRET_KEY: self.password("key")}

    @property
    def is_outdated(self) -> bool:
        """Whether an earlier version of flockgraph was the last to start this home."""
        return bool(self._settings_file()["format"] < FORMAT)

    def mark_current(self) -> None:
        """Raise the home's format, so that earlier versions refuse it."""
        stored = self._settings_file() | {"format": FORMAT}
        write_private(self.path / "settings.json", json.dumps(stored, indent=2))

    def keep(self, settings: dict[str, str]) -> None:
        """Store these in place of the home's `settings`. They must include the secret key."""
        stored = {"format": FORMAT, **settings}
        passwords = {name: self.password(name) for name in ("neo4j", "redis")}
        passwords["key"] = str(stored.pop(SECRET_KEY))
        write_private(self.path / "secrets.json", json.dumps(passwords, indent=2))
        write_private(self.path / "settings.json", json.dumps(stored, indent=2))

    def size(self) -> int:
        """Bytes on disk."""
        blocks = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):  # Running servers replace their files.
                    blocks += Path(folder, name).lstat().st_blocks
        return blocks * 512

    def create(self) -> None:
        """Make whatever is missing of the folder, its secrets and its ports."""
        if not self.exists:
            self._claim_folder()
        for folder in (self.run, self.path / "logs"):
            folder.mkdir(mode=0o700, exist_ok=True)
        if self.exists:
            return
        # Named studies share one lock, so that two new ones cannot pick the same port.
        named = self.path.parent == _studies().resolve()
        with FileLock((self.path.parent if named else self.run) / ".create.lock"):
            if not (self.path / "secrets.json").exists():
                passwords = {server: secrets.token_hex(24) for server in ("neo4j", "redis", "key")}
                write_private(self.path / "secrets.json", json.dumps(passwords, indent=2))
            if not (self.path / "settings.json").exists():
                write_private(self.path / "settings.json", json.dumps({"format": FORMAT}))
            if not self.exists:
                chosen = ports.choose(_taken_ports())
                write_private(self.path / "ports.json", json.dumps(chosen, indent=2))

    def _claim_folder(self) -> None:
        cure = "set FLOCKGRAPH_HOME to a new or empty folder of your own"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.path.stat().st_mode & stat.S_ISVTX:
                raise Problem(f"{self.path} is shared with other users; {cure}.")
            for package in PACKAGES:
                if any((self.path / package).glob("*.py")) or any(self.path.glob(f"{package}.py")):
                    raise Problem(f"{self.path} holds Python code named {package}; {cure}.")
            self.path.chmod(0o700)
        except OSError as error:
            raise Problem(f"{self.path} cannot be a home ({error.strerror}); {cure}.") from error

    def _settings_file(self) -> dict[str, Any]:
        file = self.path / "settings.json"
        try:
            stored = {"format": FORMAT} | (json.loads(file.read_bytes()) if file.exists() else {})
            newer = stored["format"] > FORMAT
        except (ValueError, TypeError) as error:
            raise Problem(f"{file} must be a JSON object of settings; correct it.") from error
        if newer:
            raise Problem(f"{self.path} was made by a newer flockgraph; upgrade to use it.")
        return stored

    def _entry(self, file: str, key: str) -> Any:
        try:
            return json.loads((self.path / file).read_bytes())[key]
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            raise Problem(
                f'{self.path / file} must be a JSON object with an entry "{key}"; '
                "correct it or restore it from a backup."
            ) from error


def write_private(file: Path, text: str) -> None:
    """Replace `file` in one step with one that only its owner can read."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
        draft.write(text + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(file)


def _studies() -> Path:
    return platformdirs.user_data_path("flockgraph") / "studies"


def _taken_ports() -> set[int]:
    taken: set[int] = set()
    for study in Home.studies():
        with suppress(Problem):  # One damaged study must not block new ones.
            taken.update(study.port(listener) for listener in ports.LISTENERS)
    return taken
