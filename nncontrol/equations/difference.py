"""Difference equations, written for y(k+1), for y(k), or for any other sample."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nncontrol import limits
from nncontrol.equations import spelling
from nncontrol.equations.calculus import shift_of, solve
from nncontrol.equations.expression import ONE, ZERO, Expr, name, names_in, substitute
from nncontrol.equations.grammar import parse, parse_equation
from nncontrol.equations.scope import Scope
from nncontrol.equations.system import (
    DT,
    Equations,
    Tap,
    Taps,
    check_variables,
    default_outputs,
    input_names,
)
from nncontrol.errors import InputError, located


class _Samples:
    """Names for signals at shifted samples: y at k - 1 is "y(-1)", and at k it is "y"."""

    def __init__(self, inputs: Sequence[str], clock: str) -> None:
        self.inputs, self.clock = inputs, clock
        self.meaning: dict[str, tuple[str, int, Expr]] = {}

    def at(self, signal: str, shift: int, lag: Expr = ZERO) -> Expr:
        """`lag` is the part of an input's delay that a parameter sets, as in u(k - d)."""
        label = signal + (f"({shift})" if shift else "") + ("" if lag is ZERO else f" {id(lag)}")
        self.meaning[label] = signal, shift, lag
        return name(label)

    def read(self, signal: str, primes: int, time: Expr | None) -> Expr:
        if primes:
            raise InputError("a difference equation has no derivatives. Give these as `ode`.")
        shift = ZERO if time is None else shift_of(time, "k")
        if shift is not None:
            if shift.op == "number" and shift.value.is_integer():
                limits.check(abs(shift.value), limits.DEAD_TIME_SAMPLES, "samples of delay")
                return self.at(signal, int(shift.value))
            if signal in self.inputs and shift.op != "number":
                return self.at(signal, 0, -shift)
        raise InputError(
            f"a sample is {self.clock} plus or minus a whole number. "
            f"For a product, write {signal}*(...)."
        )

    def used_in(self, *expressions: Expr) -> list[tuple[str, int, Expr]]:
        names = names_in(*expressions)
        return [meaning for label, meaning in self.meaning.items() if label in names]

    def shifted(self, expression: Expr, by: int) -> Expr:
        moves = {"k": name("k") + by, "t": name("t") + DT * by}
        for signal, shift, lag in self.used_in(expression):
            moves[self.at(signal, shift, lag).value] = self.at(signal, shift + by, lag)
        return substitute([expression], moves)[0]


def read_differences(
    equations: str | list[str],
    scope: Scope,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] = (),
    sensors: Sequence[str] = (),
) -> Equations:
    """Each equation is shifted to give its variable at k + 1, or at k where it must."""
    with located("difference"):
        texts = spelling.lines(equations)
        inputs = input_names([*texts, *outputs, *sensors], inputs)
        uses_n = "n" not in scope.names and re.search(r"\w ?[(\[] ?n\b", texts[0] if texts else "")
        clock = "n" if uses_n else "k"
        subjects = [_subject(text, [*scope.names, *inputs]) for text in texts]
        variables = list(dict.fromkeys(subjects))
        check_variables(variables, texts, [*scope.names, *inputs], "y(k+1) = 0.9*y(k) + u(k)")
        samples = _Samples(inputs, clock)
        scope = replace(
            scope,
            names={**scope.names, clock: name("k")},
            signals=[*variables, *inputs],
            read_signal=samples.read,
            clock=clock,
        )
        residuals, leads = [], {}
        for text, variable in zip(texts, variables, strict=True):
            residual, leads[variable] = _normalised(text, variable, scope, samples)
            residuals.append(residual)
        solved = solve(residuals, [samples.at(v, lead).value for v, lead in leads.items()])
        outputs = outputs or default_outputs(variables)
    with located("output"):
        measured = substitute([parse(text, scope) for text in outputs], solved)
    with located("measure"):
        measured += substitute([parse(text, scope) for text in sensors], solved)
    with located("difference"):
        return _realise(samples, leads, solved, measured, len(outputs))


def _subject(text: str, taken: Sequence[str]) -> str:
    """The variable that an equation gives: the first on its left side."""
    left = text.split("=")[0]
    words: list[str] = re.findall(r"(?<![^\W\d])[^\W\d]\w*", left)
    timed: list[str] = re.findall(r"([^\W\d]\w*) ?[(\[] ?[kn]\b", left)
    return next((word for word in timed + words if word not in taken), (words or [left])[0])


def _normalised(text: str, variable: str, scope: Scope, samples: _Samples) -> tuple[Expr, int]:
    """An equation's residual, shifted so that its newest `variable` is at k + 1 or at k."""
    left, right = parse_equation(text, scope)
    own = [shift for signal, shift, _ in samples.used_in(left) if signal == variable]
    if not own:
        raise InputError(f"{text!r} does not give {variable}. Put it alone on the left.")
    newest = max(own)
    if (variable, newest, ZERO) in samples.used_in(right):
        raise InputError(
            f"{text!r} has the same sample of {variable} on both sides. "
            f"Did you mean {variable}({samples.clock}+1) on the left?"
        )
    others = [
        shift
        for signal, shift, lag in samples.used_in(left, right)
        if (signal, shift) != (variable, newest) and lag is ZERO
    ]
    has_lag = any(lag is not ZERO for _, _, lag in samples.used_in(left, right))
    from_the_past = max(others, default=newest - has_lag) < newest
    needs_input_now = any(
        signal in samples.inputs and shift == newest and lag is ZERO
        for signal, shift, lag in samples.used_in(left, right)
    )
    lead = int(from_the_past or (newest > 0 and not needs_input_now))
    return samples.shifted(left - right, lead - newest), lead


def _realise(
    samples: _Samples,
    leads: dict[str, int],
    solved: dict[str, Expr],
    measured: list[Expr],
    output_count: int,
) -> Equations:
    """The remembered samples of each variable become states, and those of the inputs taps."""
    taps, as_taps = Taps(), {}
    oldest = dict(leads)
    for signal, shift, lag in samples.used_in(*solved.values(), *measured):
        label = samples.at(signal, shift, lag).value
        if lag is ZERO and shift > leads.get(signal, 0):
            raise InputError(
                f"{signal} is needed before it is known. "
                "Put each variable's newest sample on the left of its equation."
            )
        if signal in samples.inputs:
            as_taps[label] = taps[Tap(samples.inputs.index(signal), (lag - shift) * DT)]
        else:
            oldest[signal] = min(oldest[signal], shift)
    limits.check(sum(leads[v] - oldest[v] for v in leads), limits.STATES, "states")
    kept = [(v, shift) for v in leads for shift in range(leads[v] - 1, oldest[v] - 1, -1)]
    kept += [(v, 0) for v in leads if leads[v] and (v, 0) not in kept]
    states = [samples.at(v, shift).value for v, shift in kept]
    rates = substitute([samples.at(v, shift + 1) for v, shift in kept], solved)
    measured = substitute(measured, as_taps)
    at_rest = {v: {samples.at(w, shift).value: ONE for w, shift in kept if w == v} for v in leads}
    return Equations(
        continuous=False,
        states=states,
        inputs=samples.inputs,
        taps=taps,
        rates=substitute(rates, as_taps),
        outputs=measured[:output_count],
        sensors=measured[output_count:],
        aliases={variable: shares for variable, shares in at_rest.items() if shares},
    )
