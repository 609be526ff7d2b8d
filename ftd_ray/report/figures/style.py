"""One look for every figure: fonts, colours and markers."""

import zlib
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, style
from matplotlib.colors import LinearSegmentedColormap

from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, WINNER

# Okabe and Ito's colours and Paul Tol's are made for colour-blind readers; markers differ too.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, GREY = "#222222", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#332288", "#882255", "#999933")
_MORE_COLOURS = ("#117733", "#AA4499", "#44AA99", "#CC6677", "#8C510A", "#6699CC", "#004D40")
_MARKERS = "os^Dv"
_PLAIN_MARKERS = {"mean": "X", "cycles-only": "d", SOURCE_CONTROL: "P"}
SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "#F2F2F2", RED])
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#9A7FA8", RED])
WEIGHT = LinearSegmentedColormap.from_list("weight", ["#FFFFFF", "#FBD9A0", "#EE8A3C"])
Look = dict[str, Any]
"""Keyword arguments for matplotlib."""
BACKING: Look = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}
"""The backing of text that may lie over lines or points."""
DENSE = 400
"""More points than this are one image within an SVG file, which keeps it small."""

_LATIN_FONT = "DejaVu Sans"
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
)


def house_style() -> AbstractContextManager[None]:
    """Draw and save within this, whatever the user's own matplotlib settings are."""
    sheet = Path(__file__).with_name("report.mplstyle")
    return style.context(["default", sheet, {"font.family": [*fonts(), "sans-serif"]}])


@cache
def fonts() -> list[str]:
    """The Latin font, then one for Chinese if any is installed."""
    installed = set(font_manager.get_font_names())
    return [_LATIN_FONT, *[name for name in _CJK_FONTS if name in installed][:1]]


def model_style(name: str) -> Look:
    """A model's colour and marker, which are the same in every figure of every report."""
    if name == WINNER:
        return {"color": INK, "marker": "*"}
    if name in _PLAIN_MARKERS:
        return {"color": GREY, "marker": _PLAIN_MARKERS[name]}
    names = [each for each in REGISTRY if each not in _PLAIN_MARKERS]
    index = names.index(name) if name in names else zlib.crc32(name.encode())
    colours = PALETTE + _MORE_COLOURS
    return {"color": colours[index % len(colours)], "marker": _MARKERS[index % len(_MARKERS)]}
