"""Figures of output, error, control, weights and logged state."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nncontrol.blocks.state import Array
from nncontrol.errors import InputError
from nncontrol.report.columns import columns
from nncontrol.report.style import COLOURS, styled, thinned
from nncontrol.scenario.run import Run

DRAWN_ELSEWHERE = ("t", "r", "y", "u", "y_ref", "u_demand", "y_measured")
MOST_LINES, MOST_LABELS, MOST_PANELS = 64, 8, 12
GUIDE: dict[str, Any] = {"color": "#222222", "linewidth": 1.0, "zorder": 3}


def plot(runs: Run | Mapping[str, Run], title: str = "") -> Figure:
    """Outputs, between the samples too, then errors and inputs, with a line for each run."""
    named = {runs.name: runs} if isinstance(runs, Run) else runs
    experiment = next(iter(named.values())).experiment
    outputs, inputs = experiment.r.shape[1], len(experiment.plant.u_start)
    t = experiment.t[: max(2, *(len(run.t) for run in named.values()))]
    with styled():
        labels = [*_channels("output y", outputs), *_channels("error e", outputs)]
        figure, axes = _panels([*labels, *_channels("control u", inputs)], title, tall=outputs)
        legend = {}
        for i in range(outputs):
            is_level = experiment.references[i].piecewise_constant
            r = thinned(t[: experiment.steps], experiment.r[: len(t), i])
            style = "steps-post" if is_level else "default"
            (legend["reference"],) = axes[i].plot(*r, "--", drawstyle=style, **GUIDE)
            if experiment.y_ref is not None:
                y_ref = thinned(t[: experiment.steps], experiment.y_ref[: len(t), i])
                (legend["reference model"],) = axes[i].plot(*y_ref, ":", **GUIDE)
        drawn = {name: _draw_run(axes, run, n) for n, (name, run) in enumerate(named.items())}
        for (name, run), lines in zip(named.items(), drawn.values(), strict=True):
            legend[f"{name} (stopped at t = {run.stop.t:g})" if run.stop else name] = lines[0]
        _keep_in_view(axes, [drawn[name] for name, run in named.items() if _ran_away(run)])
        _mark_limits(axes[2 * outputs :], experiment.hardware.low, experiment.hardware.high)
        for change in experiment.changes[:50]:
            for panel in axes if change.k < len(t) else ():
                legend["event"] = panel.axvline(t[change.k], color="#999999", lw=0.8, ls="-.")
        axes[0].legend(
            legend.values(),
            legend,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=min(5, len(legend)),
        )
    return figure


def plot_weights(run: Run) -> Figure:
    """The history of each learned array. Of a large one, the weights that move most are drawn."""
    if not run.weights:
        raise InputError(f"{run.name} has no weights. Mark them with nncontrol.learned(...).")
    with styled():
        shown = dict(list(run.weights.items())[:MOST_PANELS])
        figure, axes = _panels(list(shown), f"Weights of {run.name}")
        for panel, (name, history) in zip(axes, shown.items(), strict=True):
            _draw_many(panel, run.weights_t, columns({name.rpartition(".")[2]: history}))
    return figure


def logged_names(run: Run) -> list[str]:
    return [name for name in run.signals if name not in DRAWN_ELSEWHERE]


def plot_logged(run: Run, names: Sequence[str] | None = None) -> Figure:
    """Logged signals, a panel each. An identifier's prediction comes with its error."""
    panels = {}
    for name in names or logged_names(run)[:MOST_PANELS]:
        short = name.rpartition(".")[2]
        panels[name] = columns({short: run[name]})
        if short == "y_model":
            measured = run.signals.get("y_measured", run.y)
            panels[name] = columns({"y": measured}) | panels[name]
            panels[f"y - {name}"] = columns({"error": measured - run[name]})
    if not panels:
        raise InputError(f"{run.name} logged nothing more. Name some state in its `log`.")
    with styled():
        figure, axes = _panels(list(panels), f"Logged in the run of {run.name}")
        for panel, lines in zip(axes, panels.values(), strict=True):
            _draw_many(panel, run.t, lines)
    return figure


def _channels(label: str, count: int) -> list[str]:
    return [label] if count == 1 else [f"{label}{i + 1}" for i in range(count)]


def _panels(labels: list[str], title: str, tall: int = 0) -> tuple[Figure, list[Axes]]:
    heights = [2.8 if row < tall or len(labels) == 1 else 1.8 for row in range(len(labels))]
    figure, grid = plt.subplots(
        len(labels),
        sharex=True,
        squeeze=False,
        figsize=(9, sum(heights) + 0.9),
        height_ratios=heights,
    )
    axes = list(grid[:, 0])
    for panel, label in zip(axes, labels, strict=True):
        panel.set_ylabel(label.replace(".", ".\n", 1) if len(label) > 20 else label)
    axes[-1].set_xlabel("time")
    figure.align_ylabels()
    if title:
        figure.suptitle(title, fontweight="bold", wrap=True)
    return figure, axes


def _draw_run(axes: list[Axes], run: Run, number: int) -> list[Any]:
    """The run's line in each panel."""
    points = min(10, 4_000 // max(len(run.t), 1))  # in a longer run they could not be seen
    fine_t, fine_y = run.between_samples(max(points, 1))
    dashes = ["-", (0, (4, 1.5)), (0, (1, 1))][number // len(COLOURS) % 3]
    look: dict[str, Any] = {"color": COLOURS[number % len(COLOURS)], "linestyle": dashes}
    dots = {"marker": "o", "markersize": 3} if len(run.t) <= 60 else {}
    every = (len(fine_t) - 1) // max(len(run.t) - 1, 1) or 1
    series: list[tuple[Array, Array, dict[str, Any]]] = [
        *((fine_t, y, {"markevery": every, **dots}) for y in columns({"": fine_y}).values()),
        *((run.t, e, dots) for e in columns({"": run.e}).values()),
        *((run.t, u, {"drawstyle": "steps-post", "lw": 1}) for u in columns({"": run.u}).values()),
    ]
    return [
        panel.plot(*thinned(t, values), **look, **extra)[0]
        for panel, (t, values, extra) in zip(axes, series, strict=True)
    ]


def _ran_away(run: Run) -> bool:
    size = max(np.abs(run.experiment.r).max(), np.abs(run.experiment.y_start).max())
    return bool(run.stop or np.abs(run.y).max(initial=0) > 100 * size > 0)


def _keep_in_view(axes: list[Axes], runaways: list[list[Any]]) -> None:
    """A run that blows up leaves the picture, so that the others stay readable."""
    if not runaways or len(runaways) == len(axes[-1].lines):
        return
    for row, panel in enumerate(axes):
        others = [line for line in panel.lines if all(line is not run[row] for run in runaways)]
        values = np.concatenate([np.asarray(line.get_ydata()) for line in others])
        room = 0.6 * np.ptp(values) or np.abs(values).max() or 1.0
        panel.set_ylim(values.min() - room, values.max() + room)


def _mark_limits(axes: list[Axes], low: Array, high: Array) -> None:
    for panel, pair in zip(axes, zip(low, high, strict=True), strict=True):
        bottom, top = panel.get_ylim()
        for limit in pair:
            if bottom <= limit <= top:
                panel.axhline(limit, color="#999999", linewidth=0.8, linestyle=":", zorder=1)


def _draw_many(panel: Axes, t: Array, lines: dict[str, Array]) -> None:
    names = list(lines)
    if len(names) > MOST_LINES and len(t):
        names = sorted(names, key=lambda name: -np.ptp(lines[name]))[:MOST_LINES]
        note = f"the {MOST_LINES} of {len(lines)} that move most"
        panel.set_title(note, loc="right", fontsize=8, color="#555555")
    labelled = len(names) <= MOST_LABELS
    drawn = [
        panel.plot(*thinned(t, lines[name]), linewidth=1.2 if labelled else 0.7)[0]
        for name in names[:MOST_LINES]
    ]
    if labelled and len(names) > 1:
        panel.legend(drawn, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
