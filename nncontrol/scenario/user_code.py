"""Loads a class or function from a user's own file, named as "my_law.py:MyLaw"."""

import itertools
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from nncontrol.errors import InputError, brief, suggestion

_numbers = itertools.count()


def load_from_file(reference: Any, folder: Path) -> Any:
    """The file's place is counted from `folder`. It can import the files beside it."""
    file, _, name = str(reference).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f'{brief(reference)} should look like "my_law.py:MyLaw".', "python")
    path = (folder / file).resolve()
    if not path.is_file():
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*.py")))
        raise InputError(f"there is no file {str(path)!r}. {hint}", "python")
    module = _run(path)
    if not hasattr(module, name):
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        raise InputError(f"{path.name} has no {name!r}. {suggestion(name, own)}", "python")
    return getattr(module, name)


def _run(path: Path) -> ModuleType:
    """Always from the source, and its neighbours too: Python's own caches can miss an edit."""
    module = ModuleType(f"nncontrol_user_{next(_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # pydantic looks here to read annotations
    loaded, writes_none = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(path.parent))  # last, so that a student's control.py hides no library
    sys.dont_write_bytecode = True
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.pop()
        sys.dont_write_bytecode = writes_none
        for name in set(sys.modules) - loaded:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == path.parent:
                del sys.modules[name]
    return module
