"""Explanations of real saved models."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import simulate, write_table
from ftd_ray.explain import BASE, explain, token_weights
from ftd_ray.explain.words import occlusion
from ftd_ray.predictor import Predictor
from tests.refusals import refused


@pytest.mark.parametrize("run", ["numeric_run", "text_run"])
def test_every_model_adds_up_and_the_winner_is_its_members_blend(run, request):
    predictor = Predictor(request.getfixturevalue(run))
    X = predictor.run.table.inputs[:4]
    found = {name: explain(predictor, X, name, budget=32) for name in predictor.names}
    for name, each in found.items():
        total = each.base + each.values.sum(axis=1)
        np.testing.assert_allclose(total, predictor.values(X, name), atol=1e-3)
    blend = sum(weights * found[name].values for name, weights in predictor.members().items())
    np.testing.assert_allclose(found["winner"].values, blend, atol=1e-3)


def test_command_writes_values_and_token_weights(text_run, tmp_path):
    write_table(simulate("a", seed=9, mixes=3, words=12)[2:4], table := tmp_path / "mixes.csv")
    out, tokens = tmp_path / "shap.csv", tmp_path / "tokens.csv"
    line = ["explain", text_run, table, "--out", out, "--tokens", tokens]
    result = CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    predictor, values = Predictor(text_run), pd.read_csv(out, keep_default_na=False)
    assert set(values["feature"]) == {BASE, *predictor.spec.input_names}
    predicted = predictor.predict(table)
    for target, totals in values.groupby(["row", "target"])["shap"].sum().unstack().items():
        np.testing.assert_allclose(totals, predicted[f"{target} predicted"], atol=1e-3)
    words = pd.read_csv(tokens)
    assert set(words["column"]) == set(predictor.spec.text_names)
    assert words[["weight", "RDME effect"]].notna().all(axis=None)


def test_a_words_effect_is_what_the_prediction_loses_without_it():
    def predict(rows):
        return 2.0 * rows["a"].str.contains("salt") - rows["b"].str.count("air") + rows["x"]

    X = pd.DataFrame({"a": ["road salt, salt", ""], "b": ["air", "no air"], "x": [1.0, 5.0]})
    effects = occlusion(lambda rows: predict(rows).to_numpy(), X, ["a", "b"])
    assert effects.drop(columns="target").to_numpy().tolist() == [
        [0, "a", "road", 0],
        [0, "a", "salt", 2],
        [0, "b", "air", -1],
        [1, "b", "no", 0],
        [1, "b", "air", -1],
    ]


def test_token_weights_need_a_text_model(numeric_run):
    predictor = Predictor(numeric_run)
    with refused("no-text-model"):
        token_weights(predictor, predictor.run.table.inputs[:1])
