"""Fetch programs from conda-forge, in a process of their own.

rattler's threads may still be inside Python when its call has returned, and abort an interpreter
that shuts down just then, a known fault of pyo3-async-runtimes. So that one never shuts down.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

lazy import rattler

from graph.core.errors import Unavailable


def install(specs: list[str], target: Path, downloads: Path) -> None:
    """Install the packages of `specs` into `target`, with `downloads` as their cache."""
    # -P keeps an `app.py` in the user's folder from shadowing ours.
    command = [sys.executable, "-P", "-m", __name__, str(target), str(downloads), *specs]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        error = child.stdout.read().decode()
        failed = child.wait()
    if failed:
        reason = error.strip().rpartition("\n")[2].removeprefix("Caused by:").strip(" .")
        raise Unavailable(
            f"Could not install {target.name} from conda-forge ({reason or 'interrupted'}); check "
            f"the network, HTTPS_PROXY and the free space in {target.parent}, then try again."
        )


async def _fetch(specs: list[str], target: Path, downloads: Path) -> None:
    # The pipe closes with a killed caller, whose lock on the folder is then gone.
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 1)
    client = rattler.Client.default_client()
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target, cache_dir=downloads / "packages", client=client)


if __name__ == "__main__":
    try:
        asyncio.run(_fetch(sys.argv[3:], Path(sys.argv[1]), Path(sys.argv[2])))
    except BaseException as error:  # rattler's many errors share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
