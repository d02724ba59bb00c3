"""Numba's pipeline, with passes that keep compiled code true to Python and let it vectorise."""

import operator
from typing import Any

from numba import types
from numba.core import compiler, errors, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, find_const, guard
from numba.extending import overload

from nncontrol.engine.compiler.products import dot
from nncontrol.engine.compiler.state_type import DOUBLE, assign, set_apart


def power(base: Any, exponent: Any) -> Any:
    """`**` with a variable exponent. Numba's gives 0 for `2 ** n` when n is negative."""
    return base**exponent


@overload(power, strict=False)  # type: ignore[untyped-decorator]
def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, types.Integer):
        return lambda base, exponent: float(base) ** exponent
    return power


def _call(block: Any, function: Any, args: list[Any], target: Any, place: Any) -> list[Any]:
    name = block.scope.redefine("$function", place)
    return [
        ir.Assign(ir.Global("function", function, place), name, place),
        ir.Assign(ir.Expr.call(name, args, (), place), target, place),
    ]


def _rewritten(function: Any, block: Any, statement: Any) -> list[Any]:
    place, value = statement.loc, getattr(statement, "value", None)
    if isinstance(statement, ir.SetAttr):
        name, result = (block.scope.redefine(label, place) for label in ("$name", "$result"))
        call = _call(block, assign, [statement.target, name, value], result, place)
        return [ir.Assign(ir.Const(statement.attr, place), name, place), *call]
    if not isinstance(value, ir.Expr):
        return [statement]
    if value.op == "static_getitem" and isinstance(value.index, str):  # p["K"] is p.K
        statement.value = ir.Expr.getattr(value.value, value.index, place)
    if value.op == "binop" and value.fn is operator.matmul:
        return _call(block, dot, [value.lhs, value.rhs], statement.target, place)
    if value.op == "binop" and value.fn is operator.pow:
        exponent = guard(find_const, function, value.rhs)
        if type(exponent) is not int or exponent < 0:
            return _call(block, power, [value.lhs, value.rhs], statement.target, place)
        if exponent == 2:
            statement.value = ir.Expr.binop(operator.mul, value.lhs, value.lhs, place)
    return [statement]


@register_pass(mutates_CFG=False, analysis_only=False)
class KeepNumbersWhole(FunctionPass):  # type: ignore[misc]
    _name = "nncontrol_keep_numbers_whole"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        for block in function.blocks.values():
            block.body = [new for old in block.body for new in _rewritten(function, block, old)]
        function._definitions = build_definitions(function.blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class RefuseUnsetVariables(FunctionPass):  # type: ignore[misc]
    """Numba reads a variable that was never set as 0, where Python raises an error."""

    _name = "nncontrol_refuse_unset_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                incoming = getattr(statement.value, "_kws", {}).get("incoming_values", ())
                if any(value is ir.UNDEFINED for value in incoming):
                    name = statement.target.unversioned_name
                    raise errors.TypingError(f"{name!r} may be read before it is set")
        return False


class _Lower(lowering.Lower):  # type: ignore[misc]
    def post_lower(self) -> None:
        """Every other store of a float is to an array, and so leaves the state's numbers alone."""
        for block in self.builder.function.blocks:
            for access in block.instructions:
                is_store = access.opname == "store" and access.operands[0].type == DOUBLE
                if is_store and "tbaa" not in access.metadata:
                    set_apart(access, "array")
        super().post_lower()


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "nncontrol_lowering"
    lowering_class = _Lower


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(KeepNumbersWhole, untyped_passes.GenericRewrites)
        passes.add_pass_after(RefuseUnsetVariables, untyped_passes.ReconstructSSA)
        passes.passes = [
            (Lowering if step is typed_passes.NativeLowering else step, title)
            for step, title in passes.passes
        ]
        passes.finalize()
        return [passes]
