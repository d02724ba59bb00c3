"""CMAC feed-forward beside a feedback loop."""

from typing import Any

import numpy as np
from pydantic import Field

from nncontrol import IO, Controller, DelayLine, Loop, State, fixed, logged
from nncontrol.design import Jumps, feedback_response
from nncontrol.networks import CMAC

from .pid import PID

PAUSE = 3
"""Learning rests for this many of the loop's lags after a jump in the reference."""


class CMACControl(Controller):
    """A CMAC learns the input that a repeating reference needs, and takes over from the feedback.

        u = u_feedback + u_cmac(r, r')      Δu_cmac ∝ rate·(fault - leak·u_cmac)

    This is Kawato's feedback-error learning (1987) on Albus's network (1975). The fault is the
    feedback's output, less what it would give with no error, and smoothed. It comes some samples
    late, so the credit goes to the cells that were active `lag` samples ago.

    Learning rests after a jump in the reference, which no feed-forward can follow, and at a limit.
    It also rests while the reference stands still, if the feedback has an integral term to do that
    work. So on steps it helps a PD controller, and leaves a PID as it is.
    """

    rate: float = Field(0.5, ge=0, description="Learning rate. 0 leaves the feedback alone.")
    leak: float = Field(0.01, ge=0, le=1, description="Forgetting, which stops slow drift.")
    levels: int = Field(128, ge=2, le=100_000, description="Quantisation levels of each input.")
    overlap: int = Field(16, ge=1, le=1000, description="Cells active at once.")
    memory: int = Field(4096, ge=1, le=1_000_000, description="Weights in the hashed table.")
    feedback: Controller = Field(default_factory=PID, description="Any feedback law.")

    def start(self, loop: Loop) -> dict[str, Any]:
        loop.require_single_loop()
        jumps = Jumps(loop)
        feedback = loop.start(self.feedback)
        response = feedback_response(loop, feedback)
        frozen = {"rate": 0.0} if hasattr(self.feedback, "rate") else {}
        low, high = np.hstack([loop.reference_range(0), loop.reference_range(1)])
        return {
            "net": CMAC(low, high, self.levels, self.overlap, self.memory),
            "feedback": feedback,
            "inner": loop.new_io(),
            "unerring": self.feedback.model_copy(update=frozen),
            "perfect": loop.new_io(),
            "fault": np.zeros(2),
            "smoothing": fixed(response.smoothing),
            "jumps": jumps,
            "now": np.zeros(2),
            "past": DelayLine(response.lag, np.zeros(2)),
            "lag": response.lag,
            "pace": fixed(response.pace),
            "integrates": response.integrates,
            "resting": response.lag,
            "u_cmac": logged(np.zeros(1)),
        }

    def step(s: State, io: IO) -> None:
        s.now[0], s.now[1] = io.r[0], io.r_derivative[1, 0]
        s.past.push(s.now)
        s.u_cmac[0] = s.net.forward(s.now)
        s.inner.follow(io, s.u_cmac)
        s.feedback.step(s.inner)
        io.u[0] = s.inner.u[0] + s.u_cmac[0]

        s.perfect.follow(io, s.u_cmac)
        s.perfect.y[0], s.perfect.u_min[0], s.perfect.u_max[0] = io.r[0], -np.inf, np.inf
        s.unerring.step(s.perfect)
        s.fault[0] += s.smoothing * (s.inner.u[0] - s.perfect.u[0] - s.fault[0])
        s.fault[1] += s.smoothing * (s.fault[0] - s.fault[1])

        s.resting = PAUSE * s.lag if s.jumps.size(io) else max(s.resting - 1, 0)
        if s.resting == 0 and io.u_min[0] < io.u[0] < io.u_max[0]:
            r, speed = s.past.at(s.lag, 0), s.past.at(s.lag, 1)
            if speed or not s.integrates:
                s.net.forward((r, speed))
                s.net.learn(s.rate * s.pace * s.fault[1], s.rate * s.pace * s.leak)
