import pytest

from ftd_ray.data import load_rows, simulate
from ftd_ray.data.remarks import concerns_of, in_words
from ftd_ray.predictor import Predictor
from ftd_ray.serving.api.batching import Prediction, predict_batch
from ftd_ray.serving.api.bodies import records


def test_one_call_per_model_and_a_failure_stays_with_its_own_request(numeric_run, monkeypatch):
    predictor, table = Predictor(numeric_run), simulate("b", seed=3, mixes=3)
    parts = [(table[1:3], "winner"), (table[10:11], "ridge"), (table[20:24], "winner")]
    batch = [Prediction(load_rows(rows, predictor.spec), model) for rows, model in parts]
    expected = [
        ([pytest.approx(row) for row in records(in_words(one))], sum(map(bool, concerns_of(one))))
        for one in (predictor.answer(*each) for each in batch)
    ]
    columns, calls = predictor.columns, []

    def fragile(X, model):
        calls.append(len(X))
        if (X[predictor.spec.cycles] == 13).any():
            raise FloatingPointError
        return columns(X, model)

    monkeypatch.setattr(predictor, "columns", fragile)
    assert predict_batch(predictor, batch) == expected
    assert calls == [6, 1]

    unlucky = load_rows(table[:1].assign(**{predictor.spec.cycles: 13}), predictor.spec)
    failure, *others = predict_batch(predictor, [Prediction(unlucky, "winner"), *batch])
    assert isinstance(failure, FloatingPointError)
    assert others == expected


def test_a_users_own_flags_column_survives_a_batch(numeric_run):
    predictor = Predictor(numeric_run)
    rows = load_rows(simulate("b", mixes=2)[:2].assign(flags="mine"), predictor.spec)
    [(answer, _)] = predict_batch(predictor, [Prediction(rows, "winner")])
    assert answer == [pytest.approx(row) for row in records(in_words(predictor.answer(rows)))]
    assert answer[0]["flags"] == "mine"
