"""How the nominal loop responds under a given feedback law, whoever wrote it."""

from typing import NamedTuple

import numpy as np

from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import Started
from nncontrol.design.robustness import Frequencies
from nncontrol.engine.probe import Probe
from nncontrol.errors import InputError


class FeedbackResponse(NamedTuple):
    lag: int
    """The samples by which the feedback's reply to a change in the input trails that change."""
    pace: float
    """A learner that adds a share of the feedback's output to the input at every sample closes a
    second loop. This is the largest share that leaves it well damped."""
    integrates: bool


def feedback_response(loop: Loop, law: Started) -> FeedbackResponse:
    path = Frequencies([loop.nominal])
    plant = loop.nominal.response(path.z)
    probe = Probe(law, loop.new_io())
    feedback = -probe.law(probe.slopes(nudge=1e-3 * loop.y_span[0])).response(path.z)
    loop_gain = (feedback @ plant)[:, 0, 0]
    reply = loop_gain / (1 + loop_gain)
    if not np.abs(reply).max() > 0:
        raise InputError("the feedback does not respond to the output, so nothing can be learned.")

    # By the circle criterion: the second loop's response keeps to the right of -1/2.
    summed = (reply / (path.z - 1))[path.omega >= path.slowest]
    pace = 0.5 / max(-summed.real.min(), np.abs(reply).max())
    # The lag that matters is at the edge of the band in which the feedback replies.
    size = np.abs(reply)
    in_band = np.flatnonzero(size >= 0.7 * min(size.max(), 1.0))
    edge = in_band[np.append(np.diff(in_band) > 1, True)][0]
    lag = -np.unwrap(np.angle(reply))[edge] / max(path.omega[edge], path.slowest)
    integrates = abs(feedback[0, 0, 0]) > 10 * abs(feedback[path.omega >= path.slowest][0, 0, 0])
    return FeedbackResponse(max(1, round(lag)), float(pace), bool(integrates))
