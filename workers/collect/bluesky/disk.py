"""How fast a collection fills the disk, and how much room is left."""

import os
import shutil
from pathlib import Path

from pydantic import ByteSize

from graph.core.db import Database
from graph.core.schema import DAY
from graph.state.jobs import Run

# In Neo4j's store and indexes, as benchmarks/bluesky.py measures it.
EVENT_BYTES = 500


def size(count: float) -> str:
    """A number of bytes in words, such as "1.5 GB"."""
    return ByteSize(round(count)).human_readable(decimal=True, separator=" ")


def free_bytes(db: Database) -> int:
    """The free space on the fuller of the disks that hold the home and the snapshot."""
    snapshot = db.settings.snapshot_dir.absolute()
    folders = [next(folder for folder in (snapshot, *snapshot.parents) if folder.exists())]
    if home := os.environ.get("FLOCKGRAPH_HOME"):
        folders.append(Path(home))
    return min(shutil.disk_usage(folder).free for folder in folders)


def room_or_pause(db: Database, job: Run, least: int) -> int:
    """The bytes free beyond `least`. If that is negative, the job says so and waits a second."""
    if (free := free_bytes(db)) < least:
        job.report(
            f"Paused: {size(free)} of disk is free, and --min-free is {size(least)}; "
            "it goes on once there is room"
        )
        job.stop.wait(1)
    return free - least


def outlook(per_day: float, keep: int | None, room: int) -> str:
    """Describe a growth of `per_day` bytes, with `room` bytes left and events kept `keep` ms."""
    growth = f"growing by about {size(per_day)} a day"
    if keep and (level := per_day * keep / DAY) <= room:
        return f"{growth}, up to {size(level)}"
    return f"{growth}, with room for {room / per_day:,.1f} days" if per_day else "not growing"
