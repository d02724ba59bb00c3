"""An online BP identifier."""

from typing import Any

import numpy as np
from pydantic import Field

from nncontrol.blocks.block import Identifier
from nncontrol.blocks.io import IO
from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import State
from nncontrol.identification.regressor import Regressor
from nncontrol.networks.bp import BPNetwork
from nncontrol.networks.rules import dot, spread_weights

HIDDEN_RATE = 50
"""The hidden layer's rate, beside the output layer's. Its gradient is that much smaller."""


class BPIdentifier(Identifier):
    """A BP network that learns to predict the plant one sample ahead.

        y_model(k) = y(k-1) + N(y(k-1), ..., u(k-1-d), ...)
        jacobian   = ∂y_model(k) / ∂u(k-1-d)

    This is the series-parallel model of Narendra and Parthasarathy (1990), with d the dead time.
    It starts from random weights, and takes only its lags from the nominal plant. Signals are
    scaled by the ranges seen so far, and each step of back-propagation is divided by the size of
    its gradient. So the rate is the share of an error that one step removes, in any units.
    """

    rate: float = Field(0.5, ge=0, description="Learning rate. Above 2 it diverges.")
    momentum: float = Field(0.05, ge=0, lt=1, description="Share of the last change kept.")
    hidden: int = Field(12, ge=1, le=1000, description="Hidden nodes.")
    output_lags: int | None = Field(None, ge=1, le=50, description="Past outputs used.")
    input_lags: int | None = Field(None, ge=1, le=50, description="Past inputs used.")

    def start(self, loop: Loop) -> dict[str, Any]:
        past = Regressor(loop, self.output_lags, self.input_lags)
        return {
            "past": past,
            "net": BPNetwork(
                spread_weights(loop.rng, len(past.x), self.hidden, steepness=1.2),
                loop.rng.uniform(-0.1, 0.1, (self.hidden + 1, loop.outputs)),
            ),
            "largest_change": np.zeros(loop.outputs),
            "delta": np.zeros(loop.outputs),
            "gradient_size": 1.0,
        }

    def predict(s: State, io: IO) -> None:
        past, net = s.past, s.net
        past.gather(io)
        change = net.forward(past.x)
        steepest = 0.0
        for i in range(len(change)):
            s.y_model[i] = past.last_output(i) + s.largest_change[i] * change[i]
            for j in range(len(change)):
                s.delta[j] = 1.0 if j == i else 0.0
            net.backward(s.delta)
            steepest = max(steepest, dot(net.hidden.delta, net.hidden.delta))
            for j in range(len(io.u)):
                s.jacobian[i, j] = 0.0
            for place in range(len(past.source)):
                if past.leads[place]:
                    slope = net.input_slope(place) * past.scale[place]
                    s.jacobian[i, past.source[place]] += s.largest_change[i] * slope
        hidden_size = HIDDEN_RATE * steepest * dot(net.hidden.x, net.hidden.x)
        s.gradient_size = dot(net.output.x, net.output.x) + hidden_size

    def learn(s: State, io: IO) -> None:
        for i in range(len(s.delta)):
            change = io.y[i] - s.past.last_output(i)
            s.largest_change[i] = largest = max(s.largest_change[i], abs(change))
            s.delta[i] = change / largest - s.net.output.out[i] if largest > 0 else 0.0
        s.net.backward(s.delta)
        s.net.output.learn(s.rate / s.gradient_size, s.momentum)
        s.net.hidden.learn(HIDDEN_RATE * s.rate / s.gradient_size, s.momentum)
        s.past.remember(io)
