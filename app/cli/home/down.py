"""Stop the study's servers. Its data stays."""

lazy from contextlib import nullcontext

from app.cli.common import Study
lazy from app.stack import supervisor
lazy from app.stack.home import Home


def command(study: Study = None) -> None:
    home = Home.find()
    # Without its folder a home may still have processes, if it was deleted under them.
    with supervisor.lock(home) if home.run.is_dir() else nullcontext():
        stopped = supervisor.stop(home)
    print(f"The study {home.name} {'has stopped' if stopped else 'was not running'}.")
