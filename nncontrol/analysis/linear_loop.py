"""The exact verdict on a linear loop, from the poles of its sampled form."""

import numpy as np

from nncontrol.analysis.verdict import Stability, Verdict
from nncontrol.blocks.linear import Complex, LinearModel, balancing
from nncontrol.blocks.state import Array
from nncontrol.design.robustness import Frequencies
from nncontrol.engine.probe import LinearLaw

ON_CIRCLE = 1e-10
"""A pole this near the unit circle is on it, as far as rounding can tell."""


def judge_linear(plant: LinearModel, law: LinearLaw) -> Stability:
    """Nothing is cancelled, so an unstable pole that a zero hides still counts."""
    a, b, c = plant.matrices()
    closed = np.block([[a + b @ law.d @ c, b @ law.c], [law.b @ c, law.a]])
    poles = np.linalg.eigvals(closed).astype(np.complex128)
    poles = poles[np.argsort(-np.abs(poles))]
    verdict, reason = _from_poles(poles, closed)
    gain_margin, phase_margin = _margins(plant, law) if b.shape[1] == 1 else (None, None)
    return Stability(verdict, reason, "exact", gain_margin, phase_margin, tuple(poles.tolist()))


def _from_poles(poles: Complex, closed: Array) -> tuple[Verdict, str]:
    near, boundary = poles[np.abs(np.abs(poles) - 1) < 1e-4], []
    for pole in near:
        # Rounding scatters a repeated pole, but leaves the mean of the group where it was.
        group = near[np.abs(near - pole) < 1e-4]
        on_circle = near[(np.abs(near - pole) < 1e-7) & (np.abs(np.abs(near) - 1) < ON_CIRCLE)]
        group = group if abs(abs(group.mean()) - 1) < ON_CIRCLE else on_circle
        if len(group) > 1 and _independent_modes(closed, group.mean()) < len(group):
            return "unstable", "The sampled loop has a repeated pole on the unit circle."
        boundary += list(group)
    largest = max(np.abs(poles), default=0.0)
    shown = f"{largest:.{min(12, 4 + max(0, int(-np.log10(abs(largest - 1) + 1e-13))))}g}"
    if largest > 1 + ON_CIRCLE:
        return "unstable", f"The sampled loop has a pole at |z| = {shown}, outside the unit circle."
    if boundary:
        return "marginal", "The sampled loop has a simple pole on the unit circle."
    return "stable", f"The sampled loop's largest pole is at |z| = {shown}, inside the unit circle."


def _independent_modes(closed: Array, pole: complex) -> int:
    shifted = closed - pole * np.eye(len(closed))
    scale = balancing(np.abs(shifted))
    sizes = np.linalg.svd(shifted * scale / scale[:, None], compute_uv=False)
    return int(np.count_nonzero(sizes <= 1e-11 * max(sizes[0], 1.0)))


def _margins(plant: LinearModel, law: LinearLaw) -> tuple[float | None, float | None]:
    """The margins of the loop broken at the plant's input."""

    def loop_gain(z: Complex) -> Complex:
        return -(law.response(z) @ plant.response(z))[:, 0, 0]

    if not (law.d.any() or law.c.any()):
        return None, None
    import control  # slow to import

    # Between the grid's points python-control interpolates, so dead time must turn little there.
    coarse = Frequencies([plant], per_decade=100)
    delay = plant.delays.samples.max() + 1
    slow = np.geomspace(coarse.slowest / 1e4, coarse.slowest, 200)
    omega = np.unique(
        np.round(np.log([*slow, *coarse.omega[1:], *np.linspace(0, np.pi, 20 * int(delay))[1:]]), 4)
    )
    omega = np.exp(omega[omega < np.log(np.pi) - 1e-4])
    gain = loop_gain(np.exp(1j * omega))
    crossings = np.flatnonzero((np.diff(np.sign(gain.imag)) != 0) & (gain.real[1:] < 0))
    below_one = np.abs(gain[crossings])[np.abs(gain[crossings]) < 1]
    # Past the last point that could hold the least margin, more crossings only cost time.
    count = np.flatnonzero(np.abs(gain) >= 0.9 * below_one.max(initial=0.0))[-1] + 20
    response = control.frd(gain[:count], omega[:count], smooth=True)
    with np.errstate(all="ignore"):
        factors, angles, *_ = control.stability_margins(response, returnall=True)
    # It does not look at the ends, where the loop's gain is real.
    ends = loop_gain(np.array([1 + 1e-12, -1 - 1e-12])).real
    factors = [*factors, *(-1 / end for end in ends if -1e6 < end < -1e-9)]
    return (
        min(map(float, factors), key=lambda factor: abs(np.log(factor)), default=None),
        min(map(float, angles), key=abs, default=None),
    )
