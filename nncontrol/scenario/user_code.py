"""Loads a class or function from a user's own file, named as "my_law.py:MyLaw"."""

import ast
import difflib
import inspect
import itertools
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import PydanticUserError

from nncontrol.blocks.block import Block, Identifier
from nncontrol.errors import InputError, brief, suggestion

UNTYPED_SETTING = ("model-field-missing-annotation", "model-field-overridden")

_numbers = itertools.count()


def load_block(reference: Any, folder: Path, base: type[Block]) -> type[Block]:
    """A controller's or identifier's class, checked for mistakes that no traceback would show."""
    cls = load_from_file(reference, folder)
    if not (inspect.isclass(cls) and issubclass(cls, base)):
        heading = f"class {reference.rpartition(':')[2]}(nncontrol.{base.__name__}):"
        problem = f"it must be a subclass of nncontrol.{base.__name__}. Begin it with `{heading}`"
        raise InputError(f"{reference!r}: {problem}", "python")
    if mistake := _mistake_in_settings(cls) or _mistake_in_methods(cls, base):
        raise InputError(f"{reference!r}: {mistake}", "python")
    return cls


def _mistake_in_settings(cls: type[Block]) -> str | None:
    if cls.model_rebuild(raise_errors=False) is False:
        return "a setting's type is not defined. Use one such as float, int, bool or list[float]."
    for key in ("type", "python", "log"):
        field = cls.model_fields.get(key)
        if field and (key != "log" or field.annotation != list[str]):
            return f"a setting cannot be named `{key}`, which nncontrol uses. Choose another name."
    if "__init__" in vars(cls):
        return (
            "it needs no `__init__`. Declare settings as `rate: float = 0.1`, "
            "and return the state from `start(self, loop)`."
        )
    return None


def _mistake_in_methods(cls: type[Block], base: type[Block]) -> str | None:
    forms = {"start": "start(self, loop)", "step": "step(s, io)"}
    if base is Identifier:
        forms |= {"predict": "predict(s, io)", "learn": "learn(s, io)"}
    own = [name for name, value in vars(cls).items() if inspect.isfunction(value)]
    called = {name for method in own for name in vars(cls)[method].__code__.co_names}
    unused = [name for name in own if name not in called and name not in forms]
    for name, form in forms.items():
        method = getattr(cls, name)
        if method is not getattr(base, name):
            try:
                inspect.signature(method).bind("s", "io")
            except TypeError:
                return f"`{name}` takes two arguments: `def {form}:`"
        elif misspelt := difflib.get_close_matches(name, unused, n=1, cutoff=0.7):
            return f"nothing calls `{misspelt[0]}`. Did you mean `def {form}:`?"
    needed = "predict" if base is Identifier else "step"
    if all(getattr(cls, name) is getattr(base, name) for name in (needed, "step")):
        return f"it needs a method `def {forms[needed]}:`"
    if "step" in own and base is not Identifier and _returns_its_answer(cls.step):
        return "what `step` returns is not used. Set the input with `io.u[0] = ...`."
    return None


def _returns_its_answer(step: Any) -> bool:
    """Whether a `step` ends with `return something`, and never mentions `io.u`."""
    file = Path(step.__code__.co_filename)
    if "u" in step.__code__.co_names or step.__code__.co_argcount < 2 or not file.is_file():
        return False
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.FunctionDef) and node.lineno == step.__code__.co_firstlineno:
            last, io = node.body[-1], step.__code__.co_varnames[1]
            hands_on_io = any(
                isinstance(call, ast.Call) and io in map(ast.unparse, call.args)
                for call in ast.walk(node)
            )
            return isinstance(last, ast.Return) and last.value is not None and not hands_on_io
    return False


def load_from_file(reference: Any, folder: Path, key: str = "python") -> Any:
    """The file's place is counted from `folder`. It can import the files beside it."""
    file, _, name = str(reference).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f'{brief(reference)} should look like "my_law.py:MyLaw".', key)
    path = (folder / file).resolve()
    if not path.is_file():
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*.py")))
        raise InputError(f"there is no file '{path}'. {hint}", key)
    try:
        module = _run(path)
    except PydanticUserError as error:
        setting = re.search(r"[`'](\w+)", error.message)
        if not setting or error.code not in UNTYPED_SETTING:
            raise
        raise InputError(
            f"in {path.name}, the setting `{setting[1]}` needs a type, "
            f"as in `{setting[1]}: float = 0.1`.",
            key,
        ) from None
    if not hasattr(module, name):
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        raise InputError(f"{path.name} has no {name!r}. {suggestion(name, own)}", key)
    return getattr(module, name)


def _run(path: Path) -> ModuleType:
    """Always from the source, and its neighbours too: Python's own caches can miss an edit."""
    module = ModuleType(f"nncontrol_user_{next(_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # pydantic looks here to read annotations
    loaded, search_path, writes_none = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.path.append(str(path.parent))  # last, so that a student's control.py hides no library
    sys.dont_write_bytecode = True
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path[:] = search_path
        sys.dont_write_bytecode = writes_none
        for name in set(sys.modules) - loaded:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == path.parent:
                del sys.modules[name]
    return module
