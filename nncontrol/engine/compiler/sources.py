"""Everything that a block's `step` depends on, and a digest of it.

Numba's cache looks only at the file that defines a function, and freezes the globals that it
reads. Here the code is followed through every helper and constant, so any edit gives a new digest.
What cannot be digested cannot be compiled, and runs as Python.
"""

import builtins
import dis
import functools
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from nncontrol.blocks.layout import Layout

Path = tuple[str, ...]
"""A global name and the attributes taken from it, such as ("np", "linalg", "norm")."""

LIBRARIES = {"builtins", "cmath", "math", "numpy", "operator", "_operator", "scipy"}


class Uncompilable(Exception):
    """The compiler cannot take this code. The message says why, in a few words."""


class Sources:
    """The functions that `step` can reach, and the outside values that each of them reads."""

    def __init__(self, state: Layout, io: Layout) -> None:
        self.state, self.io = state, io
        self.reads: dict[FunctionType, dict[Path, Any]] = {}
        layouts = [state, *(field.layout for _, field, _ in state.walk() if field.layout)]
        self._methods = [item for layout in layouts for item in layout.methods.items()]
        self._follow(state.methods["step"])
        self._numbers = {function: number for number, function in enumerate(self.reads)}

    def _follow(self, function: FunctionType) -> None:
        if function in self.reads:
            return
        paths, attributes = _names(function.__code__)
        self.reads[function] = reads = dict(_resolve(function, path) for path in paths)
        for value in reads.values():
            if is_own_function(value):
                self._follow(value)
        for name, method in self._methods:
            if name in attributes:
                self._follow(method)

    def digest(self, salt: str) -> str:
        described = [
            (
                _describe_code(function.__code__),
                self._describe((function.__defaults__, *(function.__kwdefaults__ or {}).items())),
                [(path, self._describe(value, ".".join(path))) for path, value in reads.items()],
            )
            for function, reads in self.reads.items()
        ]
        whole = salt, described, self._describe(self.state), self._describe(self.io)
        return hashlib.sha256(repr(whole).encode()).hexdigest()[:32]

    def _describe(self, value: Any, name: str = "a default argument") -> Any:
        if value is None or isinstance(value, bool | int | float | complex | str | np.number):
            return type(value).__name__, repr(value)
        if isinstance(value, Layout):
            methods = [(key, self._numbers.get(method)) for key, method in value.methods.items()]
            return methods, [
                (
                    key,
                    f.kind,
                    f.shape,
                    f.spares,
                    f.text,
                    "fixed" in f.marks,
                    self._describe(f.layout),
                )
                for key, f in value.fields.items()
            ]
        if isinstance(value, tuple):
            return getattr(value, "_fields", ()), [self._describe(item, name) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, FunctionType) and value in self._numbers:
            return self._numbers[value]
        if _from_library(value) or (inspect.isclass(value) and issubclass(value, Exception)):
            return getattr(value, "__module__", None), value.__name__
        raise Uncompilable(f"it uses {name}, which is {_kind_of(value)}")


def is_own_function(value: Any) -> bool:
    return inspect.isfunction(value) and not _from_library(value)


def _from_library(value: Any) -> bool:
    """Random generators are left out: numba's have a state of their own, which no seed reaches."""
    module = getattr(value, "__module__", None) or ""
    is_library = module.split(".")[0] in LIBRARIES and "random" not in module
    is_intrinsic = type(value).__name__ == "_Intrinsic" and module.startswith("nncontrol.engine")
    return isinstance(value, np.ufunc) or (callable(value) and is_library) or is_intrinsic


def _kind_of(value: Any) -> str:
    return "outside NumPy's numeric functions" if callable(value) else f"a {type(value).__name__}"


def _resolve(function: FunctionType, path: Path) -> tuple[Path, Any]:
    """The value that a path names, following it through modules and classes only."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    name, length = path[0], 1
    try:
        if name in cells:
            value = cells[name].cell_contents
        else:
            value = function.__globals__.get(name, getattr(builtins, name, Uncompilable))
        while length < len(path) and isinstance(value, ModuleType | type):
            value, length = getattr(value, path[length]), length + 1
    except (AttributeError, ValueError):
        value = Uncompilable
    if value is Uncompilable:
        raise Uncompilable(f"{'.'.join(path)} is not defined")
    return path[:length], getattr(value, "py_func", value)  # py_func: already given to numba


@functools.lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[list[Path], frozenset[str]]:
    """The outside paths that some code reads, and all the attribute names that it uses."""
    paths: list[Path] = []
    attributes: set[str] = set()
    for part in _with_inner(code):
        attributes.update(part.co_names)
        in_path = False
        for instruction in dis.get_instructions(part):
            operation, name = instruction.opname, instruction.argval
            if operation == "LOAD_GLOBAL" or (
                operation == "LOAD_DEREF" and name in code.co_freevars
            ):
                paths.append((name,))
                in_path = True
            elif in_path and operation in ("LOAD_ATTR", "LOAD_METHOD"):
                paths[-1] += (name,)
            elif operation != "EXTENDED_ARG":
                in_path = False
    return list(dict.fromkeys(paths)), frozenset(attributes)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _describe_code(code: CodeType) -> Any:
    """What the code does, without its line numbers: moving it or commenting it changes nothing."""
    return [
        (
            part.co_code,
            part.co_exceptiontable,
            part.co_names,
            part.co_varnames,
            part.co_freevars,
            (part.co_argcount, part.co_kwonlyargcount, part.co_flags),
            [None if isinstance(item, CodeType) else repr(item) for item in part.co_consts],
        )
        for part in _with_inner(code)
    ]
