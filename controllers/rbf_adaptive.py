"""Lyapunov-based RBF adaptive control."""

from typing import Any

import numpy as np
from pydantic import Field

from nncontrol import IO, Controller, Loop, State, fixed, indices, logged
from nncontrol.design import Jumps, design_error_dynamics
from nncontrol.networks import RBFNetwork
from nncontrol.networks.pid import filtered_slope
from nncontrol.networks.rules import clip, dot


class RBFAdaptive(Controller):
    """For a plant y⁽ⁿ⁾ = f(x) + g·u, with x = (y, y', ...), an RBF network learns and cancels f.

        u = (r⁽ⁿ⁾ + k·(R - x) - w·h(x)) / g      w' = -rate·(E·p)·h(x) - leak·|E·p|·w

    R is (r, r', ...). The update makes V = EᵀPE/2 + |w - w*|²/(2·rate) fall, where p is P's last
    column; the leak is Narendra and Annaswamy's e-modification. E is R - x less `ideal`, the error
    that jumps and limits would cause even if f were known. n and g come from the nominal plant.
    Derivatives are read from `measure` where it has them, and estimated otherwise. With dead
    time, or feedback slower than the plant, h is taken at the desired x and not the measured one.
    After Liu Jinkun, RBF Neural Network Control for Mechanical Systems (2013), chapter 4.
    """

    rate: float = Field(1.0, ge=0, description="Learning rate. 0 leaves the linear feedback.")
    leak: float = Field(0.05, ge=0, description="Forgetting, in proportion to the error.")
    nodes: int = Field(5, ge=2, le=40, description="Nodes along each of y, y', ...")
    bandwidth: float | None = Field(None, gt=0, description="The error's decay rate.")

    def start(self, loop: Loop) -> dict[str, Any]:
        loop.require_single_loop()
        design = design_error_dynamics(loop, self.bandwidth)
        n, span = len(design.k), loop.y_span[0]
        loop.ask(derivatives=n)
        # The grid covers the reference, or what following a step across its range would take.
        low, high = np.hstack([loop.reference_range(i) for i in range(n)])
        low[0], high[0] = min(low[0], loop.y_start[0]), max(high[0], loop.y_start[0])
        margin = np.where(
            high > low, (high - low) / 10, span * (design.bandwidth / 2) ** np.arange(n)
        )
        net = RBFNetwork.on_grid(low - margin, high + margin, self.nodes)
        net.forward((low + high) / 2)
        return {
            "net": net,
            "jumps": Jumps(loop),
            "bandwidth": fixed(design.bandwidth),
            "k": fixed(design.k),
            "p": fixed(design.p / (net.h @ net.h)),
            "per_g": fixed(1 / design.g),
            "g": fixed(design.g),
            "sensor": fixed(indices(design.sensors)),
            "filter_time": fixed(design.filter_time),
            "leak_scale": fixed((net.h @ net.h) / (span * design.k[0])),
            "low": fixed(low - margin),
            "high": fixed(high + margin),
            "u0": fixed(loop.u_start[0]),
            "at_state": design.outruns_plant,
            "ideal": np.zeros(n),
            "error": np.zeros(n),
            "x": np.zeros(n),
            "f_model": logged(0.0),
        }

    def step(s: State, io: IO) -> None:
        n, ideal, error = len(s.k), s.ideal, s.error
        ideal[0] += s.jumps.size(io)
        change = 0.0
        for i in range(n):
            aim, last = io.r_derivative[i, 0] - ideal[i], error[i]
            if i == 0:
                error[i] = aim - io.y[0]
            elif len(io.sensors) and s.sensor[i] >= 0:
                error[i] = aim - io.sensors[s.sensor[i]]
            else:
                error[i] = filtered_slope(last, change, s.filter_time, io.dt)
            change = error[i] - last
            s.x[i] = clip(aim - error[i] if s.at_state else aim, s.low[i], s.high[i])

        s.f_model = s.net.forward(s.x)
        wanted = io.r_derivative[n, 0] + dot(s.k, ideal) + dot(s.k, error)
        io.u[0] = u = s.u0 + (wanted - s.f_model) * s.per_g

        surface = s.rate * io.dt * dot(s.p, error)
        s.net.learn(-surface, s.leak * s.leak_scale * abs(surface))

        shortfall = s.g * (u - clip(u, io.u_min[0], io.u_max[0]))
        highest = shortfall - dot(s.k, ideal)
        for i in range(n):
            ideal[i] += io.dt * (ideal[i + 1] if i + 1 < n else highest)
