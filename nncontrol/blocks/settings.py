"""Frozen, checked settings, with messages that name the key, the value and the fix."""

from typing import Any

import numpy as np
import pydantic
from pydantic_core import ErrorDetails

from nncontrol.blocks.state import Array
from nncontrol.errors import InputError, brief, suggestion


class Settings(pydantic.BaseModel):
    """Keyword settings. Unknown keys, wrong types, NaN and infinity raise `InputError`."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    def __init__(self, /, **settings: Any) -> None:
        fields = type(self).model_fields
        for key, value in settings.items():
            if key not in fields:
                raise InputError(
                    f"unknown key (given {brief(value)}). {suggestion(key, fields)}", key
                )
            kind = str(fields[key].annotation)
            if _holds_bool(value) and "bool" not in kind and "Any" not in kind:
                raise InputError(f"{brief(value)}: true and false are not numbers here.", key)
        try:
            super().__init__(**settings)
        except pydantic.ValidationError as invalid:
            raise _explain(invalid.errors()) from None


def _holds_bool(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(_holds_bool(item) for item in value)
    return isinstance(value, bool | np.bool_)


def _explain(errors: list[ErrorDetails]) -> InputError:
    """One message from pydantic's list, which has an entry for each member of a union."""
    errors = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    error = max(errors, key=lambda e: (not e["type"].endswith("_type"), len(e["loc"])))
    key = "".join(str(part) for part in error["loc"][:1])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return InputError(cause.problem, ".".join(part for part in (key, cause.key) if part))
    if error["type"] == "missing" and len(error["loc"]) == 1:
        return InputError(f"this key is required. Add `{key} = ...`.", key)
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return InputError(f"{brief(error['input'])} is not allowed: {reason}.", key)


def per_channel(value: Any, channels: int, key: str) -> Array:
    """A setting that is one number for all channels, or a list with one for each."""
    if np.ndim(value) and np.shape(value) != (channels,):
        raise InputError(
            f"{brief(value)} has {len(value)} entries for {channels} channel(s). "
            "Give one number, or one for each channel.",
            key,
        )
    return np.full(channels, value, dtype=np.float64)
