"""Reads a scenario file."""

import inspect
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nncontrol import catalogue, limits
from nncontrol.blocks.block import Block, Controller, Identifier
from nncontrol.errors import InputError, brief, located, suggestion
from nncontrol.scenario.events import Event
from nncontrol.scenario.plant import Plant
from nncontrol.scenario.scenario import Scenario
from nncontrol.scenario.user_code import load_from_file

KINDS: dict[str, type[Block]] = {"controllers": Controller, "identifiers": Identifier}


def load(scenario: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """A scenario from a file or by its built-in name, with values replaced by dotted key."""
    path = _find(scenario)
    with located(file=str(scenario)):
        table = _read(path)
        for key, value in (overrides or {}).items():
            _override(table, key, value)
        return _build(table, path.parent, str(scenario))


def _find(scenario: str | Path) -> Path:
    path, built_in = Path(scenario), catalogue.entries("scenarios")
    if path.is_file():
        return path
    if str(scenario) in built_in:
        return Path(str(built_in[str(scenario)]()))
    nearby = [str(file) for file in path.parent.glob("*.toml*")]
    hint = suggestion(str(scenario), [*nearby, *built_in])
    raise InputError(f"there is no such file or built-in scenario. {hint}", file=str(scenario))


def _read(path: Path) -> dict[str, Any]:
    try:
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().split("\n")[-1]
        pointer = f"\n    {' ' * (int(place[2]) - 1)}^" if place and len(line) < 200 else ""
        raise InputError(
            f"this is not valid TOML: {error}.{_hint(line)}\n    {line[:200]}{pointer}"
        ) from None


def _hint(line: str) -> str:
    hints = {
        "[“”‘’]": 'Use straight quotes, ".',
        "[＝，［］｛｝：　\u00a0−]": "Outside quotes, use plain ASCII punctuation and spaces.",
        r"= *-?\d+,\d": "A decimal number takes a point.",
        r"[=\[,] *-?\.\d|\d\.(?!\d)": "A number needs a digit on each side of its point, as in 0.5.",
        r"= *(True|False)\b": "Write true or false in lower case.",
        r"^ *\[.*[^\x00-\x7f]": 'Put quotes round such a name, as in [controllers."名"].',
        r'= *"[^"]*\\': "Write a path with forward slashes.",
        r"""^[^"'\[{]*= *[^"'\[{ ][^"']*$""": 'Text and formulas go in quotes, as in "1/(s + 1)".',
    }
    return next((f" {hint}" for pattern, hint in hints.items() if re.search(pattern, line)), "")


def _override(table: dict[str, Any], key: str, value: Any) -> None:
    if key in ("steps", "duration"):
        table.pop("duration" if key == "steps" else "steps", None)
    parts = key.split(".")
    if parts[0] in KINDS and len(parts) > 2 and parts[1] not in table.get(parts[0], {}):
        if parts[2] not in ("type", "python"):
            hint = suggestion(parts[1], table.get(parts[0], {}))
            raise InputError(f"there is no [{parts[0]}.{parts[1]}]. {hint}", key)
    holder: Any = table
    for depth, part in enumerate(parts, start=1):
        place: str | int = part
        if isinstance(holder, list) and part.isdecimal() and int(part) < len(holder):
            place = int(part)
        elif not isinstance(holder, dict):
            raise InputError(f"{brief(holder)} has no part {part!r} to set.", key)
        if depth == len(parts):
            holder[place] = value
        else:
            holder = holder[place] if isinstance(holder, list) else holder.setdefault(place, {})


def _build(table: dict[str, Any], folder: Path, file: str) -> Scenario:
    if "file" in table:
        raise InputError(f"unknown key (given {brief(table['file'])}).", "file")
    for key in ("plant", "reference_model"):
        if isinstance(table.get(key), dict):
            with located(key):
                table[key] = _plant(table[key], folder)
    if not isinstance(events := table.get("events", []), list):
        raise InputError("write each event under [[events]], with two pairs of brackets.", "events")
    for number, event in enumerate(events):
        with located(f"events.{number}"):
            events[number] = Event(**_own_keys(event, Event))
    for kind in KINDS:
        with located(kind):
            blocks = _table(table.get(kind, {}), f"[{kind}.NAME]")
            for name, settings in blocks.items():
                with located(name):
                    blocks[name] = _block(kind, settings, folder)
    return Scenario(**table, file=file)


def _table(value: Any, example: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{brief(value)} should be a table, under a heading such as {example}.")
    return value


def _own_keys(settings: Any, owner: Any) -> dict[str, Any]:
    """In TOML, a line typed at the end of the file belongs to the last table."""
    for key in _table(settings, "[[events]]"):
        if key in Scenario.model_fields and key not in owner.model_fields:
            raise InputError(
                "this key belongs at the top of the file, above the first [table].", key
            )
    return dict(settings)


def _plant(settings: dict[str, Any], folder: Path) -> Plant:
    settings = _own_keys(settings, Plant)
    for key in ("python", "output"):
        if isinstance(text := settings.get(key), str) and (key == "python" or ".py:" in text):
            settings[key] = load_from_file(text, folder)
    return Plant(**settings)


def _block(kind: str, settings: Any, folder: Path) -> Any:
    if isinstance(settings, Block):
        return settings
    settings = dict(_table(settings, f"[{kind}.NAME]"))
    if ("type" in settings) == ("python" in settings):
        raise InputError(
            f"give either `type`, one of {', '.join(catalogue.entries(kind))}; "
            'or `python`, such as "my_law.py:MyLaw".'
        )
    if "type" in settings:
        cls = catalogue.find(kind, settings.pop("type"))
    else:
        cls = load_from_file(settings.pop("python"), folder)
        if not (inspect.isclass(cls) and issubclass(cls, KINDS[kind])):
            base = KINDS[kind].__name__
            raise InputError(f"it must be a subclass of nncontrol.{base}.", "python")
    for key, value in _own_keys(settings, cls).items():
        wanted = str(getattr(cls.model_fields.get(key), "annotation", ""))
        for inner_kind, base_class in KINDS.items():
            if isinstance(value, dict) and f".{base_class.__name__}" in wanted:
                with located(key):
                    settings[key] = _block(inner_kind, value, folder)
    return cls(**settings)
