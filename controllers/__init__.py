"""The built-in control laws, one a file. A file's name is its `type` in a scenario."""

from typing import Any

from nncontrol import catalogue


def __getattr__(name: str) -> Any:
    """`from nncontrol.controllers import PID`, with no list to keep up."""
    if name == "__all__":
        return [load().__name__ for load in catalogue.entries("controllers").values()]
    return catalogue.class_named("controllers", name)
