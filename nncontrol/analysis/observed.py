"""The verdict on any other loop: carry the run on with its inputs held, and watch.

With no change of reference and no noise, whatever motion lasts is the loop's own. A second copy
gets a small kick, to show whether small disturbances die out.
"""

from typing import NamedTuple

import numpy as np

from nncontrol.analysis.verdict import Stability
from nncontrol.blocks.state import Array
from nncontrol.engine.record import Record, Stop
from nncontrol.engine.simulation import Simulation

KICK = 1e-4
"""As a share of each state's size."""
NEGLIGIBLE = 1e-7
"""Motion below this share of the run's own is taken for rounding and integration error."""
SHORTEST, LONGEST, LONGEST_AS_PYTHON = 1_000, 300_000, 4_000
"""Samples of carrying on."""


class Motion(NamedTuple):
    """The size of some signals in each quarter of a stretch, as a share of their scale."""

    quarters: Array

    @staticmethod
    def of(signals: Array, scale: Array, about_zero: bool = False) -> "Motion":
        parts = np.array_split(signals / scale, 4)
        return Motion(
            np.array([np.abs(p).max() if about_zero else np.ptp(p, 0).max() for p in parts])
        )

    @property
    def dies(self) -> bool:
        _, second, third, last = self.quarters
        return bool(last < 0.5 * third and third < 0.5 * second)

    @property
    def is_steady(self) -> bool:
        return bool(np.ptp(self.quarters[1:]) < 0.1 * self.quarters[-1]) and not self._creeps

    @property
    def _creeps(self) -> bool:
        changes = np.diff(self.quarters[1:]) / self.quarters[-1]
        return bool((changes > 0.005).all() or (changes < -0.005).all())

    @property
    def grows(self) -> bool:
        return bool((np.diff(self.quarters) > 0.05 * self.quarters[:-1]).all())


def stopped(stop: Stop) -> Stability:
    sentence = f"{stop.message}, and the run stopped."
    if stop.diverged:
        return Stability("unstable", sentence)
    return Stability("inconclusive", f"{sentence.capitalize()} Check its equations there.")


def observe(simulation: Simulation, record: Record) -> Stability:
    is_compiled = all(part.is_compiled for part in simulation.parts)
    longest = LONGEST if is_compiled else LONGEST_AS_PYTHON
    steps = min(max(len(record.t), SHORTEST, 20 * simulation.experiment.longest_delay), longest)
    while True:
        found = _judge(simulation, record, steps, is_last=steps >= longest)
        if found:
            return found
        steps = min(4 * steps, longest)


def _judge(simulation: Simulation, record: Record, steps: int, is_last: bool) -> Stability | None:
    experiment, x = simulation.experiment, np.array(simulation.plant.x)
    sizes = np.where(
        record.state_peaks > 0, record.state_peaks, record.state_peaks.max(initial=0) or 1
    )
    kick = KICK * sizes * np.random.default_rng(0).uniform(0.5, 1, len(x))
    left, kicked = simulation.carried_on(steps), simulation.carried_on(steps, kick)
    held = f"Carried on for {steps * experiment.plant.dt:g} with its inputs held,"
    for twin in (left, kicked):
        twin.advance(steps)
        if twin.stop:
            verdict = stopped(twin.stop).verdict
            return Stability(verdict, f"When the run is carried on, {twin.stop.message}.")
    y, y_kicked = (_watched(twin.record()) for twin in (left, kicked))
    scale = np.maximum(np.ptp(_watched(record), 0), 1e-3 * np.abs(_watched(record)).max(0))
    scale = np.where(scale > 0, scale, np.abs(y_kicked[: steps // 4]).max(0) / KICK + 1e-300)
    own, gap = Motion.of(y_kicked, scale), Motion.of(y_kicked - y, scale, about_zero=True)
    rests = own.quarters[-1] < NEGLIGIBLE or own.dies or experiment.plant.varies_with_time
    recovers = gap.quarters[-1] < max(0.05 * gap.quarters.max(), 1e-12) or gap.dies
    if rests and recovers:
        return Stability("stable", f"{held} the loop settles, and a small kick dies out.")
    if own.grows and gap.grows and is_last:
        growth = own.quarters[-1] / own.quarters[0]
        return Stability("unstable", f"{held} the motion grows {growth:.3g} times over.")
    if not rests and (own.is_steady or (is_last and not own.grows and _lasts(own))):
        swing = _oscillation(y_kicked[steps // 2 :], scale, experiment.plant.dt, record)
        if swing and own.quarters[-1] > 10 * gap.quarters[0] * (
            Motion.of(y, scale).quarters[-1] < NEGLIGIBLE
        ):
            return Stability("oscillating", f"{held} {swing}.")
    if is_last and (gap.is_steady or gap.quarters[-1] == gap.quarters[-2]):
        return Stability("marginal", f"{held} a small kick neither grows nor dies out.")
    if is_last:
        return Stability("inconclusive", f"{held} the loop is still changing. Run it for longer.")
    return None


def _watched(record: Record) -> Array:
    return np.hstack([record.y, record.u])


def _lasts(motion: Motion) -> bool:
    return bool(motion.quarters[-1] > 0.8 * motion.quarters[1])


def _oscillation(signals: Array, scale: Array, dt: float, record: Record) -> str | None:
    """Words for the first signal that swings about its mean several times, if one does."""
    measured = record.y.shape[1]
    for column, signal in enumerate(signals.T):
        rising = np.flatnonzero(
            np.diff((signal > (signal.min() + signal.max()) / 2).astype(int)) > 0
        )
        if len(rising) >= 4 and np.ptp(signal) > NEGLIGIBLE * scale[column]:
            name = "the output" if column < measured else "the input"
            period = dt * np.diff(rising).mean()
            return f"{name} keeps swinging by ±{np.ptp(signal) / 2:.3g}, with period {period:.4g}"
    return None
