import pytest

from ftd_ray.data import load_rows, simulate
from ftd_ray.predictor import Predictor
from ftd_ray.serving.batching import Job, predict_batch
from ftd_ray.serving.bodies import records


def test_one_call_per_model_and_a_failure_stays_with_its_own_request(numeric_run, monkeypatch):
    predictor, table = Predictor(numeric_run), simulate("b", seed=3, mixes=3)
    parts = [(table[1:3], "winner"), (table[10:11], "ridge"), (table[20:24], "winner")]
    jobs = [Job(load_rows(rows, predictor.spec), model) for rows, model in parts]
    expected = [[pytest.approx(row) for row in records(predictor.answer(*job))] for job in jobs]
    columns, calls = predictor.columns, []

    def fragile(X, model):
        calls.append(len(X))
        if (X[predictor.spec.cycles] == 13).any():
            raise FloatingPointError
        return columns(X, model)

    monkeypatch.setattr(predictor, "columns", fragile)
    assert predict_batch(predictor, jobs) == expected
    assert calls == [6, 1]

    unlucky = load_rows(table[:1].assign(**{predictor.spec.cycles: 13}), predictor.spec)
    failure, *others = predict_batch(predictor, [Job(unlucky, "winner"), *jobs])
    assert isinstance(failure, FloatingPointError)
    assert others == expected
