"""The response to each step in the reference, and to each event."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from nncontrol.blocks.state import Array
from nncontrol.engine.experiment import Experiment
from nncontrol.engine.record import Record

SETTLING_BAND = 0.02
SETTLED_SHARE = 0.15
"""A response has settled if it spends at least this last share of its time within the band."""
RECOVERY_BAND = 0.1
MOST_LOAD_CHANGES = 100
"""A disturbance that changes level more often than this is a signal, not a list of events."""
MOST_STEPS = 10_000
"""Likewise a reference that changes level more often than this."""
ROUNDING = 1e-12
"""A difference below this share of a signal's size is no difference."""


class Figures:
    """Lets figures be read as `metrics["iae"]` as well as `metrics.iae`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True)
class StepMetrics(Figures):
    """Times count from the step. Percentages are of the output's own change."""

    at: float
    output: int
    """Counted from 1, as in y1."""
    rise_time: float | None = None
    settling_time: float | None = None
    overshoot: float | None = None
    undershoot: float | None = None
    steady_state_error: float | None = None
    final_value: float | None = None


@dataclass(frozen=True)
class EventMetrics(Figures):
    at: float
    output: int
    max_error: float
    iae: float
    recovery_time: float | None
    """Until the error stays within a tenth of its peak."""


def transients(
    experiment: Experiment, record: Record, error: Array
) -> tuple[list[StepMetrics], list[EventMetrics]]:
    """Each lasts until the next step or event, on any channel."""
    count, t, dt = len(record.t), record.t, experiment.plant.dt
    target = experiment.r if experiment.y_ref is None else experiment.y_ref
    steps = sorted(
        (k, i)
        for i, signal in enumerate(experiment.references)
        if signal.piecewise_constant
        for k in _level_changes(signal.values[:count], record.y[0, i])
    )
    events = _event_samples(experiment, count)
    starts = sorted({*events, *(k for k, _ in steps), count})
    end = dict(itertools.pairwise(starts))
    last = experiment.steps - 1  # what happens on this sample has no response
    return (
        [
            _step(t[k : end[k]], record.y[k : end[k], i], target[end[k] - 1, i], i)
            for k, i in steps
            if k < last
        ],
        [
            _event(t[k : end[k]], error[k : end[k], i], np.abs(record.y[k]).max(), dt, i)
            for k in events
            if k < last
            for i in range(error.shape[1])
        ],
    )


def _level_changes(r: Array, y_start: float) -> list[int]:
    changes = np.diff(r, prepend=y_start)
    found = np.flatnonzero(np.abs(changes) > ROUNDING * np.abs(r))
    return found.tolist() if len(found) <= MOST_STEPS else []


def _event_samples(experiment: Experiment, count: int) -> list[int]:
    events = {change.k for change in experiment.changes if change.k < count}
    if experiment.disturbance is not None:
        moves = np.flatnonzero(np.diff(experiment.disturbance[:count], axis=0).any(axis=1)) + 1
        if len(moves) <= min(MOST_LOAD_CHANGES, max(1, count / 10)):
            events.update(moves.tolist())
    return sorted(events)


def _step(t: Array, y: Array, level: float, channel: int) -> StepMetrics:
    at, change, miss = float(t[0]), y[-1] - y[0], float(abs(level - y[-1]))
    if len(t) < 3:
        return StepMetrics(at, channel + 1)
    tail = y[int((1 - SETTLED_SHARE) * (len(y) - 1)) :]
    if abs(change) <= 1e-9 * abs(level - y[0]):  # it ends where it began, so shares mean nothing
        if np.ptp(tail) > 1e-9 * abs(level - y[0]):
            return StepMetrics(at, channel + 1)
        return StepMetrics(at, channel + 1, steady_state_error=miss, final_value=float(y[-1]))
    if np.abs(tail - y[-1]).max() > SETTLING_BAND * abs(change):
        return StepMetrics(at, channel + 1)
    progress = (y - y[0]) / change
    return StepMetrics(
        at,
        channel + 1,
        rise_time=_first_reaching(t, progress, 0.9) - _first_reaching(t, progress, 0.1),
        settling_time=_last_outside(t, progress - 1, SETTLING_BAND) - at,
        overshoot=float(100 * (progress.max() - 1)),
        undershoot=float(100 * abs(progress.min())),
        steady_state_error=miss,
        final_value=float(y[-1]),
    )


def _event(t: Array, error: Array, y_size: float, dt: float, channel: int) -> EventMetrics:
    peak = float(np.abs(error).max())
    tail = np.abs(error[int((1 - SETTLED_SHARE) * (len(t) - 1)) :])
    recovery = None
    if peak <= ROUNDING * y_size:
        recovery = 0.0
    elif tail.max() <= RECOVERY_BAND * peak:
        recovery = _last_outside(t, error, RECOVERY_BAND * peak) - float(t[0])
    return EventMetrics(float(t[0]), channel + 1, peak, float(dt * np.abs(error).sum()), recovery)


def _crossing(t: Array, values: Array, before: int, level: float) -> float:
    share = (level - values[before]) / (values[before + 1] - values[before])
    return float(t[before] + share * (t[before + 1] - t[before]))


def _first_reaching(t: Array, progress: Array, level: float) -> float:
    return _crossing(t, progress, int(np.argmax(progress >= level)) - 1, level)


def _last_outside(t: Array, deviation: Array, band: float) -> float:
    last = int(np.flatnonzero(np.abs(deviation) > band)[-1])
    return _crossing(t, deviation, last, float(np.copysign(band, deviation[last])))
