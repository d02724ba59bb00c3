"""Marks that a block puts on its state: learned, logged, fixed, and two kinds of storage."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]

State: TypeAlias = Any
"""The `s` of a `step`: the block's settings and state by name, known only at run time."""


class Component:
    """A part with state and no settings, such as a network layer.

    Its attributes are its state. It is an ordinary object on its own; returned from a block's
    `start`, it is compiled with that block, methods and all.
    """


class MarkedArray(np.ndarray[Any, Any]):
    # Arrays computed from a marked one fall back on this class attribute, so marks do not spread.
    marks: frozenset[str] = frozenset()


class MarkedFloat(float):
    marks: frozenset[str] = frozenset()


def marks_of(value: object) -> frozenset[str]:
    return value.marks if isinstance(value, MarkedArray | MarkedFloat) else frozenset()


def _mark(value: ArrayLike, mark: str) -> Any:
    marks = marks_of(value) | {mark}
    array = np.array(value, dtype=np.int64 if "indices" in marks else np.float64)
    marked = array.view(MarkedArray) if array.ndim else MarkedFloat(array)
    marked.marks = marks
    return marked


def learned(value: ArrayLike) -> Any:
    """Mark weights. Their history is kept and plotted, and linearisation freezes them."""
    return _mark(value, "learned")


def logged(value: ArrayLike) -> Any:
    """Mark state that is recorded at every sample."""
    return _mark(value, "logged")


def fixed(value: ArrayLike) -> Any:
    """Mark a constant worked out in `start`. Writing to it is an error."""
    return _mark(value, "fixed")


def indices(value: ArrayLike) -> Any:
    """Mark an array of whole numbers. Every other array in the state holds floats."""
    return _mark(value, "indices")


def buffer(value: ArrayLike) -> Any:
    """Mark an array whose length can differ between runs without compiling again."""
    return _mark(value, "buffer")
