"""Helpers that tests share."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from tenacity import retry, stop_after_attempt, wait_fixed

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the research data is absent")


class Cli:
    """Runs the installed `flockgraph` in one home, as a user would."""

    def __init__(self, home, **env):
        self.home = Path(home)
        self.env = {"FLOCKGRAPH_HOME": str(home), **env}

    def __call__(self, *args, check=True, **options):
        done = subprocess.run(
            [Path(sys.executable).with_name("flockgraph"), *map(str, args)],
            env=os.environ | self.env,
            capture_output=True,
            text=True,
            **options,
        )
        assert not re.search(r"Traceback|\wWarning: |nanobind", done.stderr), done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def fails(self, *args, **options):
        """Run a command that must fail, and return its one-sentence message."""
        done = self(*args, check=False, **options)
        assert done.returncode != 0, done.stdout
        last = done.stderr.strip().splitlines()[-1]
        assert last.startswith("Error: "), done.stderr
        return last


# A scheduled job may be writing, and win a deadlock.
@retry(stop=stop_after_attempt(5), wait=wait_fixed(1), reraise=True)
def empty(db):
    """Models go too, or the schedule would score and track on the next test's graph."""
    shutil.rmtree(db.settings.snapshot_dir.parent / "store" / "models", ignore_errors=True)
    with db.session(write=True) as session:
        session.run("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS").consume()
        session.run(
            "MATCH (n) WHERE NOT n:Migration CALL (n) { DETACH DELETE n } IN TRANSACTIONS"
        ).consume()


def eventually(check, seconds):
    """Return the first true result of `check`, polling for at most `seconds`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.2)
    return result
