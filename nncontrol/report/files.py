"""Writes runs into a folder, without harming anything that is already there."""

import csv
import hashlib
import json
import logging
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from nncontrol.blocks.state import Array
from nncontrol.errors import InputError
from nncontrol.report.columns import columns
from nncontrol.report.figures import logged_names, plot, plot_logged, plot_weights
from nncontrol.report.summary import as_json, summary
from nncontrol.scenario.run import Run

log = logging.getLogger("nncontrol")

LEDGER = ".nncontrol.json"
"""The files written here, with their digests. Only those, unchanged, may be replaced."""


def save(runs: Run | Mapping[str, Run], folder: str | Path, title: str = "") -> list[Path]:
    """Write figures, a CSV file for each run and `summary.json`, and return their paths."""
    named = {runs.name or "run": runs} if isinstance(runs, Run) else runs
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as draft:
            _write(named, Path(draft), title)
            return _move_in(Path(draft), folder)
    except OSError as error:
        raise InputError(
            f"results cannot be written: {error.strerror}.", file=str(folder)
        ) from None


def _write(runs: Mapping[str, Run], folder: Path, title: str) -> None:
    (folder / "summary.json").write_text(as_json(summary(runs, title)), encoding="utf-8")
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        _write_figure(plot(runs, title), folder / "response.png")
        for name, run in runs.items():
            if Path(name).name != name:
                raise InputError(f"{name!r} cannot be a file's name.")
            _write_csv(folder / f"{name}.csv", run.signals)
            if run.weights:
                _write_csv(folder / "weights" / f"{name}.csv", {"t": run.weights_t, **run.weights})
                _write_figure(plot_weights(run), folder / f"{name}-weights.png")
            if logged_names(run):
                _write_figure(plot_logged(run), folder / f"{name}-logged.png")
    if any("missing from font" in str(warning.message) for warning in raised):
        log.warning("The figures lack a font for some characters. Install Noto Sans CJK.")


def _write_figure(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=150)
    finally:
        plt.close(figure)


def _write_csv(path: Path, signals: Mapping[str, Array]) -> None:
    """Numbers are written in full, so they read back to the same bits."""
    table = columns(signals)
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(table)
        rows = max(1, 100_000 // len(table))
        for first in range(0, len(table["t"]), rows):
            chunk = np.column_stack([column[first : first + rows] for column in table.values()])
            writer.writerows(chunk.tolist())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_in(draft: Path, folder: Path) -> list[Path]:
    try:
        ours = dict(json.loads((folder / LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        ours = {}
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    new = {path.relative_to(draft).as_posix(): _digest(path) for path in files}
    for name, digest in new.items():
        if (folder / name).exists() and _digest(folder / name) not in (digest, ours.get(name)):
            raise InputError(
                "this file is in the way, and nncontrol did not write it as it is now. "
                "Move it, or choose another folder. Nothing was changed.",
                file=str(folder / name),
            )
    (draft / LEDGER).write_text(json.dumps(ours | new, indent=1), encoding="utf-8")
    for name in [*new, LEDGER]:
        (folder / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(folder / name)
    return [folder / name for name in new]
