import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import Column, Schema, Target, UserError
from ftd_ray.report.plots import forecast_plot

SCHEMA = Schema(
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
