"""A design's trade-off: what each step up in the chance costs."""

from matplotlib.artist import Artist
from matplotlib.ticker import PercentFormatter

from ftd_ray.data import UserError
from ftd_ray.data.storage import Location
from ftd_ray.design import Advice
from ftd_ray.report.figures.canvas import Plot, panels, swatch
from ftd_ray.report.figures.curves import write_plot
from ftd_ray.report.figures.style import BLUE, ORANGE, RED, Look, house_style
from ftd_ray.report.wording import wrap

_FRONT: Look = {"color": BLUE, "linestyle": "-"}
_CHOSEN: Look = {"color": ORANGE, "marker": "o", "markersize": 5, "linestyle": ""}
_ASKED: Look = {"color": RED, "linewidth": 0.8, "linestyle": "--"}
_LABELS = {"co2": "CO₂ (kg per m³)", "cost": "Cost per m³"}


def tradeoff_plot(advice: Advice, location: Location) -> None:
    """Draw the best chance at each cost or CO2, in the format that `location`'s suffix names."""
    if advice.tradeoff is None or advice.chance is None:
        raise UserError("a trade-off takes a run with skill, and something to minimise or maximise")
    mixes = advice.tradeoff
    objective = mixes.columns[0]
    front, chosen = mixes[~mixes["chosen"]], mixes[mixes["chosen"]]
    reached = chosen["chance"].iloc[0] >= advice.chance
    with house_style():
        figure, (ax,) = panels(1, 2, 2.8)
        ax.step(front[objective], front["chance"], where="post", **_FRONT)
        ax.axhline(advice.chance, **_ASKED)
        ax.plot(chosen[objective], chosen["chance"], **_CHOSEN)
        ax.set(ylim=(0, 1.02), ylabel="Chance to meet the requirements")
        ax.set_xlabel(wrap(_LABELS.get(objective, objective), 60))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid()
        key: dict[str, Artist] = {
            "Best chance found": swatch(**_FRONT),
            "Chosen mixes" if reached else "Closest mixes": swatch(**_CHOSEN),
            "Chance asked for": swatch(**_ASKED),
        }
        title = "What a higher chance takes" if reached else "No mix reaches the chance"
        write_plot(Plot("tradeoff", "", figure, mixes, title, key), location, advice.simulated)
