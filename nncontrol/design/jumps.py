"""Tells a jump in the reference, which no plant can follow, from motion, which it can."""

from nncontrol.blocks.io import IO
from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import Component, fixed


class Jumps(Component):
    """The start of a run counts as a jump from where the output is."""

    def __init__(self, loop: Loop) -> None:
        loop.ask(derivatives=1)
        self.least: float = fixed(1e-6 * loop.y_span[0])
        self.r = float(loop.y_start[0])
        self.speed = 0.0

    def size(self, io: IO) -> float:
        """The jump at this sample, or 0. Call it once a sample."""
        change, speed = io.r[0] - self.r, abs(io.r_derivative[1, 0])
        explained = 2 * io.dt * max(speed, self.speed) + self.least
        self.r, self.speed = io.r[0], speed
        return change if abs(change) > explained else 0.0
