"""Features, sampling, models and their evaluation. Knows arrays, never Cypher."""

import warnings

# PyTorch Geometric draws this on import, and users can do nothing about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
