"""The names that an expression may use."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from nncontrol.equations.expression import Expr, number

CONSTANTS = {"pi": number(math.pi), "e": number(math.e)}


def param_key(name: str) -> str:
    """A parameter's name inside expressions, where it cannot be taken for a state or the time."""
    return f"${name}"


def is_constant(name: str) -> bool:
    return name == "dt" or name.startswith(param_key(""))


@dataclass(frozen=True)
class Scope:
    """Plain names with their meanings, and signals, which can take primes or a time."""

    names: Mapping[str, Expr]
    signals: Collection[str] = ()
    read_signal: Callable[[str, int, Expr | None], Expr] | None = None
    """Gives a signal's meaning from its name, its number of primes and its time, if it has one."""
    clock: str = "t"
    """The name in a signal's brackets, or the s or z of a transfer function."""
    used: set[str] = field(default_factory=set)
    """The plain names met so far. Scopes of one plant share it, to find unused parameters."""

    def __contains__(self, name: str) -> bool:
        return name in self.names or name in self.signals or name in CONSTANTS
