"""Signals as named columns."""

from collections.abc import Mapping

import numpy as np

from nncontrol.blocks.state import Array

NUMBERED = ("r", "y", "u", "y_ref", "disturbance", "sensors", "u_demand", "y_measured", "y_model")


def columns(signals: Mapping[str, Array]) -> dict[str, Array]:
    """The loop's channels count from 1, as in y1. State is indexed as in a law, as in w[0]."""
    found = {}
    for name, values in signals.items():
        is_single = np.prod(values.shape[1:]) == 1
        for index in np.ndindex(values.shape[1:]):
            if is_single:
                label = name
            elif name.rpartition(".")[2] in NUMBERED and len(index) == 1:
                label = f"{name}{index[0] + 1}"
            else:
                label = name + "".join(f"[{i}]" for i in index)
            found[label] = values[:, *index]
    return found
