"""Curves of single mixes: readings, predictions and intervals."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ftd_ray.data import TableSpec, UserError
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Location
from ftd_ray.durability.forecast.running import Mark
from ftd_ray.report.figures.canvas import FORMATS, Plot, name_panels, panel_letters, panels, swatch
from ftd_ray.report.figures.style import BLUE, INK, RED, Look, house_style
from ftd_ray.report.wording import labels, wrap

_BAND: Look = {"color": BLUE, "alpha": 0.18, "linewidth": 0}
_LIMIT: Look = {"color": RED, "linewidth": 0.8, "linestyle": "--"}
_MARK: Look = {"color": RED, "marker": "D", "markersize": 4}
_MOST_PANELS = 24


def forecast_plot(
    curves: pd.DataFrame,
    spec: TableSpec,
    location: Location,
    limits: Mapping[str, float] | None = None,
    simulated: bool = False,
    marks: Mapping[str, Sequence[Mark]] | None = None,
) -> None:
    """Draw a panel per mix and target, in the format that the suffix of `location` names.

    `curves` has the columns mix and target, and those of `draw_curve`. `limits` gives the level
    at which a target fails, and `marks` what is required of it.
    """
    if curves.empty:
        raise UserError("cannot draw the curves: no row has a cycle count")
    mixes, targets, names = curves["mix"].unique(), curves["target"].nunique(), labels(spec)
    drawn = mixes[: max(_MOST_PANELS // targets, 1)]
    groups = curves[curves["mix"].isin(drawn)].groupby(["mix", "target"], sort=False)
    with house_style():
        figure, axes = panels(len(groups), 2 if targets == 2 else 3, 2.2)
        key = curve_key("Forecast", curves)
        for ax, ((_, target), rows) in zip(axes, groups, strict=True):
            draw_curve(ax, rows)
            ax.set_xlabel(wrap(names[str(spec.cycles)], panel_letters(ax)))
            ax.set_ylabel(wrap(names[target], 28))
            if limits and target in limits:
                ax.axhline(limits[target], **_LIMIT)
                key["Failure limit"] = swatch(**_LIMIT)
            for mark in (marks or {}).get(str(target), ()):
                ax.plot(mark.cycles, mark.level, **_MARK)
                ax.hlines(mark.level, 0, mark.cycles, color=RED, linewidth=0.8, linestyle=":")
                key["Required"] = swatch(**_MARK)
        name_panels(axes, [str(mix) for (mix, _), _ in groups])
        some = (
            f" for the first {len(drawn)} of {len(mixes):,} mixes"
            if len(drawn) < len(mixes)
            else ""
        )
        write_plot(Plot("", "", figure, curves, f"Forecast{some}", key), location, simulated)


def write_plot(plot: Plot, location: Location, simulated: bool) -> None:
    """Save a figure in the format that the suffix of `location` names."""
    folder, name = locate(location)
    suffix = name.rpartition(".")[2].lower()
    if suffix not in FORMATS:
        raise UserError(f"cannot draw {name!r}: end the name with .png, .svg or .pdf")
    folder.write(name, plot.save([suffix], simulated)[suffix])


def draw_curve(ax: Axes, rows: pd.DataFrame) -> None:
    """One mix. Columns: cycles, measured, predicted, lower, upper."""
    curve = rows.groupby("cycles")[["predicted", "lower", "upper"]].mean()
    ax.fill_between(curve.index, curve["lower"], curve["upper"], **_BAND)
    ax.plot(
        curve.index, curve["predicted"], color=BLUE, marker="_" if len(curve) == 1 else "", mew=1
    )
    ax.plot(rows["cycles"], rows["measured"], "o", color=INK, markersize=3)


def curve_key(predicted: str, rows: pd.DataFrame) -> dict[str, Artist]:
    key: dict[str, Artist] = {
        "Measured": swatch(color=INK, marker="o", markersize=3),
        predicted: swatch(color=BLUE, linestyle="-"),
    }
    return key | ({"90% interval": Patch(**_BAND)} if rows["lower"].notna().any() else {})
