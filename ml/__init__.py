"""Features, sampling, models and their evaluation. Knows arrays, never Cypher."""

import flockgraph.pyg_compat  # noqa: F401
