"""A PID designed from the nominal plant, whatever its order, dead time or units.

It minimises the errors after a set-point step and a load step, each measured by the peak of its
spectrum, within limits on the sensitivity peaks. That is Kristiansson and Lennartson's criterion
("Robust tuning of PI and PID controllers", 2006), applied to the sampled loop.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from nncontrol.blocks.linear import Complex, LinearModel
from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import Array
from nncontrol.design.robustness import Frequencies, strain
from nncontrol.errors import InputError

PEAK_SENSITIVITY, PEAK_COMPLEMENTARY = 1.6, 1.3
PEAK_WITH_INTERACTION = 2.0
FILTER_RATIO = 8
"""The derivative's filter is this many times as fast as the derivative time."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """An entry for each loop, from output i to input i."""

    kp: Array
    ki: Array
    kd: Array
    filter_time: Array
    response_time: Array
    """About the IAE of a unit step, which is how long the loop takes to follow it."""


_designs: WeakKeyDictionary[LinearModel, Tuning] = WeakKeyDictionary()


def design_pid(loop: Loop) -> Tuning:
    """Gains that are robust at every level that the reference visits."""
    if loop.nominal not in _designs:
        _designs[loop.nominal] = _design(loop)
    return _designs[loop.nominal]


def _design(loop: Loop) -> Tuning:
    models = loop.linearisations()
    path = Frequencies(models)
    plants = [model.response(path.z)[:, : loop.outputs] for model in models]
    for usable in (plants, plants[:1]):  # no gains serve all levels if the plant's sign changes
        rows = [_search(loop, i, path, [g[:, i, i] for g in usable]) for i in range(loop.outputs)]
        if np.isfinite(rows).all():
            tuning = Tuning(*np.transpose(rows))
            if loop.outputs == 1 or (tuning := _detuned(tuning, loop.dt, path, plants[0])):
                return tuning
    pairing = " from each output to the input of the same number" if loop.outputs > 1 else ""
    raise InputError(
        f"no PID{pairing} was found that stabilises the nominal plant. "
        "Give the gains yourself, or shorten dt."
    )


def _responses(
    kp: Array, ki: Array, kd: Array, lag: Array, dt: float, z: Complex
) -> tuple[Complex, Complex]:
    """The whole law, and its derivative part, as `[candidate, frequency]`."""
    slope = (1 - 1 / z) / dt
    derivative = kd[:, None] * slope / (1 + lag[:, None] * slope)
    return kp[:, None] + ki[:, None] / slope + derivative, derivative


def _search(loop: Loop, channel: int, path: Frequencies, plants: Sequence[Complex]) -> Array:
    """A coarse grid over crossover frequency ω, 1/(ω·Ti) and ω·Td, then finer ones round its best."""
    crossovers = np.arange(np.log(path.slowest * 3), np.log(2.0), 0.7)
    grid = np.array(
        list(itertools.product(crossovers, [-3, -1.7, -0.7, 0.5, 1.8], [-3, -1.6, -0.5, 0.7, 2]))
    )
    trials = [(sign, *_score(loop, channel, path, plants, grid, sign)) for sign in (1, -1)]
    sign, cost, rows = min(trials, key=lambda trial: trial[1].min())
    around = np.array(list(itertools.product([0, -1, 1], repeat=3)))
    width = 0.5
    for _ in range(30):
        best = np.argmin(cost)
        width *= 0.5 if best == 0 else 1.0
        if width < 0.01:
            break
        grid = np.clip(grid[best] + width * around, [-np.inf, -5, -5], [1.0, 3, 3])
        cost, rows = _score(loop, channel, path, plants, grid, sign)
    return rows[np.argmin(cost)] if np.isfinite(cost.min()) else np.full(5, np.nan)


def _score(
    loop: Loop, channel: int, path: Frequencies, plants: Sequence[Complex], grid: Array, sign: int
) -> tuple[Array, Array]:
    """Each candidate's cost, and its row of a `Tuning`."""
    dt, z = loop.dt, path.z
    omega, integral, lead = np.exp(grid.T)
    with np.errstate(all="ignore"):
        gain = np.interp(omega, path.omega, np.abs(plants[0]))
        kp = sign / (gain * np.hypot(1, lead - integral))
        ki, kd = kp * integral * omega / dt, kp * lead / omega * dt
        filter_time = np.minimum(lead, 1.0) / omega * dt / FILTER_RATIO
        law, derivative = _responses(kp, ki, kd, filter_time, dt, z)
        excess = np.ones(len(grid))
        for number, plant in reversed(list(enumerate(plants))):
            loop_gain = law * plant
            sensitivity = 1 / path.distance(loop_gain)
            peaks = [
                sensitivity.max(axis=1) / PEAK_SENSITIVITY,
                (np.abs(loop_gain) * sensitivity).max(axis=1) / PEAK_COMPLEMENTARY,
                strain(loop, channel, path, law, loop_gain, kp) ** 0.3,
            ]
            stable = path.is_stable(1 + loop_gain, number)
            excess = np.where(stable, np.maximum.reduce([excess, *peaks]), np.inf)
        step = sensitivity * dt / np.abs(1 - 1 / z)
        after_step = (np.abs(1 + derivative * plants[0]) * step).max(axis=1)
        after_load = (np.abs(plants[0]) * step).max(axis=1)
        # The limits are a steep penalty, because some unstable plants cannot meet them.
        cost = np.nan_to_num(
            np.log(after_step * after_load) + 30 * np.log(excess), nan=np.inf, posinf=np.inf
        )
    return cost, np.column_stack([kp, ki, kd, filter_time, after_step])


def _detuned(tuning: Tuning, dt: float, path: Frequencies, plant: Complex) -> Tuning | None:
    """The single-loop designs, slowed together until they are robust as one system."""
    best, lowest = None, np.inf
    for factor in 1.15 ** np.arange(40):
        slower = Tuning(
            tuning.kp / factor,
            tuning.ki / factor**1.5,
            tuning.kd / factor,
            tuning.filter_time,
            tuning.response_time * factor,
        )
        law, _ = _responses(slower.kp, slower.ki, slower.kd, slower.filter_time, dt, path.z)
        difference = np.eye(len(law)) + plant * law.T[:, None, :]
        # Eigenvalues, unlike singular values, do not depend on the outputs' units.
        peak = 1 / np.abs(np.linalg.eigvals(difference)).min()
        if path.is_stable(np.linalg.det(difference), 0) and peak < lowest:
            best, lowest = slower, peak
            if peak <= PEAK_WITH_INTERACTION:
                break
    return best
