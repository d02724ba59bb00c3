"""The past inputs and outputs from which an identifier predicts, scaled to ±1."""

import numpy as np

from nncontrol.blocks.delay_line import DelayLine
from nncontrol.blocks.io import IO
from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import Component, fixed, indices

MOST_LAGS = 4
"""By default, lags follow the plant's order up to this many."""


class Regressor(Component):
    """`x` holds the delayed inputs, then each last output with its recent changes.

    Changes take the place of older outputs, which a fast sample rate makes nearly equal.
    """

    def __init__(self, loop: Loop, output_lags: int | None, input_lags: int | None) -> None:
        order = min(max(-(-loop.order // loop.outputs), 1), MOST_LAGS)
        places = _input_places(loop, order, input_lags)
        self.source, self.age, self.leads = (
            fixed(indices(row)) for row in zip(*places, strict=True)
        )
        self.inputs = DelayLine(self.age.max(), loop.u_start)
        self.outputs = np.tile(loop.y_start, (output_lags or order, 1))
        size = len(places) + self.outputs.size
        self.x, self.scale = np.zeros(size), np.zeros(size)
        self.low, self.high = np.full(size, np.inf), np.full(size, -np.inf)

    def gather(self, io: IO) -> None:
        """Fill `x` for this sample. `scale` is then its slope in each signal."""
        first, (lags, outputs) = len(self.source), self.outputs.shape
        for place in range(first):
            age, source = self.age[place], self.source[place]
            self.x[place] = self.inputs.at(age - 1, source) if age else io.u_last[source]
        for i in range(outputs):
            self.x[first + i] = self.outputs[0, i]
            for lag in range(1, lags):
                self.x[first + lag * outputs + i] = self.outputs[lag - 1, i] - self.outputs[lag, i]
        for j in range(len(self.x)):
            if not self.low[j] <= self.x[j] <= self.high[j]:
                self.low[j], self.high[j] = (
                    min(self.low[j], self.x[j]),
                    max(self.high[j], self.x[j]),
                )
                width = self.high[j] - self.low[j]
                self.scale[j] = 2 / width if width > 0 else 0.0
            self.x[j] = (self.x[j] - (self.low[j] + self.high[j]) / 2) * self.scale[j]

    def last_output(self, i: int) -> float:
        return self.outputs[0, i]  # type: ignore[no-any-return]

    def remember(self, io: IO) -> None:
        self.inputs.push(io.u_last)
        for i in range(len(io.y)):
            for lag in range(len(self.outputs) - 1, 0, -1):
                self.outputs[lag, i] = self.outputs[lag - 1, i]
            self.outputs[0, i] = io.y[i]


def _input_places(loop: Loop, order: int, lags: int | None) -> list[tuple[int, int, bool]]:
    """Each entry's input and age, and whether it is the first that a dead time lets through."""
    delays = loop.delays
    if loop.continuous:
        # Dead time that ends between samples brings in one more input.
        paths = [
            (source, age, order + int(samples > 0))
            for source, age, samples in zip(
                delays.source, delays.whole, delays.samples, strict=True
            )
        ]
    else:
        ages = {source: delays.whole[delays.source == source] for source in delays.source}
        paths = [(source, min(own), max(order, len(own))) for source, own in ages.items()]
    return [
        (source, age + older, older == 0)
        for source, age, count in paths
        for older in range(lags or count)
    ]
