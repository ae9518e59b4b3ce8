"""A backup's passphrase. It is never an argument, where other users and a history would see it."""

import getpass
import os
import sys

from graph.core.errors import Problem

VARIABLE = "FLOCKGRAPH_BACKUP_PASSPHRASE"


def from_environment() -> str | None:
    """Remove the passphrase from the environment, so that no server inherits it, and return it."""
    return os.environ.pop(VARIABLE, None) or None


def typed(*, twice: bool = False) -> str:
    if not sys.stdin.isatty():
        raise Problem(f"An encrypted backup needs its passphrase; set {VARIABLE} to it.")
    passphrase = getpass.getpass("Passphrase (not shown): ")
    if not passphrase:
        raise Problem("The passphrase is empty; run this again and type one.")
    if twice and getpass.getpass("The same again: ") != passphrase:
        raise Problem("The two passphrases differ; run this again.")
    return passphrase
