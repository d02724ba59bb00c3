"""Ordinary differential equations of any order, with dead time on the inputs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nncontrol import limits
from nncontrol.equations import spelling
from nncontrol.equations.calculus import shift_of, solve
from nncontrol.equations.expression import ZERO, Expr, name, substitute
from nncontrol.equations.grammar import parse, parse_equation
from nncontrol.equations.scope import Scope
from nncontrol.equations.system import (
    Equations,
    Tap,
    Taps,
    check_variables,
    default_outputs,
    input_names,
)
from nncontrol.equations.tokens import Misreading
from nncontrol.errors import InputError, located


def read_odes(
    equations: str | list[str],
    scope: Scope,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] = (),
    sensors: Sequence[str] = (),
) -> Equations:
    """Each variable's highest derivative is solved for; the lower ones become states.

    A line such as `q = a*sqrt(h)` defines a variable with no derivative.
    """
    with located("ode"):
        texts = [spelling.with_primes(line) for line in spelling.lines(equations)]
        inputs = input_names([*texts, *outputs, *sensors], inputs)
        orders = _orders(texts, inputs)
        check_variables(list(orders), texts, [*scope.names, *inputs], "y' = -y + u")
        if not any(orders.values()):
            raise InputError("no derivative is given. Write one as y' or dy/dt.")
        limits.check(sum(orders.values()), limits.STATES, "states")
        taps = Taps()
        scope = signal_scope(scope, orders, inputs, taps)
        sides = [parse_equation(text, scope) for text in texts]
        highest = [variable + "'" * order for variable, order in orders.items()]
        solved = solve([left - right for left, right in sides], highest)
        outputs = outputs or default_outputs(list(orders))

    def read(texts: Sequence[str], key: str) -> list[Expr]:
        with located(key):
            standard = [spelling.with_primes(spelling.standard(text)) for text in texts]
            return substitute([parse(text, scope) for text in standard], solved)

    states = [variable + "'" * lower for variable in orders for lower in range(orders[variable])]
    rates = substitute([name(state + "'") for state in states], solved)
    return Equations(
        True, states, inputs, taps, rates, read(outputs, "output"), read(sensors, "measure")
    )


def _orders(texts: Sequence[str], inputs: Sequence[str]) -> dict[str, int]:
    orders: dict[str, int] = {}
    for text in texts:
        left = text.split("=")[0]
        if raised := re.search(r"[^\W\d]\w*\^[({]?\(\d\)", left):
            problem = "this is ambiguous. Write y''' for a derivative, or y^3 for a power."
            raise Misreading(problem, raised.start()).shown_in(text)
        if defined := re.fullmatch(r"([^\W\d]\w*)(\(t\))? ?", left):
            orders.setdefault(defined[1], 0)
        for variable, primes in re.findall(r"([^\W\d]\w*)('+)", text):
            if variable not in inputs:
                orders[variable] = max(orders.get(variable, 0), len(primes))
    return orders


def signal_scope(scope: Scope, orders: dict[str, int], inputs: Sequence[str], taps: Taps) -> Scope:
    """A scope in which the variables can take primes, and the inputs a dead time."""

    def read_signal(signal: str, primes: int, time: Expr | None) -> Expr:
        shift = ZERO if time is None else shift_of(time, "t")
        if shift is None:
            raise InputError(
                f"write {signal}(t), or {inputs[0]}(t - L) with a constant L, "
                f"or {signal}*(...) for a product."
            )
        if signal in inputs:
            if primes:
                raise InputError("an input has no derivative here. Give this plant as a `tf`.")
            return taps[Tap(inputs.index(signal), -shift)]
        if shift is not ZERO:
            raise InputError(f"only an input can be delayed, and {signal} is not one.")
        if primes > orders[signal]:
            raise InputError(f"the equations do not give this derivative of {signal}.")
        return name(signal + "'" * primes)

    return replace(scope, signals=[*orders, *inputs], read_signal=read_signal, clock="t")
