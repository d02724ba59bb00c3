"""The catalogue, as `list` and `show` present it."""

import inspect
import json
import textwrap
import tomllib
from typing import Any

from rich.table import Table

from nncontrol import catalogue
from nncontrol.cli.terminal import console
from nncontrol.errors import InputError, suggestion


def listing() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    for kind in catalogue.KINDS:
        table.add_row(kind, style="bold")
        for name, load in catalogue.entries(kind).items():
            table.add_row(f"  {name}", " ".join(_about(kind, load()).split("\n\n")[0].split()))
    return table


def _about(kind: str, entry: Any) -> str:
    if kind == "scenarios":
        return str(tomllib.loads(entry.read_text(encoding="utf-8")).get("title", ""))
    return inspect.cleandoc(entry.description if kind == "plants" else entry.__doc__ or "")


def print_entry(name: str) -> None:
    kinds = [kind for kind in catalogue.KINDS if name in catalogue.entries(kind)]
    if not kinds:
        names = [known for kind in catalogue.KINDS for known in catalogue.entries(kind)]
        raise InputError(f"there is no entry {name!r}. {suggestion(name, names)}")
    for kind in kinds:
        entry = catalogue.find(kind, name)
        if kind == "scenarios":
            print(entry.read_text(encoding="utf-8"), end="")
            continue
        print(f'type = "{name}"\n\n{_rewrapped(_about(kind, entry))}\n')
        if kind == "plants":
            for key, value in entry.model_dump(exclude_unset=True, exclude={"description"}).items():
                print(f"{key} = {_as_toml(value)}")
        else:
            console().print(_settings(entry))


def _rewrapped(text: str) -> str:
    """Prose is fitted to the terminal. Indented paragraphs, such as equations, stay as they are."""
    width = min(console().width, 100)
    return "\n\n".join(
        part if "\n " in f"\n{part}" else textwrap.fill(part, width, break_on_hyphens=False)
        for part in text.split("\n\n")
    )


def _settings(block: Any) -> Table:
    table = Table("setting", "default", "meaning", box=None, pad_edge=False)
    for key, field in sorted(block.model_fields.items(), key=lambda item: item[0] == "log"):
        if field.default_factory:
            default = field.default_factory.__name__
        else:
            default = (
                "-" if field.default is None or field.is_required() else _as_toml(field.default)
            )
        table.add_row(key, default, field.description or "")
    return table


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = [key if key.isidentifier() else json.dumps(key) for key in value]
        pairs = (
            f"{key} = {_as_toml(item)}" for key, item in zip(keys, value.values(), strict=True)
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
