"""Gives numba a copy of each function in `Sources`, so that laws need no decorators."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

from nncontrol.engine.compiler.fast_math import REPLACEMENTS
from nncontrol.engine.compiler.pipeline import Pipeline
from nncontrol.engine.compiler.sources import Path, Sources, is_own_function
from nncontrol.engine.compiler.state_type import INT, NeedsFloat, StateType, settle

# Division by zero gives infinity, as in NumPy, and the loop reports it. There is no fastmath:
# it lets the same sum round differently from one compilation to the next.
OPTIONS = {
    "error_model": "numpy",
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": Pipeline,
}


@contextmanager
def numba_settings(**settings: Any) -> Iterator[None]:
    """Change numba's global settings for a moment, and leave other users of it alone."""
    before = {name: getattr(numba.config, name) for name in settings}
    vars(numba.config).update(settings)
    try:
        yield
    finally:
        vars(numba.config).update(before)


def step_caller(sources: Sources, digest: str, checked: bool) -> Any:
    """A compiled call of `step` on two raw pointers. It gives 1, or 0 if `step` raised."""

    @intrinsic  # type: ignore[untyped-decorator]
    def call_step(typing: Any, state: Any, io: Any) -> Any:
        step = _compile_step(sources, digest, checked)

        def emit(context: Any, builder: Any, signature: Any, pointers: Any) -> Any:
            for pointer in builder.function.args[-2:]:
                pointer.add_attribute("noalias")
            context.add_linking_libs([step.library])
            status, _ = context.call_internal_no_propagate(
                builder, step.fndesc, step.signature, pointers
            )
            settle(builder, sources.state, pointers[0])
            return builder.zext(status.is_ok, INT)

        return types.int64(state, io), emit

    return call_step


def _compile_step(sources: Sources, digest: str, checked: bool) -> Any:
    floats: frozenset[str] = frozenset()
    while True:
        functions = _copies(sources, digest, checked)
        arguments = (
            StateType(f"s{digest}", sources.state, functions, floats),
            StateType(f"io{digest}", sources.io, {}, floats),
        )
        step = functions[sources.state.methods["step"]]
        try:
            step.compile(arguments)
        except NeedsFloat as error:
            floats |= {str(error)}
        else:
            return step.overloads[arguments]


def _copies(sources: Sources, digest: str, checked: bool) -> dict[FunctionType, Any]:
    copies = {}
    for number, function in enumerate(sources.reads):
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        namespace = {"__name__": __name__}
        copy = FunctionType(function.__code__, namespace, None, function.__defaults__, cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        # Machine symbols come from this name. Two kernels in one process must never share one.
        copy.__qualname__ = f"{function.__name__}_{number}_{digest}"
        copies[function] = numba.njit(copy, boundscheck=checked, **OPTIONS)
    for function, reads in sources.reads.items():
        copy = copies[function].py_func
        for path, value in reads.items():
            if is_own_function(value):
                value = copies[value]
            elif callable(value):
                value = REPLACEMENTS.get(value, value)
            _store(copy.__globals__, path, value)
        for name, cell in zip(copy.__code__.co_freevars, copy.__closure__ or (), strict=True):
            cell.cell_contents = copy.__globals__.get(name)
    return copies


def _store(namespace: dict[str, Any], path: Path, value: Any) -> None:
    """Put a value at its path, inside stand-in modules that hold nothing else."""
    for name in path[:-1]:
        namespace = vars(namespace.setdefault(name, ModuleType(name)))
    namespace[path[-1]] = value
