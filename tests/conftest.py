import os

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

import ftd_ray


def _study_in_process(table, out, **options):
    quiet = {"in_process": True, "report": False, "progress": False}
    return ftd_ray.run_study(table, out=out, **quiet | options)


@pytest.fixture(scope="session", autouse=True)
def _records_apart_from_the_users(tmp_path_factory):
    os.environ["FTD_WRITTEN_FOLDER"] = str(tmp_path_factory.mktemp("written"))


@pytest.fixture(scope="session")
def study_in_process():
    """`run_study` with its fits run here, for tests that are not about Ray.

    tests/study/test_tune.py shows that the results are those of a study on Ray.
    """
    return _study_in_process


@pytest.fixture(scope="session")
def numeric_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("numeric") / "run"
    models = "ridge,svm,elm,gp,extra-trees"
    _study_in_process(ftd_ray.simulate("b", mixes=24), out, models=models, trials=2)
    return out


@pytest.fixture(scope="session")
def text_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("text") / "run"
    table = ftd_ray.simulate("a", mixes=16, sources=8, words=12, cycles=(0, 50, 100, 200, 300))
    _study_in_process(table, out, models="ridge,svm,dnn,mdl-gru,mdl-msa", trials=1, folds=3)
    return out
