"""A plant given as a Python function `f(t, x, u, p)`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nncontrol.blocks.state import Array, Component, fixed
from nncontrol.engine.dynamics import Dynamics
from nncontrol.engine.plant_model import Params, PlantModel
from nncontrol.errors import InputError

Function = Callable[[float, Array, Array, Any], Any]


class Parameters(Component):
    """The `p` of a plant's function: `p.K` or `p["K"]`."""

    def __init__(self, params: Params) -> None:
        vars(self).update({name: fixed(value) for name, value in params.items()})

    def __getitem__(self, name: str) -> float:
        return float(getattr(self, name))


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionModel(PlantModel):
    """`equations` names the states and inputs, and gives the outputs unless `output` does."""

    function: Function
    output: Function | None = None

    @cached_property
    def is_linear(self) -> bool:
        return False

    @cached_property
    def varies_with_time(self) -> bool:
        """As far as a few trials can tell."""
        x, u, p = self.x_start + 0.37, self.u_start + 0.61, Parameters(self.params)
        with np.errstate(all="ignore"):
            found = [self.function(t * self.dt, x.copy(), u, p) for t in (0.0, 1.0, 37.0, 1e5)]
        return bool((np.ptp(found, axis=0) > 0).any())

    @cached_property
    def _kind(self) -> type[Dynamics]:
        typed = type(super().dynamics(self.params))
        methods = {"rates": self._method(self.function, len(self.x_start), _rates)}
        if self.output:
            methods["outputs"] = self._method(self.output, len(self.measured), _outputs)
        return type("Function", (typed,), methods)

    def _method(self, function: Function, count: int, wrap: Callable[[Function], Any]) -> Any:
        with np.errstate(all="ignore"):
            first = function(0.0, self.x_start.copy(), self.u_start.copy(), Parameters(self.params))
        if first is None or np.size(first) != count or np.ndim(first) > 1:
            raise InputError(
                f"{function.__name__} returns {first!r}, where {count} number(s) are needed. "
                "`initial` says how many states there are, as in initial = [0, 0]."
            )
        return wrap(function if np.ndim(first) else lambda t, x, u, p: (function(t, x, u, p),))

    def dynamics(self, params: Params) -> Dynamics:
        f = self._kind(self.equations, super().dynamics(params).constants.tolist(), 0)
        vars(f)["p"] = Parameters(params)
        return f

    def at(self, x: Array, v: Array, params: Params) -> Array:
        f = self.dynamics(params)
        f.v[:] = v
        with np.errstate(all="ignore"):
            for method in (f.rates, f.outputs):
                f.x[:] = x
                method()
        return np.concatenate([f.dx, f.y])

    def jacobian(self, x: Array, v: Array, params: Params) -> Array:
        point, columns = np.concatenate([x, v]), []
        for nudge in np.diag(1e-6 * np.where(point == 0, 1.0, np.abs(point))):
            above, below = (
                self.at(*np.split(point + d, [len(x)]), params) for d in (nudge, -nudge)
            )
            columns.append((above - below) / (2 * nudge.max()))
        return np.column_stack(columns)


def _rates(function: Function) -> Any:
    def rates(self: Any) -> None:
        values = function(self.t, self.x, self.v, self.p)
        for i in range(len(self.dx)):
            self.dx[i] = values[i]

    return rates


def _outputs(function: Function) -> Any:
    def outputs(self: Any) -> None:
        values = function(self.t, self.x, self.v, self.p)
        for i in range(len(self.y)):
            self.y[i] = values[i]

    return outputs
