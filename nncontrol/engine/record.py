"""What a run leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass

from nncontrol.blocks.state import Array


@dataclass(frozen=True)
class Stop:
    """Why a run ended early."""

    t: float
    signal: str
    value: float
    diverged: bool
    """False where the plant's equations could not be integrated, though nothing had grown."""
    message: str


@dataclass(frozen=True, eq=False)
class Record:
    """Samples are in rows. `y` holds the true outputs and then the further sensors."""

    t: Array
    y: Array
    u: Array
    signals: Mapping[str, Array]
    """Logged state by name, at every sample."""
    weights: Mapping[str, Array]
    """Learned state by name, at the times `weights_t`."""
    weights_t: Array
    final_weights: Mapping[str, Array]
    state_peaks: Array
    """The largest size of each of the plant's states, at those times."""
    stop: Stop | None
