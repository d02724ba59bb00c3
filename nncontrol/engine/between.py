"""The output of a continuous plant between the samples of a finished run."""

from dataclasses import replace

import numpy as np

from nncontrol import limits
from nncontrol.blocks.state import Array
from nncontrol.engine.cast import Cast
from nncontrol.engine.experiment import Experiment
from nncontrol.engine.record import Record
from nncontrol.engine.simulation import Simulation


def between_samples(experiment: Experiment, record: Record, points: int) -> tuple[Array, Array]:
    """Times and true outputs, `points` to a sample.

    The plant is run again under the recorded inputs, which repeats its states exactly. A finer
    copy starts each sample from those states, so that an unstable plant cannot stray.
    """
    plant, count, outputs = experiment.plant, len(record.t), experiment.r.shape[1]
    if not plant.equations.continuous or count < 2 or points == 1:
        return record.t, record.y[:, :outputs]
    limits.check(count * points, limits.SAMPLES, "points")
    u = record.u if experiment.disturbance is None else record.u + experiment.disturbance[:count]
    fine_plant = replace(plant, dt=plant.dt / points, sample_time=plant.dt)
    fine_changes = [replace(change, k=change.k * points) for change in experiment.changes]
    coarse = Simulation(
        Experiment.driven(plant, u, experiment.changes), Cast.nobody(plant), quiet=True
    )
    fine = Simulation(
        Experiment.driven(fine_plant, np.repeat(u, points, axis=0), fine_changes),
        Cast.nobody(fine_plant),
        quiet=True,
    )
    for _ in range(count - 1):
        fine.advance(points)
        coarse.advance(1)
        fine.plant.x[:] = coarse.plant.x
    fine.advance(1)
    found = fine.record()
    y = found.y[:, :outputs]
    y[::points] = record.y[: len(y[::points]), :outputs]
    return found.t, y
