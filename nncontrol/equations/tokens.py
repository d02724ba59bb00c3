"""Decides what each name in an equation is, so that the grammar has one reading."""

from collections.abc import Iterator

from lark import Token

from nncontrol.equations.functions import FUNCTIONS
from nncontrol.equations.scope import Scope
from nncontrol.errors import suggestion

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


class Misreading(Exception):
    """A problem at a place in the text."""

    def __init__(self, problem: str, place: int | None) -> None:
        super().__init__(problem)
        self.place = place or 0


def classified(tokens: list[Token], scope: Scope) -> Iterator[Token]:
    """The tokens, with names told apart as functions, signals and plain names."""
    open_bars, skip = 0, 0
    after_value = False
    for index, token in enumerate(tokens):
        if skip:
            skip -= 1
            continue
        if token == "|":
            closes = after_value and open_bars > 0
            open_bars += -1 if closes else 1
            after_value = closes
            yield token.update("_CLOSING_BAR") if closes else token
            continue
        after_value = token.type in ("NAME", "NUMBER") or token in CLOSING
        if token.type != "NAME":
            yield token
            continue
        word, inside = token.rstrip("'"), _bracket_after(tokens, index)
        if word in scope.signals:
            yield token.update("TIMED" if _is_time(inside, token, scope) else "SIGNAL")
        elif token in scope:
            # K(t) is the parameter K. K(s) is a product, as in 2(s).
            skip = 3 if inside == [scope.clock] and scope.clock not in "sz" else 0
            _refuse_shifted_parameter(token, inside, scope)
            yield token
        elif token in FUNCTIONS:
            if inside is None:
                raise Misreading(f"write {token}(...), with brackets.", token.start_pos)
            yield token.update("FUNCTION")
        else:
            yield from _unglued(token, scope)


def _bracket_after(tokens: list[Token], index: int) -> list[Token] | None:
    """The outermost tokens inside a bracket that directly follows a name."""
    if index + 1 == len(tokens) or tokens[index + 1] not in OPENING:
        return None
    depth, inside = 0, []
    for token in tokens[index + 1 :]:
        depth += (token in OPENING) - (token in CLOSING)
        if depth == 0:
            break
        if depth == 1 and token not in OPENING:
            inside.append(token)
    return inside


def _is_time(inside: list[Token] | None, name: Token, scope: Scope) -> bool:
    """Whether y(...) is y at some time, as in y(t - 1), or a product, as in y(1 - y)."""
    if inside is None:
        return False
    if any(token.rstrip("'") in scope.signals for token in inside):
        return False
    if scope.clock in inside:
        return True
    if len(inside) == 1 or "t" in inside:
        raise Misreading(
            f"{name}({''.join(inside)}) is ambiguous. Write {name}({scope.clock}) for its value "
            f"now, or {name}*(...) for a product. Starting values go in `initial`.",
            name.start_pos,
        )
    return False


def _refuse_shifted_parameter(name: Token, inside: list[Token] | None, scope: Scope) -> None:
    varies = name in scope.names and scope.names[name].op not in ("name", "number")
    if varies and inside and len(inside) > 1 and inside[0] == scope.clock:
        raise Misreading(
            f"{name}({''.join(inside)}) is ambiguous. Write {name}*(...) for a product; "
            "for an earlier value, shift the parameter's own formula.",
            name.start_pos,
        )


def _unglued(token: Token, scope: Scope) -> Iterator[Token]:
    """In a transfer function, Ts is T·s and Ke is K·e. Any other unknown name is an error."""
    head, tail = token[:-1], token[-1]
    if scope.clock in "sz" and head in scope.names and tail in (scope.clock, "e"):
        yield token.update(value=head)
        yield Token("NAME", tail, (token.start_pos or 0) + len(head))
        return
    known = [*scope.names, *scope.signals]
    halves = [(token[:cut], token[cut:]) for cut in range(1, min(len(token), 40))]
    products = [f"{a}*{b}" for a, b in halves if a in scope and (b in scope or b in FUNCTIONS)]
    hint = f"Write {products[0]} for a product." if products else suggestion(token, known)
    function_hint = suggestion(token, FUNCTIONS)
    if hint.startswith("Choose") and function_hint.startswith("Did") and len(token) > 2:
        hint = function_hint
    raise Misreading(
        f"unknown name {str(token)!r}. {hint} A plant's parameters are given in `params`.",
        token.start_pos,
    )
