"""A simulated X on loopback. `python -m tests.x.simulator` runs one to try commands against."""

from tests.x.simulator.server import Simulator
from tests.x.simulator.world import SMALL, World

__all__ = ["SMALL", "Simulator", "World"]
