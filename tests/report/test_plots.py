from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from ftd_ray.data import Column, TableSpec, Target, UserError
from ftd_ray.report.figures.canvas import Plot
from ftd_ray.report.figures.curves import forecast_plot
from ftd_ray.report.figures.style import house_style
from ftd_ray.report.study.shap_plots import force

SCHEMA = TableSpec(
    inputs=(Column(name="Cycles", kind="number"),),
    targets=(Target(name="RDME", unit="%"),),
    cycles="Cycles",
)


def curves(mixes):
    one = pd.DataFrame({"cycles": [0, 100, 200], "measured": [100, 90, np.nan]})
    one = one.assign(predicted=[100, 90, 75], lower=[100, 88, 65], upper=[100, 92, 85])
    return pd.concat(one.assign(mix=f"${mix}$", target="RDME") for mix in range(mixes))


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_the_suffix_decides_the_format(tmp_path, suffix, start):
    forecast_plot(curves(1), SCHEMA, tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)


def test_a_plot_says_what_it_shows_and_what_it_leaves_out(tmp_path):
    forecast_plot(curves(25), SCHEMA, tmp_path / "plot.svg", {"RDME": 60}, simulated=True)
    drawn = (tmp_path / "plot.svg").read_text()
    for phrase in ("first 24 of 25 mixes", "Failure limit", "Simulated data", "RDME (%)", "$23$"):
        assert phrase in drawn


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"\.png, \.svg or \.pdf"):
        forecast_plot(curves(1), SCHEMA, tmp_path / "plot.docx")
    assert not list(tmp_path.iterdir())


def test_long_names_in_a_force_plot_stay_apart():
    names = [f"Curing temperature of specimen {at} (°C)" for at in range(6)]
    values = pd.Series([0.5, 0.02, 0.015, -0.01, 0.01, 0.001], names)
    with house_style():
        figure = force(values, pd.Series(20.0, names), base=1.0)
        Plot("force", "", figure, values.to_frame()).save([], simulated=False)
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes = [Text.get_window_extent(text, renderer) for text in figure.axes[0].texts]
    assert len(boxes) == 7
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
