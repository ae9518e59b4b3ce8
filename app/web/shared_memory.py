"""Numbers that all of gunicorn's workers see. Its master maps them before it forks.

They need no server and no disk, and no lock that a killed worker could keep.
"""

import mmap

WORKERS, RATE_SLOTS, COUNTERS = 64, 2**16, 2**14


def _doubles(count: int) -> memoryview[float]:
    return memoryview(mmap.mmap(-1, 8 * count)).cast("d")


rates = _doubles(RATE_SLOTS)
# A row of COUNTERS for each worker, of which only it writes `row`.
counters = _doubles(WORKERS * COUNTERS)
row = 0
