"""What the commands share: notices, error reports and `--set`."""

import logging
import sys
import tomllib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from nncontrol.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

BAD_INPUT, PYTHON_ERROR = 2, 3


def console() -> "Console":
    from rich.console import Console

    return Console(highlight=False, markup=False, emoji=False)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Show notices, and turn exceptions into a message and an exit status."""
    log, handler = logging.getLogger("nncontrol"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except Exception as error:
        print(_users_traceback(error), end="", file=sys.stderr)
        raise typer.Exit(PYTHON_ERROR) from None
    finally:
        log.removeHandler(handler)


def _users_traceback(error: Exception) -> str:
    """The frames in the user's own files, or all of them if there are none."""
    report = traceback.TracebackException.from_exception(error)
    package = Path(__file__).parents[1]
    frames = [
        frame
        for frame in report.stack
        if not Path(frame.filename).is_relative_to(package) and "contextlib" not in frame.filename
    ]
    if frames or isinstance(error, SyntaxError):
        report.stack = traceback.StackSummary.from_list(frames)
    return "".join(report.format())


def parse_overrides(items: list[str]) -> dict[str, Any]:
    """A value is read as TOML, and is text if it is not TOML."""
    overrides = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals and text):
            raise InputError(f"{item!r} should look like plant.params.K=2.", "--set")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = _number_or_text(text)
    return overrides


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)  # TOML has no .5
    except ValueError:
        return text
