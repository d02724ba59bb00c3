"""A linear plant with dead time, and its exact sampled form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from nncontrol.blocks.state import Array

Complex = NDArray[np.complex128]
Whole = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Delays:
    """The plant's taps: tap j is input `source[j]`, `samples[j]` samples ago."""

    source: Whole
    samples: Array

    @cached_property
    def whole(self) -> Whole:
        return np.floor(self.samples + 1e-9).astype(np.int64)

    @cached_property
    def fraction(self) -> Array:
        rest = self.samples - self.whole
        return np.where(rest < 1e-9, 0.0, rest)

    @cached_property
    def seen(self) -> Whole:
        """The age of the input that feeds through to a measurement, which precedes u(k)."""
        return np.maximum(1, self.whole + (self.fraction > 0))


class Sampled(NamedTuple):
    """x(k+1) = phi·x(k) + newer·u(k - whole) + older·u(k - whole - 1) + drift."""

    phi: Array
    newer: Array
    older: Array
    drift: Array


@dataclass(frozen=True, eq=False)
class LinearModel:
    """x' or x(k+1) = a·x + b·taps + drift, and y = c·x + d·taps + offset, sampled every dt.

    The rows of c and d are the outputs and then the further sensors. A linearisation is in
    deviations from its operating point, whose inputs are `u0` and outputs `y0`.
    """

    continuous: bool
    a: Array
    b: Array
    c: Array
    d: Array
    drift: Array
    offset: Array
    delays: Delays
    dt: float
    u0: Array
    y0: Array

    @cached_property
    def sampled(self) -> Sampled:
        """The zero-order-hold equivalent. A tap switches inputs part of the way through."""
        if not self.continuous or not self.a.size:
            return Sampled(self.a, self.b, np.zeros_like(self.b), self.drift)
        phi, held = _hold(self.a, np.column_stack([self.b, self.drift]), self.dt)
        newer, older = held[:, :-1].copy(), np.zeros_like(self.b)
        for j in np.flatnonzero(self.delays.fraction):
            early = self.delays.fraction[j] * self.dt
            decay, newer[:, [j]] = _hold(self.a, self.b[:, [j]], self.dt - early)
            older[:, [j]] = decay @ _hold(self.a, self.b[:, [j]], early)[1]
        return Sampled(phi, newer, older, held[:, -1])

    @cached_property
    def poles(self) -> Complex:
        """The sampled plant's poles, in z, apart from those of its dead time."""
        poles = np.linalg.eigvals(self.a).astype(np.complex128)
        return np.exp(poles * self.dt) if self.continuous else poles

    def response(self, z: Any) -> Complex:
        """The sampled transfer function, as `[point, output or sensor, input]`."""
        z = np.asarray(z, dtype=np.complex128)[:, None, None]
        phi, newer, older, _ = self.sampled
        scale = balancing(phi - np.eye(len(phi)))
        into = (newer + older / z) * z**-self.delays.whole / scale[:, None]
        states = np.linalg.solve(z * np.eye(len(phi)) - phi * scale / scale[:, None], into)
        by_tap = self.c * scale @ states + self.d * z**-self.delays.seen
        return by_tap @ np.eye(len(self.u0))[self.delays.source]  # type: ignore[no-any-return]

    def first_response(self) -> float:
        """The first output's first reply to a pulse, one sample long, at the first input."""
        phi, newer, older, _ = self.sampled
        own = self.delays.source == 0
        x, reply = (newer + older)[:, own].sum(axis=1), self.d[0, own].sum()
        for _ in phi:
            reply = reply or self.c[0] @ x
            x = phi @ x
        return float(reply)

    def matrices(self) -> tuple[Array, Array, Array]:
        """A, B and C of the sampled plant, with the inputs on their way as further states."""
        phi, newer, older, _ = self.sampled
        order, inputs, delays = len(phi), len(self.u0), self.delays
        ages = np.where(self.d.any(axis=0), delays.seen, delays.whole + (delays.fraction > 0))
        lengths = [max(ages[delays.source == i], default=0) for i in range(inputs)]
        firsts = order + np.cumsum([0, *lengths])
        size = firsts[-1]

        def column(source: int, age: int) -> int:
            return int(firsts[source] + age - 1 if age else size + source)

        ab, c = np.zeros((size, size + inputs)), np.zeros((len(self.c), size))
        ab[:order, :order], c[:, :order] = phi, self.c
        for source, length in enumerate(lengths):
            for age in range(length):
                ab[column(source, age + 1), column(source, age)] = 1
        for j, (source, age) in enumerate(zip(delays.source, delays.whole, strict=True)):
            ab[:order, column(source, age)] += newer[:, j]
            if delays.fraction[j]:
                ab[:order, column(source, age + 1)] += older[:, j]
            if self.d[:, j].any():
                c[:, column(source, delays.seen[j])] += self.d[:, j]
        return ab[:, :size], ab[:, size:], c


def balancing(a: Array) -> Array:
    """Scales for the states that even out a's entries, which a slow or fast plant spreads wide."""
    if not (a.size and np.isfinite(a).all()):  # LAPACK would print a complaint
        return np.ones(len(a))
    return np.asarray(linalg.lapack.dgebal(a, scale=1)[3])


def _hold(a: Array, b: Array, span: float) -> tuple[Array, Array]:
    """exp(a·span), and the effect of each input held for that long."""
    order, scale = len(a), balancing(a)
    b = b / scale[:, None] * span
    sizes = np.where(b.any(axis=0), np.abs(b).max(axis=0), 1.0)
    joint = np.zeros((order + b.shape[1],) * 2)
    joint[:order] = np.hstack([a * scale / scale[:, None] * span, b / sizes])
    with np.errstate(all="ignore"):  # an overflow here shows as divergence in the run
        result = linalg.expm(joint)[:order] * scale[:, None]
        return result[:, :order] / scale, result[:, order:] * sizes
