"""Features, sampling, models and their evaluation. Knows arrays, never Cypher."""

import os

import flockgraph.pyg_compat  # noqa: F401

# LightGBM's threads wait for each other at every split. On a busy machine one that spins holds
# the core that the other needs, so they sleep. OpenMP reads this once, as a library loads it.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
