"""The comparison of some runs, for a terminal."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from nncontrol.analysis.requirements import worst
from nncontrol.scenario.run import Run

WHOLE_RUN = {"IAE": "iae", "RMSE": "rmse", "u travel": "control_variation"}
WORST_STEP = {"overshoot %": "overshoot", "settling": "settling_time"}
COLOURS = {"stable": "green", "unstable": "red"}


def comparison(runs: Mapping[str, Run], title: str = "") -> Group:
    """A row of metrics for each run, then each verdict's reason and each requirement."""
    has_steps = any(worst(run.metrics, "overshoot") is not None for run in runs.values())
    shown = WHOLE_RUN | (WORST_STEP if has_steps else {})
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("controller", overflow="fold")
    for heading in shown:
        table.add_column(heading, justify="right", overflow="fold")
    table.add_column(" verdict", no_wrap=True)
    for name, run in runs.items():
        verdict = run.stability.verdict
        cells = [_number(worst(run.metrics, metric)) for metric in shown.values()]
        table.add_row(Text(name), *cells, Text(f" {verdict}", COLOURS.get(verdict, "yellow")))
    notes = Table.grid(padding=(0, 2))
    notes.add_column(style="bold", overflow="fold")
    for name, run in runs.items():
        notes.add_row(Text(name), Group(*_notes(run)))
    heading = [Text(title, "bold")] if title else []
    legend = "Overshoot and settling are at the worst step; a dash means that one did not settle.\n"
    return Group(*heading, table, *([Text(legend, "dim")] if has_steps else []), notes)


def _notes(run: Run) -> Iterator[RenderableType]:
    stability = run.stability
    margins = {
        "Gain margin {}.": stability.gain_margin,
        "Phase margin {}°.": stability.phase_margin,
    }
    found = [words.format(_number(value)) for words, value in margins.items() if value is not None]
    yield Text(" ".join([f"{stability.reason[:-1]} ({stability.basis}).", *found]))
    if run.derived:
        designed = ", ".join(f"{key} = {_number(value)}" for key, value in run.derived.items())
        yield Text(f"Derived from the plant: {designed}.")
    if run.asked:
        given = {"derivatives": "{} derivative(s)", "preview": "a preview of {} samples"}
        words = " and ".join(given[key].format(count) for key, count in run.asked.items())
        yield Text(f"It was given {words} of the reference.")
    for check in run.requirements:
        relation = "is" if check.name == "verdict" else "at most"
        line = (
            f" {check.name} {relation} {_number(check.limit)}: measured {_number(check.measured)}"
        )
        yield Text.assemble(("pass", "green") if check.passed else ("FAIL", "bold red"), line)


def _number(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_number, value))}]"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e6 else f"{value:.4g}"
    return "-" if value is None else str(value)
