"""The Gaussian radial-basis-function network."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nncontrol.blocks.state import Array, Component, fixed, learned
from nncontrol.networks.rules import dot, leaky


class RBFNetwork(Component):
    """y = Σ w_j·h_j, with h_j = exp(-Σ_i (x_i - c_ji)² / (2·b_i²)). The weights start at zero.

    `centres` has a row for each node; `widths` is one b, or one for each input.
    """

    def __init__(self, centres: ArrayLike, widths: ArrayLike) -> None:
        self.centres: Array = fixed(np.ascontiguousarray(np.transpose(centres)))
        inputs, nodes = self.centres.shape
        self.falloff: Array = fixed(np.broadcast_to(-0.5 / np.square(widths), inputs))
        self.h = np.zeros(nodes)
        self.w: Array = learned(np.zeros(nodes))

    @staticmethod
    def on_grid(low: Array, high: Array, nodes: int) -> "RBFNetwork":
        """`nodes` along each input from low to high, each as wide as the gap between them."""
        centres = list(itertools.product(*np.linspace(low, high, nodes).T))
        return RBFNetwork(centres, (high - low) / (nodes - 1))

    def forward(self, x: Sequence[float] | Array) -> float:
        if len(x) != len(self.falloff):
            raise ValueError("the network is given the wrong number of inputs")
        for j in range(len(self.h)):
            exponent = self.falloff[0] * (x[0] - self.centres[0, j]) ** 2
            for i in range(1, len(self.falloff)):
                exponent += self.falloff[i] * (x[i] - self.centres[i, j]) ** 2
            self.h[j] = np.exp(exponent)
        return dot(self.w, self.h)

    def learn(self, step: float, leak: float) -> None:
        """Δw = step·h - leak·w, for the last input."""
        for j in range(len(self.w)):
            self.w[j] = leaky(self.w[j], step * self.h[j], leak)
