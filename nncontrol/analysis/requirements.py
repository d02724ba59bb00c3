"""Checks runs against upper limits on their metrics, and a verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from nncontrol.analysis.metrics import Metrics
from nncontrol.analysis.transients import StepMetrics
from nncontrol.analysis.verdict import WORST_FIRST, Stability
from nncontrol.errors import InputError, brief, suggestion

WHOLE_RUN = [field.name for field in fields(Metrics) if field.name not in ("steps", "events")]
EACH_STEP = [f.name for f in fields(StepMetrics) if f.name not in ("at", "output", "final_value")]


@dataclass(frozen=True)
class Check:
    name: str
    limit: float | str
    measured: float | str | None
    passed: bool


def validate(require: Mapping[str, Any]) -> None:
    known = [*WHOLE_RUN, *EACH_STEP, "recovery_time", "verdict"]
    for name, limit in require.items():
        if name not in known:
            raise InputError(f"there is no such metric. {suggestion(name, known)}", name)
        if name == "verdict" and limit not in WORST_FIRST:
            raise InputError(
                f"{limit!r} is no verdict. {suggestion(str(limit), WORST_FIRST)}", name
            )
        is_number = (
            type(limit) is not bool and isinstance(limit, int | float) and np.isfinite(limit)
        )
        if name != "verdict" and not is_number:
            raise InputError(f"{brief(limit)} is not a number. Give an upper limit.", name)


def worst(metrics: Metrics, name: str) -> float | None:
    """A metric at its worst step and output. None if it does not exist at any of them."""
    if name in WHOLE_RUN:
        return metrics[name]  # type: ignore[no-any-return]
    values = [part[name] for part in (metrics.steps if name in EACH_STEP else metrics.events)]
    return None if None in values else max(values, default=None)


def check(
    require: Mapping[str, Any], metrics: Metrics, stability: Callable[[], Stability]
) -> list[Check]:
    checks = []
    for name, limit in require.items():
        if name == "verdict":
            checks.append(Check(name, limit, stability().verdict, stability().verdict == limit))
        else:
            value = worst(metrics, name)
            checks.append(Check(name, limit, value, value is not None and value <= limit))
    return checks
