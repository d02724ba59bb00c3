"""What is said about a run's stability."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

from nncontrol.analysis.transients import Figures

Verdict = Literal["unstable", "drifting", "oscillating", "marginal", "inconclusive", "stable"]
WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Stability(Figures):
    verdict: Verdict
    reason: str
    basis: Literal["exact", "local", "observed"] = "observed"
    """From the poles of a linear loop; of one that is linear within its limits; or simulated."""
    gain_margin: float | None = None
    """The factor on the loop's gain, up or down, that is nearest to making it unstable."""
    phase_margin: float | None = None
    """In degrees."""
    poles: tuple[complex, ...] = field(default=(), repr=False)
    """The sampled loop's, in z, largest first."""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "poles"}
