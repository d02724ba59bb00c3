"""A PID whose gains come from a BP network."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from nncontrol import IO, BPIdentifier, Controller, Identifier, Loop, State, fixed, logged
from nncontrol.design import GAIN_BOUND, GainTeacher, design_pid
from nncontrol.networks import BPNetwork
from nncontrol.networks.rules import clip, dot, spread_weights

from .pid import PID

LOG_BOUND = math.log(GAIN_BOUND)


class BPPID(Controller):
    """A BP network sets a PID's three gains at every sample.

        n = N(r, y, e)      (kp, ki, kd) = designed gains · 8^tanh(n)

    The output weights start at zero, so it starts as the designed PID, and the hidden weights start
    small, so the gains first move alike at all levels. Back-propagation descends on the distance
    from that PID's nominal response (see `GainTeacher`). The plant's part of the chain rule is the
    identifier's Jacobian, as a multiple of the nominal plant's, held within 1/2 to 1: a closed
    loop says little about it, and an overestimate would speed learning up until the loop bursts.
    After Liu Jinkun, Advanced PID Control MATLAB Simulation.
    """

    rate: float = Field(0.3, ge=0, description="Learning rate. 0 leaves the designed PID.")
    momentum: float = Field(0.05, ge=0, lt=1, description="Share of the last change kept.")
    hidden: int = Field(8, ge=1, le=1000, description="Hidden nodes.")
    identifier: str | Identifier = Field(
        default_factory=BPIdentifier, description="One of the scenario's identifiers, by name."
    )

    def start(self, loop: Loop) -> dict[str, Any]:
        loop.require_single_loop()
        tuning = design_pid(loop)
        low, high = loop.reference_range(0)
        return {
            "net": BPNetwork(
                spread_weights(loop.rng, 3, self.hidden, steepness=0.2),
                np.zeros((self.hidden + 1, 3)),
            ),
            "pid": PID(),
            "identifier": loop.identifier(self.identifier),
            "teacher": GainTeacher(loop, tuning),
            "gains": logged(tuning.gains),
            **{name: np.zeros(3) for name in ("shares", "factors", "delta")},
            "designed": fixed(tuning.gains),
            "nominal_jacobian": fixed(loop.nominal.first_response()),
            "middle": fixed((low[0] + high[0]) / 2),
            "per_half_span": fixed(2 / loop.y_span[0]),
        }

    def step(s: State, io: IO) -> None:
        net, pid, teacher = s.net, s.pid, s.teacher
        r = (io.r[0] - s.middle) * s.per_half_span
        y = clip((io.y[0] - s.middle) * s.per_half_span, -2.0, 2.0)
        n = net.forward((r, y, (r - y) / 2))

        for j in range(3):
            s.shares[j] = np.tanh(n[j])
            s.factors[j] = np.exp(LOG_BOUND * s.shares[j])
            s.gains[j] = s.designed[j] * s.factors[j]

        teacher.observe(io, s.factors)
        jacobian = clip(s.identifier.jacobian[0, 0] / s.nominal_jacobian, 0.5, 1.0)
        for j in range(3):
            s.delta[j] = teacher.step[j] * jacobian * (1 - s.shares[j] ** 2) / LOG_BOUND
        net.backward(s.delta)
        net.learn(s.rate / dot(net.output.x, net.output.x), s.momentum)

        pid.kp[0], pid.ki[0], pid.kd[0] = s.gains[0], s.gains[1], s.gains[2]
        pid.step(io)
        teacher.advance(io, pid.withheld[0], s.factors)
