"""The PID controller, which every learner is measured against."""

from typing import Any

import numpy as np
from pydantic import Field, NonNegativeFloat

from nncontrol import IO, Controller, InputError, Loop, State, fixed, per_channel
from nncontrol.design import design_pid
from nncontrol.networks.pid import allowed_growth, filtered_slope

Gain = float | list[float]


class PID(Controller):
    """PID in parallel form, with set-point weights, a filtered derivative and anti-windup.

        u = kp·(b·r - y) + ki·dt·Σ(r - y) + kd·s/(filter_time·s + 1)·(c·r - y)

    The sum includes the present sample, and stops where it would push u further past a limit.
    The derivative is a backward difference. Gains left out are 0; with none given, they are
    designed from the nominal plant, and c is 1 if the reference is smooth. With several outputs,
    output i drives input i, and each setting may be a list. See Åström and Hägglund, Advanced PID
    Control (2006), chapter 3.
    """

    kp: Gain | None = Field(None, description="Proportional gain.")
    ki: Gain | None = Field(None, description="Integral gain, per unit of time.")
    kd: Gain | None = Field(None, description="Derivative gain, times a unit of time.")
    b: Gain = Field(1.0, description="Set-point weight of the proportional term.")
    c: Gain | None = Field(
        None, description="The derivative's set-point weight. With given gains, 0 by default."
    )
    filter_time: NonNegativeFloat | list[NonNegativeFloat] | None = Field(
        None, description="The derivative filter's time constant. With given gains, 0 by default."
    )
    anti_windup: bool = Field(True, description="Whether the integral stops at a limit.")

    def start(self, loop: Loop) -> dict[str, Any]:
        loops = loop.outputs
        if loop.inputs != loops:
            raise InputError(
                f"a PID pairs each output with an input, and the plant has {loop.inputs} input(s) "
                f"and {loops} output(s). Move spare outputs to `measure`."
            )
        settings = {key: getattr(self, key) for key in ("kp", "ki", "kd", "filter_time", "b", "c")}
        if self.kp is None and self.ki is None and self.kd is None:
            designed = vars(design_pid(loop))
            settings = {k: designed[k] if v is None else v for k, v in settings.items()}
        gains = {k: per_channel(0 if v is None else v, loops, k) for k, v in settings.items()}
        return {
            **gains,
            **{key: fixed(gains[key]) for key in ("filter_time", "b", "c")},
            "integral": loop.u_start.copy(),
            "slope": np.zeros(loops),
            # Before the run, the loop was at rest where the output starts.
            "last": (gains["c"] - 1) * loop.y_start,
            "withheld": np.zeros(loops),
        }

    def step(s: State, io: IO) -> None:
        for i in range(len(io.u)):
            r, y = io.r[i], io.y[i]
            change = s.c[i] * r - y - s.last[i]
            s.last[i] = s.c[i] * r - y
            s.slope[i] = filtered_slope(s.slope[i], change, s.filter_time[i], io.dt)
            u = s.kp[i] * (s.b[i] * r - y) + s.integral[i] + s.kd[i] * s.slope[i]
            growth = wanted = s.ki[i] * io.dt * (r - y)
            if s.anti_windup:
                growth = allowed_growth(wanted, u, io.u_min[i], io.u_max[i])
            s.withheld[i] = wanted - growth
            s.integral[i] += growth
            io.u[i] = u + growth
