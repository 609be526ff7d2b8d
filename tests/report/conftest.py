import pytest

from ftd_ray.predictor import Predictor


@pytest.fixture(scope="session")
def make_run(tmp_path_factory, study_in_process):
    """A small real study of a table, as a `Predictor`."""

    def make(table, **options):
        out = tmp_path_factory.mktemp("report") / "run"
        study_in_process(table, out, **{"trials": 1, "folds": 3} | options)
        return Predictor(out)

    return make
