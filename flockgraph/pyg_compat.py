"""Make PyTorch Geometric 2.8 work quietly on Python 3.15, without importing it.

Importing this module applies both changes to the process.
"""

import typing
import warnings

# Every `MessagePassing` layer calls this private function without `type_params`, which Python 3.15
# made a required argument. Callers that pass it are unaffected.
typing._eval_type.__defaults__ = ((),)  # type: ignore[attr-defined]

# PyTorch Geometric draws this on import, and users can do nothing about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is (deprecated|not supported)")
