"""The look that all figures share."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager

from nncontrol.blocks.state import Array

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#555555"]
CJK_FONTS = ["Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Heiti TC", "WenQuanYi Zen Hei"]
MOST_POINTS = 8_000


@functools.cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(font for font in CJK_FONTS if font in installed)]


@contextmanager
def styled() -> Iterator[None]:
    settings: Any = {
        "font.family": _fonts(),
        "font.size": 10,
        "text.parse_math": False,  # users' titles stay text
        "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
        "axes.grid": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.xmargin": 0,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-4, 5),
        "grid.color": "#E8E8E8",
        "lines.linewidth": 1.3,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
    }
    with mpl.rc_context(settings):
        yield


def thinned(t: Array, values: Array) -> tuple[Array, Array]:
    """Few enough points to draw quickly, with every peak kept."""
    if len(t) <= MOST_POINTS:
        return t, values
    width = -(-2 * len(t) // MOST_POINTS)
    groups = np.pad(values, (0, -len(t) % width), mode="edge").reshape(-1, width)
    firsts = np.arange(len(groups)) * width
    keep = np.unique([firsts + groups.argmin(axis=1), firsts + groups.argmax(axis=1)])
    return t[keep], values[keep]
