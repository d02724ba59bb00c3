"""Shu's PID neural network: proportional, integral and derivative neurons."""

import numpy as np
from numpy.typing import ArrayLike

from nncontrol.blocks.state import Array, Component, fixed, learned
from nncontrol.networks.rules import clip

P, I, D = 0, 1, 2  # noqa: E741


def filtered_slope(slope: float, change: float, filter_time: float, dt: float) -> float:
    """The next value of s/(filter_time·s + 1), by the backward Euler rule."""
    return (filter_time * slope + change) * (1 / (filter_time + dt))


def allowed_growth(growth: float, u: float, low: float, high: float) -> float:
    """Anti-windup: the part of an integral's growth that does not push u further past a limit."""
    return clip(growth, min(low - u, 0.0), max(high - u, 0.0))


class PIDNetwork(Component):
    """A 2-3-1 network: net = w·(r, y); q = (net_P, ∫net_I dt, d net_D/dt); u = v·q.

    With the starting w, and v = (kp, ki, kd), it is a PID whose derivative acts on c·r - y.
    """

    def __init__(
        self, gains: ArrayLike, filter_time: float, dt: float, c: float = 0.0, learns: bool = True
    ) -> None:
        mark = learned if learns else fixed
        self.w: Array = mark([[1.0, -1.0], [1.0, -1.0], [c, -1.0]])
        self.v: Array = mark(gains)
        self.filter_time: float = fixed(filter_time)
        self.dt: float = fixed(dt)
        self.q = np.zeros(3)
        self.r, self.y = 0.0, 0.0
        self.withheld = 0.0  # the growth of u that anti-windup refused at the last sample

    def forward(self, r: float, y: float, low: float, high: float) -> float:
        """u for this sample. The integral neuron stops where u would pass `low` or `high`."""
        w, v, q = self.w, self.v, self.q
        change = w[D, 0] * (r - self.r) + w[D, 1] * (y - self.y)
        self.r, self.y = r, y
        q[P] = w[P, 0] * r + w[P, 1] * y
        q[D] = filtered_slope(q[D], change, self.filter_time, self.dt)
        u: float = v[P] * q[P] + v[I] * q[I] + v[D] * q[D]
        net = (w[I, 0] * r + w[I, 1] * y) * self.dt
        growth = allowed_growth(v[I] * net, u, low, high)
        self.withheld = v[I] * net - growth
        q[I] += growth / v[I] if self.withheld else net
        return u + growth
