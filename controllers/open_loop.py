"""No feedback."""

from typing import Any

from nncontrol import IO, Controller, InputError, Loop, State


class OpenLoop(Controller):
    """The reference goes straight to the plant, for step tests and for identification.

    u = r
    """

    def start(self, loop: Loop) -> dict[str, Any]:
        if loop.inputs != loop.outputs:
            raise InputError(
                f"u = r needs as many inputs as outputs, and the plant has {loop.inputs} and "
                f"{loop.outputs}. Move spare outputs to `measure`, or write a law of your own."
            )
        return {}

    def step(s: State, io: IO) -> None:
        for i in range(len(io.u)):
            io.u[i] = io.r[i]
