"""Shu's PID neural network."""

from typing import Any

import numpy as np
from pydantic import Field

from nncontrol import IO, Controller, Loop, State, fixed, learned
from nncontrol.design import GAIN_BOUND, GainTeacher, design_pid
from nncontrol.networks import PIDNetwork
from nncontrol.networks.pid import D, I, P
from nncontrol.networks.rules import clip, scaled_within


class PIDNN(Controller):
    """A 2-3-1 network of proportional, integral and derivative neurons, trained online.

        net = w·(r, y)      q = (net_P, ∫net_I dt, d net_D/dt)      u = v·q

    It starts as the designed PID, and descends on its distance from that PID's nominal response
    (see `GainTeacher`). The P and D neurons learn their output weights and their weights on r.
    The I neuron learns its two input weights as one, so no offset can arise. Anti-windup takes
    the place of the neurons' limits of ±1. After Shu Huailin, PID Neural Network and Its Control
    Systems (2006).
    """

    rate: float = Field(0.3, ge=0, description="Learning rate. 0 leaves the designed PID.")

    def start(self, loop: Loop) -> dict[str, Any]:
        loop.require_single_loop()
        tuning = design_pid(loop)
        return {
            "net": PIDNetwork(tuning.gains, tuning.filter_time[0], loop.dt, tuning.c[0]),
            "teacher": GainTeacher(loop, tuning),
            "factors": learned(np.ones(3)),
            "designed": fixed(tuning.gains),
            "u0": fixed(loop.u_start[0]),
            "y0": fixed(loop.y_start[0]),
        }

    def step(s: State, io: IO) -> None:
        net, teacher, factors = s.net, s.teacher, s.factors
        teacher.observe(io, factors)
        for j in (P, I, D):
            factors[j] = scaled_within(factors[j], s.rate * teacher.step[j], GAIN_BOUND)
        for j in (P, D):
            net.v[j] = factors[j] * s.designed[j]
            net.w[j, 0] = clip(net.w[j, 0] + s.rate * teacher.weight_step[j], 0.0, 1.0)
        net.w[I, 0], net.w[I, 1] = factors[I], -factors[I]

        low, high = io.u_min[0] - s.u0, io.u_max[0] - s.u0
        io.u[0] = s.u0 + net.forward(io.r[0] - s.y0, io.y[0] - s.y0, low, high)
        teacher.advance(io, net.withheld, factors)
