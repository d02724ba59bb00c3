"""The parts that the loop calls. Each is a compiled kernel, or Python behind the same kind of
address, so one loop serves both."""

import ctypes
import logging

from nncontrol.blocks.view import StateView, stepper
from nncontrol.engine.compiler.kernels import kernel_address
from nncontrol.engine.compiler.sources import Uncompilable, shape_of

log = logging.getLogger("nncontrol")

Kernel = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class Part:
    """A controller, an identifier or a plant, on its place in the run's memory."""

    def __init__(
        self, title: str, state: StateView, signals: StateView, compiled: bool, quiet: bool
    ) -> None:
        self.title, self.state, self.signals = title, state, signals
        self.error: BaseException | None = None
        """What the last call raised, if it ran as Python."""
        self.is_compiled = False
        self._notice = ""
        if compiled:
            try:
                self.address = kernel_address(state._layout, signals._layout, title)
                self.is_compiled = True
            except Uncompilable as reason:
                if not quiet:
                    self._notice = f"{title} runs as plain Python, which is slower: {reason}."
        if not self.is_compiled:
            self.interpret()

    @property
    def is_pure(self) -> bool:
        """Whether all that the part changes is numbers in its own state."""
        fields = [field for _, field, _ in self.state._layout.all_fields]
        if any(field.kind == "object" and "fixed" not in field.marks for field in fields):
            return False
        try:
            shape_of(self.state._layout, "step")
        except Uncompilable:
            return False
        return True

    def interpret(self) -> None:
        """Run as Python from now on."""
        step = stepper(self.state)

        def call(state: int, signals: int) -> int:
            try:
                step(self.signals)
            except BaseException as error:  # nothing can be raised through the compiled loop
                self.error = error
                return 0
            if self._notice:  # only now, because a mistake in the law also stops the compiler
                log.warning("%s", self._notice[0].upper() + self._notice[1:])
                self._notice = ""
            return 1

        self._callback = Kernel(call)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.is_compiled = False
