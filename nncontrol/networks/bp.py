"""The back-propagation network: a tanh layer and a linear one."""

from collections.abc import Sequence

import numpy as np

from nncontrol.blocks.state import Array, Component, learned
from nncontrol.networks.rules import with_momentum


class Dense(Component):
    """out = x·w, where x ends with a constant 1, so that w's last row holds the biases."""

    def __init__(self, weights: Array) -> None:
        rows, outputs = np.shape(weights)
        self.w: Array = learned(weights)
        self.last_change = np.zeros((rows, outputs))
        self.x = np.ones(rows)
        self.out = np.zeros(outputs)
        self.delta = np.zeros(outputs)

    def forward(self) -> None:
        for j in range(len(self.out)):
            total = self.w[-1, j]
            for i in range(len(self.x) - 1):
                total += self.x[i] * self.w[i, j]
            self.out[j] = total

    def back(self, i: int) -> float:
        """`delta`, passed back to input i."""
        total = self.w[i, 0] * self.delta[0]
        for j in range(1, len(self.out)):
            total += self.w[i, j] * self.delta[j]
        return total  # type: ignore[no-any-return]

    def learn(self, rate: float, momentum: float) -> None:
        """The delta rule: Δw = rate·x·delta, with momentum."""
        for i in range(len(self.x)):
            for j in range(len(self.out)):
                change = self.x[i] * (rate * self.delta[j])
                self.last_change[i, j] = with_momentum(change, self.last_change[i, j], momentum)
                self.w[i, j] += self.last_change[i, j]


class BPNetwork(Component):
    """y = V·tanh(W·x), with biases. The weights are (inputs + 1) × nodes, as `Dense` has them.

    >>> net = BPNetwork(np.array([[1.0], [0.0]]), np.array([[2.0], [0.5]]))
    >>> net.forward([0.0])
    array([0.5])
    """

    def __init__(self, hidden_weights: Array, output_weights: Array) -> None:
        self.hidden = Dense(hidden_weights)
        self.output = Dense(output_weights)

    def forward(self, x: Sequence[float] | Array) -> Array:
        hidden, output = self.hidden, self.output
        if len(x) != len(hidden.x) - 1:
            raise ValueError("the network is given the wrong number of inputs")
        for i in range(len(hidden.x) - 1):
            hidden.x[i] = x[i]
        hidden.forward()
        for j in range(len(hidden.out)):
            output.x[j] = np.tanh(hidden.out[j])
        output.forward()
        return output.out

    def backward(self, delta: Sequence[float] | Array) -> None:
        """Pass back ∂J/∂y, for a measure J that learning is to raise, such as -error²/2."""
        hidden, output = self.hidden, self.output
        if len(delta) != len(output.delta):
            raise ValueError("the network is given the wrong number of errors")
        for j in range(len(output.delta)):
            output.delta[j] = delta[j]
        for j in range(len(hidden.delta)):
            hidden.delta[j] = (1 - output.x[j] ** 2) * output.back(j)

    def input_slope(self, i: int) -> float:
        """∂J/∂x[i], after `backward`."""
        return self.hidden.back(i)

    def learn(self, rate: float, momentum: float) -> None:
        """Move each weight by rate·∂J/∂w, after `backward`."""
        self.output.learn(rate, momentum)
        self.hidden.learn(rate, momentum)
