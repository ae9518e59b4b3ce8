"""numba's decorators as all routines use them, with one folder for the compiled code."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import config, njit
from numba.extending import register_jitable

# numba would keep a routine's code even after one that it calls from another file has changed.
_ROOT = Path(__file__).parents[2]
_CALLED = ("graph/snapshot/arrays.py", "ml/link/audience/walks.py", "ml/link/features/*.py")
_FILES = sorted(file for pattern in _CALLED for file in _ROOT.glob(pattern))
_VERSION = zlib.crc32(b"".join(file.read_bytes() for file in _FILES))
config.CACHE_DIR = str(Path(config.CACHE_DIR or _ROOT / "ml" / "__pycache__", f"{_VERSION:x}"))

# For a routine that makes arrays.
allocating = njit(cache=True, nogil=True, no_cfunc_wrapper=True)
# The others can do without numba's reference counts, which cost an atomic operation for each array
# at every call.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
compiled = njit(cache=True, nogil=True, **_OPTIONS)
# For a routine that only other routines call. Its way in from Python would take longest to compile.
subroutine = register_jitable(**_OPTIONS)

# Index arithmetic in 64 bits, whatever the array that a number came from.
wide: Callable[[int], int] = np.int64  # type: ignore[assignment]
