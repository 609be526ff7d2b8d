import html
import io
import pickle
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from ftd_ray.cli import main
from ftd_ray.data import load_table, simulate
from ftd_ray.predictor import Predictor
from ftd_ray.report import drawing, style
from ftd_ray.report.blocks import Paragraph, Problem
from ftd_ray.report.build import write_report
from ftd_ray.report.sections import SECTIONS, data, methods

AWKWARD = {
    "W": "用水量 (kg/m³)",
    "C": "cost $x^2$ \\frac",
    "MA": "_hidden",
    "AEA": "<script>alert(1)</script>",
    "CT": "Curing temperature of the specimens in the water bath before the first cycle (°C)",
    "A": "=1+1",
}


class Report:
    def __init__(self, predictor, spread=map):
        self.run = predictor.run
        self.folder = Path(write_report(predictor, spread)).parent
        self.source = (self.folder / "report.html").read_text(encoding="utf-8")
        self.text = html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", self.source))
        self.sections = set(re.findall(r'<section id="(\w+)"', self.source))
        self.figures = {path.stem for path in self.folder.glob("figures/*.svg")}
        assert "is incomplete" not in self.text

    def words(self, figure):
        """The text of an SVG figure, without spaces, since a line may break anywhere."""
        root = ElementTree.parse(self.folder / f"figures/{figure}.svg").getroot()
        return "".join("".join(root.itertext()).split())

    def numbers(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")


@pytest.fixture(scope="module")
def awkward(make_run):
    frame = simulate("b", mixes=14)[[*AWKWARD, "NFTC", "D_N"]].rename(columns=AWKWARD)
    predictor = make_run(
        load_table(frame, target="D_N", cycles="NFTC"),
        ("mean", "svm", "ridge"),
        paper=True,
        unsaved=["svm"],
        skipped={"gp": "it failed: <b>singular</b>"},
        notes=["A note from the study."],
    )
    folder = Path(str(predictor.run.folder))

    def far_away(function, jobs):
        packed = pickle.dumps((function, jobs))
        hidden = folder.rename(folder.with_name("out-of-reach"))
        function, jobs = pickle.loads(packed)
        answers = pickle.dumps([function(job) for job in jobs])
        hidden.rename(folder)
        return pickle.loads(answers)

    return Report(predictor, far_away)


def test_the_papers_figures_come_in_three_formats(awkward):
    expected = "scores parity-mix parity-test taylor-radar-mix taylor-radar-test samples-test "
    expected += "errors-by-group curves forecasts shap shap-dependence shap-force lasso "
    assert set(f"{expected} histograms correlations".split()) <= awkward.figures
    for name in awkward.figures:
        assert round(Image.open(awkward.folder / f"figures/{name}.png").info["dpi"][0]) == 300
        assert awkward.numbers(f"figures/{name}")["simulated"].all()
        assert "Simulateddata" in awkward.words(name)


def test_nothing_is_cut_off_at_a_figures_edge(awkward):
    for name in awkward.figures:
        pixels = np.asarray(Image.open(awkward.folder / f"figures/{name}.png").convert("L"))
        assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) == 255, name


@pytest.mark.parametrize("figure", ["shap", "lasso", "histograms", "correlations"])
def test_names_are_drawn_as_typed(awkward, figure):
    for name in AWKWARD.values():
        assert "".join(name.split()) in awkward.words(figure)


def test_users_text_stays_text(awkward):
    assert "<script" not in awkward.source
    assert "<b>singular" not in awkward.source
    assert AWKWARD["AEA"] in awkward.text
    assert "'=1+1" in list(awkward.numbers("tables/statistics")["Column"])


def test_the_first_screen_gives_the_conclusions(awkward):
    first = awkward.source.partition("</header>")[0]
    for phrase in ("the winner is ridge", "a new mix", "gp has no score", "A note from the study."):
        assert phrase in first
    assert re.search(r"most (is|are) NFTC \(\d+%\)", first)


def test_tables_and_figures_hold_the_runs_numbers(awkward):
    scores = awkward.run.scores.set_index(["holdout", "model"])["rmse"]
    paper = awkward.numbers("tables/train-test-all").set_index("Model").loc["svm"]
    assert paper["RMSE, train"] == pytest.approx(scores["train", "svm"])
    assert paper["RMSE, test"] == pytest.approx(scores["test", "svm"])
    assert paper["RMSE, unseen mixes"] == pytest.approx(scores["mix", "svm"])

    points = awkward.numbers("figures/parity-mix")
    error = np.sqrt(np.mean((points["svm"] - points["measured"]) ** 2))
    assert error == pytest.approx(scores["mix", "svm"])
    taylor = awkward.numbers("figures/taylor-radar-mix").set_index("model").loc["svm"]
    assert taylor["correlation"] == pytest.approx(points["svm"].corr(points["measured"]))
    assert {"exponential", "Weibull"} < set(awkward.numbers("tables/laws")["Law or model"])


def test_the_force_plot_adds_up_to_the_prediction(awkward):
    force = awkward.numbers("figures/shap-force")
    row = awkward.run.table.inputs.iloc[force["row"][:1]]
    predicted = Predictor(awkward.folder).values(row).item()
    assert force["base"][0] + force["shap"].sum() == pytest.approx(predicted)


def test_eight_rows_of_categories_leave_sections_out(make_run):
    cells = "Cement,Curing,Strength\n" + "\n".join(
        f"{cement},{curing},{30 + 5 * i + j}"
        for i, cement in enumerate("ABCD")
        for j, curing in enumerate(["air", "water"])
    )
    report = Report(make_run(load_table(pd.read_csv(io.StringIO(cells)), target="Strength")))
    assert not report.sections & {"curves", "laws", "words", "protocol"}
    assert not report.figures & {"correlations", "shap-dependence", "losses"}
    assert {"scores", "shap", "histograms"} <= report.figures
    assert "imulated" not in report.text + report.words("scores")


def test_a_text_study_has_a_figure_per_target_and_token_weights(text_run, tmp_path):
    report = Report(Predictor(shutil.copytree(text_run, tmp_path / "run")))
    assert {"scores-1-mlr", "scores-2-rdme", "losses", "training-time"} <= report.figures
    (tokens, *_) = (name for name in report.figures if name.startswith("tokens-"))
    assert tokens.replace("tokens", "word-clouds") in report.figures
    for token in report.numbers(f"figures/{tokens}")["token"]:
        assert str(token) in report.words(tokens)
    assert "fast update" in report.text


def test_methods_follow_the_settings(awkward):
    predictor = Predictor(awkward.folder)
    settings = predictor.run.manifest.settings

    def text():
        return " ".join(block.text for block in methods.blocks(predictor))

    for phrase in ("seed 7", "numpy 2", "63 for testing", "2-fold", "126 rows of 14 mixes"):
        assert phrase in text()
    assert "encoders" not in text()
    predictor.run.summary.params["mdl-msa"] = {}
    settings |= {"preset": "paper-mdl", "encoder_update": "step", "time_limit": 45.0}
    for phrase in ("updated after every batch", "set to 0", "time limit of 45 s"):
        assert phrase in text()


@pytest.fixture
def draw_data(awkward):
    (section,) = (section for section in SECTIONS if section.module == "data")
    return lambda: drawing.draw_section(section, Predictor(awkward.folder))


def test_a_missing_font_is_reported(draw_data, monkeypatch):
    monkeypatch.setattr(style, "fonts", lambda: ["DejaVu Sans"])
    assert draw_data()[-1] == drawing.MISSING_FONT


def test_a_failing_section_says_so_and_keeps_its_earlier_blocks(draw_data, monkeypatch):
    def blocks(_):
        yield Paragraph("So far, so good.")
        raise MemoryError("no room")

    monkeypatch.setattr(data, "blocks", blocks)
    kept, problem = draw_data()
    assert kept == Paragraph("So far, so good.")
    assert isinstance(problem, Problem)
    assert "no room" in problem.text


def test_the_command_refuses_a_folder_that_is_no_run(tmp_path):
    result = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert result.exit_code == 2
    assert "not a run folder" in result.output
