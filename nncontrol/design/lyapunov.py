"""The linear part of a Lyapunov-based adaptive law, chosen from the nominal plant."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from nncontrol.blocks.linear import LinearModel
from nncontrol.blocks.loop import Loop
from nncontrol.blocks.state import Array
from nncontrol.design.robustness import Frequencies, once_a_scenario, strain
from nncontrol.errors import InputError

HIGHEST_DEGREE = 3
PEAK_SENSITIVITY, WORST_SENSITIVITY = 1.8, 4.0
FILTER_RATIO = 10
"""Estimated derivatives are filtered this many times as fast as the error decays."""


@dataclass(frozen=True, eq=False)
class ErrorDynamics:
    """For a plant y⁽ⁿ⁾ = f + g·u, the error E = (e, e', ...) is made to follow E' = Λ·E."""

    g: float
    bandwidth: float
    """Λ has all its poles at -bandwidth."""
    k: Array
    """The feedback on E: Λ's last row, negated."""
    p: Array
    """The last column of P, where ΛᵀP + PΛ = -Q, scaled so that a rate of 1 is well damped."""
    sensors: list[int]
    """For each of y, y', ..., the further sensor that measures it, or -1."""
    filter_time: float
    outruns_plant: bool
    """Whether the feedback has no dead time and is faster than the plant's own motion. If not,
    cancelling f at the measured state would take away the damping that keeps the loop stable."""


def design_error_dynamics(loop: Loop, bandwidth: float | None = None) -> ErrorDynamics:
    """By default, the fastest error decay that is robust with the weights adapting at rate 1."""
    g, sensors = _normal_form(loop.nominal)
    n = len(sensors)
    k, p = _at_unit_bandwidth(n)
    bandwidth = bandwidth or _fastest_robust(loop)
    powers = bandwidth ** (n - np.arange(n))
    filter_time = 1 / (FILTER_RATIO * bandwidth)
    poles = np.concatenate([model.poles for model in loop.linearisations()])
    outruns = bool(bandwidth * loop.dt > np.abs(poles - 1).max() and loop.delays.samples.max() <= 1)
    k, p = k * powers, p * powers * bandwidth
    return ErrorDynamics(g, bandwidth, k, p, sensors, filter_time, outruns)


def _normal_form(model: LinearModel) -> tuple[float, list[int]]:
    """g, and the sensors of y's derivatives below the relative degree."""
    a, b = model.a, model.b.sum(axis=1)
    if not model.continuous:  # a difference over dt plays the part of the derivative
        a, b = (a - np.eye(len(a))) / model.dt, b / model.dt
    row, size, sensors = model.c[0], np.abs(model.c[0]), [-1]
    while not model.d[0].any() and len(sensors) <= HIGHEST_DEGREE:
        if abs(row @ b) > 1e-9 * size @ np.abs(b):
            return float(row @ b), sensors
        row, size = row @ a, size @ np.abs(a)
        same = [np.allclose(other, row, rtol=1e-9, atol=0) for other in model.c[1:]]
        sensors.append(same.index(True) if any(same) else -1)
    raise InputError(
        f"this law needs the input to act on the output's first, second or third derivative "
        f"(a relative degree of 1 to {HIGHEST_DEGREE}). Use a PID-family controller here."
    )


def _at_unit_bandwidth(n: int) -> tuple[Array, Array]:
    """k for (s + 1)ⁿ, and p for Q = I."""
    k = np.array([math.comb(n, i) for i in range(n)], dtype=np.float64)
    closed = np.vstack([np.eye(n)[1:], -k])
    return k, linalg.solve_continuous_lyapunov(closed.T, -np.eye(n))[:, -1]


@once_a_scenario
def _fastest_robust(loop: Loop) -> float:
    g, sensors = _normal_form(loop.nominal)
    models, n = loop.linearisations(), len(sensors)
    k, p = _at_unit_bandwidth(n)
    path = Frequencies(models)
    rates = np.geomspace(1.0, path.slowest, 160)[:, None] / loop.dt
    slope = (1 - 1 / path.z) / loop.dt
    estimate = slope / (1 + slope / (FILTER_RATIO * rates))
    # Near one state, the network is an integrator of E·p.
    gains = [rates ** (n - i) * (k[i] + p[i] * rates / slope) / g for i in range(n)]
    estimated = sum(gains[i] * estimate**i for i in range(n) if sensors[i] < 0) + 0 * estimate
    gains_on_r = rates[:, 0] ** n / g
    peak, effort = np.zeros((2, len(rates)))
    for number, model in enumerate(models):
        plant = model.response(path.z)[:, :, 0].T
        signal, loop_gain = plant[0], gains[0] * plant[0]
        for i in range(1, n):
            signal = signal * estimate if sensors[i] < 0 else plant[1 + sensors[i]]
            loop_gain = loop_gain + gains[i] * signal
        peak = np.maximum(peak, 1 / path.distance(loop_gain).min(axis=1))
        # Feedback too weak to move the integrator's pole off the path would pass with either sign.
        peak[~path.is_stable(1 + loop_gain, number) | (np.abs(loop_gain[:, 0]) < 2)] = np.inf
        effort = np.maximum(effort, strain(loop, 0, path, estimated, loop_gain, gains_on_r))
    # Where a limit cannot be met, as with some unstable plants, come as near to it as possible.
    good = peak <= min(max(PEAK_SENSITIVITY, 1.02 * peak.min()), WORST_SENSITIVITY)
    good &= effort <= max(1.0, effort[good].min(initial=np.inf))
    if not good.any():
        raise InputError(
            "no feedback of this law's form is robust on the nominal plant. That is usual with an "
            "inverse response or long dead time; use a PID-family controller, or give `bandwidth`."
        )
    return float(rates[good, 0].max())
