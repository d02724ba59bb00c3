"""Finds a law's linear model by stepping copies of its state. The law need not help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nncontrol.blocks.io import IO
from nncontrol.blocks.layout import Layout
from nncontrol.blocks.linear import Complex
from nncontrol.blocks.state import Array, Component, Started
from nncontrol.blocks.view import StateView, allocate, duplicate, stepper


@dataclass(frozen=True, eq=False)
class LinearLaw:
    """x(k+1) = a·x + b·m and u = c·x + d·m, where m is the outputs and then the sensors."""

    a: Array
    b: Array
    c: Array
    d: Array

    def response(self, z: Any) -> Complex:
        """The law's transfer function from m to u, as `[point, input, measurement]`."""
        shifted = np.asarray(z)[:, None, None] * np.eye(len(self.a)) - self.a
        return np.asarray(self.c @ np.linalg.solve(shifted, self.b[None]) + self.d)


class Probe:
    """A law at its start, with no limits and its weights frozen, as a map of vectors.

    A vector holds the law's state, its last inputs, and then the measurements.
    """

    def __init__(self, law: Started, io: IO) -> None:
        self._start = allocate(Layout(Started(Component, {"law": law, "io": io})))
        self._io_layout = Layout(io.as_blocks_see_it())
        places: dict[str, range] = {}
        self._states: list[int] = []
        self._whole_numbers: set[int] = set()
        self.has_weights = False
        for name, field, value in self._start._layout.all_fields:
            first, count = field.offset, field.length
            if field.kind == "buffer":
                first, count = first + int(self._start._memory.view(np.int64)[first]), value.size
            places[name] = range(first, first + count)
            self.has_weights |= "learned" in field.marks
            if field.kind == "int":
                self._whole_numbers.add(first)
            is_number = field.kind in ("float", "int", "bool", "array", "buffer")
            if name.startswith("law.") and is_number and not field.marks & {"fixed", "learned"}:
                self._states += [j for j in places[name] if np.isfinite(self._start._memory[j])]
        self._inputs = len(io.u)
        self._states += [*places["io.u"], *places["io.u_last"]]
        self._places = [*self._states, *places["io.y"], *places["io.sensors"]]
        self.size = len(self._places)

    def step(self, change: Array, k: int = 0, r: float = 0.0) -> Array:
        """The next state, from a starting vector moved by `change`."""
        whole = duplicate(self._start)
        memory, io = whole._memory, whole.io
        memory[self._places] += change
        io.k, io.t = k, k * io.dt
        io.r[:] = io.y_ref[:] = r
        with np.errstate(all="ignore"):
            stepper(whole.law)(StateView(self._io_layout, memory, io._base))
        io.u_last[:] = io.u
        return np.array(memory[self._states])

    def slopes(self, nudge: float) -> Array:
        """The map's Jacobian, with the rounding in its zeros and ones removed."""
        rest = self.step(np.zeros(self.size))
        moved = np.column_stack([self._nudged(j, nudge, rest) for j in range(self.size)])
        slopes = (moved - rest[:, None]) / nudge
        return np.where(np.abs(slopes - 1) < 1e-15 * np.abs(moved / nudge), 1.0, slopes)

    def _nudged(self, j: int, nudge: float, rest: Array) -> Array:
        change = np.zeros(self.size)
        change[j] = nudge
        try:
            return self.step(change)
        except (IndexError, TypeError):
            if self._places[j] not in self._whole_numbers:
                raise
            return rest + change[: len(rest)]  # it is an index, which has no slope

    def is_linear(self, slopes: Array, size: float, samples: Sequence[int]) -> bool:
        """Whether the slopes also hold far away and near by, at these samples of a run.

        What counts up at a steady rate, as a law's own clock does, is moved on to each sample.
        """
        count, rng = len(self._states), np.random.default_rng(0)
        drift = self.step(np.zeros(self.size)) - self._start._memory[self._states]
        changing = self._changing(slopes)
        ticks = np.append(np.where(changing, 0.0, drift), np.zeros(self.size - count))
        moves = np.append(changing, np.ones(self.size - count, bool))
        for k in samples:
            for reach in size * np.array([1e-5, 0.03, 1.0, 30.0]):
                change, r = reach * rng.standard_normal(self.size) * moves, reach * rng.normal()
                rest = self.step(k * ticks, k, r)
                wrong = np.abs(self.step(k * ticks + change, k, r) - rest - slopes @ change)
                if not (wrong <= 1e-9 * np.abs(slopes) @ np.abs(change) + 1e-12 * abs(rest)).all():
                    return False
        return True

    def _changing(self, slopes: Array) -> Any:
        return (slopes != np.eye(*slopes.shape)).any(axis=1)

    def law(self, slopes: Array) -> LinearLaw:
        """The model, without the states that never change, or that neither reach u nor grow."""
        count, changing = len(self._states), self._changing(slopes)
        a, b = slopes[:, :count], slopes[:, count:]
        c, d = a[count - self._inputs :], b[count - self._inputs :]
        kept = (c.any(axis=0) | (np.abs(np.diag(a)) > 1)) & changing
        for _ in range(count):
            kept |= a[kept].any(axis=0) & changing
        return LinearLaw(a[np.ix_(kept, kept)], b[kept], c[:, kept], d)
