"""A simulated X on loopback. Run this package with `python -m` to try commands against one."""

from tests.workers.collect.x.simulator.server import Simulator
from tests.workers.collect.x.simulator.world import SMALL, World

__all__ = ["SMALL", "Simulator", "World"]
