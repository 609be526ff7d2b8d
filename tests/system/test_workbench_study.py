"""A study from the workbench, on real Ray: cancelled, resumed, and resumed after `kill -9`."""

import psutil

from ftd_ray.data import simulate, write_table
from ftd_ray.predictor import Run
from ftd_ray.study.ownership import status
from tests.serving.forms import Page
from tests.serving.server import serving, until


def test_a_study_outlives_a_cancel_an_edited_table_and_a_killed_workbench(tmp_path):
    write_table(simulate("b", mixes=16), tmp_path / "mixes.csv")
    run, asked = tmp_path / "runs" / "first", {"models": ["ridge", "svm"], "trials": "12"}

    def state():
        return (progress := status(run)) and progress.state

    with serving(tmp_path, command="app") as (process, client):
        page = Page.open(client, "/tables/mixes.csv/study").send(asked | {"name": "first"})
        assert page.response.url.path == "/studies/first/"
        until(lambda: "About" in client.get("/studies/first/progress?state=running").text)
        page = page.send(form="form[action=cancel]")
        assert "The study is stopped" in page.text() and state() == "stopped"

        (tmp_path / "mixes.csv").write_text("edited", "ascii")
        page.send(form="form[action=resume]")
        until(lambda: state() == "running")
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    left = psutil.wait_procs(children, 60)[1]
    assert state() == "stopped" and not [p for p in left if p.status() != "zombie"]

    with serving(tmp_path, command="app") as (_, client):
        assert "running" in Page.open(client, "/").text(".badge")
        until(lambda: client.get("/studies/first/progress?state=running").status_code == 205, 300)
        assert "Frost grade" in Page.open(client, "/studies/first/").text()
        assert "<h1" in client.get("/runs/first/report.html").text
    assert Run(run).trials.groupby("model").size()["svm"] == 12
