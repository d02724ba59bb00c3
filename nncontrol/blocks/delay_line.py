"""Recent values of some signals."""

import numpy as np

from nncontrol.blocks.state import Array, Component, buffer


class DelayLine(Component):
    """Remembers the last `longest + 1` pushes. Its length needs no compiling again."""

    def __init__(self, longest: int, before: Array) -> None:
        self.rows: Array = buffer(np.tile(before, (int(longest) + 1, 1)))
        self.newest = 0

    def push(self, values: Array) -> None:
        rows = self.rows
        newest = self.newest + 1 if self.newest + 1 < len(rows) else 0
        for channel in range(rows.shape[1]):
            rows[newest, channel] = values[channel]
        self.newest = newest

    def at(self, age: int, channel: int) -> float:
        """The value pushed `age` pushes before the last one. A negative row wraps round."""
        if not 0 <= age < len(self.rows):
            raise IndexError("the delay line does not reach that far back")
        return self.rows[self.newest - age, channel]  # type: ignore[no-any-return]
