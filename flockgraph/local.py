"""A study on this machine, reached through the `flockgraph` command as its owner would."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from flockgraph.errors import Error


class Local:
    def __init__(self, name: str | None) -> None:
        self._study = [] if name is None else [f"--study={name}"]
        status = self.run("status", "--json")
        if not status["api_url"]:
            raise Error(f"There is no study {status['study']!r}; `flockgraph studies` lists them.")
        if not status["pids"]["web"]:
            self.run("up", "--json")
        self.url: str = status["api_url"]
        self._home = Path(status["home"])

    def run(self, *arguments: str) -> Any:
        """The JSON that a command prints."""
        folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
        program = shutil.which("flockgraph", path=os.pathsep.join(folders))
        if not program:
            raise Error("The flockgraph command is not installed here; connect by url and token.")
        done = subprocess.run(
            [program, *arguments, *self._study], capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise Error(last.removeprefix("Error: ") or f"`flockgraph {arguments[0]}` was stopped.")
        return json.loads(done.stdout)

    def token(self, role: str, *, renew: bool = False) -> str:
        """A token with this role. It is kept in the home, so that tokens do not pile up."""
        file = self._home / "run" / f"notebook-{role}.token"
        if renew or not file.exists():
            token = self.run("token", f"--role={role}", "--json")["token"]
            file.touch(0o600)
            file.write_text(token)
        return file.read_text()
