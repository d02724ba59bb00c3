"""The `s` that Python sees: names for the places in a flat vector."""

from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from nncontrol import limits
from nncontrol.blocks.layout import Field, Layout
from nncontrol.blocks.marks import Array
from nncontrol.errors import suggestion


class StateView:
    """A block's settings, state and methods as attributes. Numbers live in `_memory`."""

    _layout: Layout
    _memory: Array
    _base: int

    def __init__(self, layout: Layout, memory: Array, base: int = 0) -> None:
        names = vars(self)
        names.update(_layout=layout, _memory=memory, _base=base)
        names.update({name: MethodType(method, self) for name, method in layout.methods.items()})
        for name, field in layout.fields.items():
            names.pop(name, None)
            if field.layout:
                names[name] = StateView(field.layout, memory, base + field.offset)
            elif field.kind in ("text", "object"):
                names[name] = layout.values[name]
            elif field.kind in ("array", "indices") and not field.spares:
                names[name] = _array(memory, base + field.offset, field.shape, field)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The block's class, so that `super().step(io)` works."""
        return self._layout.owner

    def __getattr__(self, name: str) -> Any:
        field = self._layout.fields.get(name)
        if field is None:
            if hasattr(self._layout.owner, name):
                return _class_attribute(self, name)
            raise AttributeError(self._unknown(name))
        memory, place = self._memory, self._base + field.offset
        if field.kind == "buffer":
            shape = (int(memory[place + 1]), *field.shape)
            return _array(memory, place + int(memory[place]), shape, field)
        if field.spares:
            copy = int(memory[self._base + field.cursor])
            return _array(memory, place + copy * field.count, field.shape, field)
        value = memory[place]
        if field.kind == "bool" and value in (0, 1):
            return bool(value)
        return int(value) if field.kind == "int" and value.is_integer() else value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._layout.fields.get(name)
        if field is None:
            raise AttributeError(f"{self._unknown(name)} All state is returned from `start`.")
        if "fixed" in field.marks or field.layout:
            raise AttributeError(
                f"{name!r} cannot be assigned. To change a setting as the run goes on, "
                "return its starting value from `start`."
            )
        if field.kind == "object":
            vars(self)[name] = value
        elif value is None:
            raise TypeError(f"{name!r} holds numbers, and cannot be set to None.")
        elif field.kind in ("float", "int", "bool"):
            self._memory[self._base + field.offset] = value
        else:
            if field.spares and not _same_array(value, getattr(self, name)):
                cursor = self._base + field.cursor
                self._memory[cursor] = self._memory[cursor] % field.spares + 1
            getattr(self, name)[...] = value

    def _unknown(self, name: str) -> str:
        layout = self._layout
        return f"{layout.owner.__name__} has no {name!r}. {suggestion(name, layout.fields)}"


def _class_attribute(view: StateView, name: str) -> Any:
    value = getattr(view._layout.owner, name)
    return value.__get__(view) if isinstance(value, property) else value


def _array(memory: Array, place: int, shape: tuple[int, ...], field: Field) -> Any:
    dtype = np.int64 if field.kind == "indices" else np.float64
    array = np.ndarray(shape, dtype, memory, place * memory.itemsize)
    array.flags.writeable = "fixed" not in field.marks
    return array


def _same_array(value: Any, current: Array) -> bool:
    return bool(getattr(value, "__array_interface__", None) == current.__array_interface__)


def allocate(layout: Layout) -> StateView:
    """A new vector holding the layout's starting values, with its buffers' rows at the end."""
    fields = list(layout.walk())
    size = layout.size + sum(value.size for _, field, value in fields if field.kind == "buffer")
    limits.check(size, limits.STATE_NUMBERS, "numbers of state")
    memory = np.zeros(size + 1)
    end = layout.size
    for _, field, value in fields:
        place = field.offset
        if field.kind == "buffer":
            memory[place : place + 2] = end - place, len(value)
            memory[end : end + value.size] = value.ravel()
            end += value.size
        elif field.kind == "indices":
            memory.view(np.int64)[place : place + field.count] = value.ravel()
        elif field.kind not in ("text", "object", "nested"):
            memory[place : place + field.count] = np.ravel(value)
    return StateView(layout, memory)


def address(view: StateView) -> int:
    return int(view._memory.ctypes.data) + view._base * view._memory.itemsize


def lend(view: StateView, name: str, rows: Array) -> None:
    """Point a buffer at an array outside the vector, for compiled code. Keep the array alive."""
    place = view._base + view._layout.fields[name].offset
    distance = (rows.ctypes.data - view._memory.ctypes.data) // rows.itemsize - place
    view._memory[place : place + 2] = distance, len(rows)


def stepper(view: StateView) -> Callable[[StateView], None]:
    """The view's `step` as Python runs it, which then moves each reassigned array home."""
    memory, base = view._memory, view._base
    reassigned = [field for _, field, _ in view._layout.walk(base=base) if field.spares]

    def step(io: StateView) -> None:
        view.step(io)
        for field in reassigned:
            home, current = field.offset, field.offset + int(memory[field.cursor]) * field.count
            memory[home : home + field.count] = memory[current : current + field.count]
            memory[field.cursor] = 0

    return step
