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
    reply: float
    """The largest size of that reply, for a change of 1."""
    stiffness: float
    """The input that it takes to move the output by 1 against the feedback, at its weakest."""


def feedback_response(loop: Loop, law: Started) -> FeedbackResponse:
    path = Frequencies([loop.nominal])
    plant = loop.nominal.response(path.z)
    probe = Probe(law, loop.new_io())
    linear = probe.law(probe.slopes(nudge=1e-3 * loop.y_span[0]))
    loop_gain = -(linear.response(path.z) @ plant)[:, 0, 0]
    reply = loop_gain / (1 + loop_gain)
    size = np.abs(reply)
    if not size.max() > 0:
        raise InputError("the feedback does not respond to the output, so nothing can be learned.")
    # The lag that matters is at the edge of the band in which the feedback still replies.
    edge = np.flatnonzero(size >= 0.6 * min(size.max(), 1.0))[-1]
    phase = np.unwrap(np.angle(reply))[edge]
    lag = max(1, round(-phase / max(path.omega[edge], path.slowest)))
    return FeedbackResponse(lag, size.max(), 1 / np.abs(plant[:, 0, 0] / (1 + loop_gain)).max())
