import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import Ridge

from ftd_ray.models import SSAELMRegressor
from ftd_ray.models.backend import Backend
from ftd_ray.models.sparrow import ELMFitness, Sparrows, search


def test_beats_random_search_on_a_shifted_bowl_at_equal_evaluations():
    wins = 0
    for seed in range(10):
        rng, calls = np.random.default_rng(seed), []
        centre = rng.uniform(-0.7, 0.7, 5)

        def bowl(positions, centre=centre, calls=calls):
            (x,) = positions
            calls.append(len(x))
            assert (np.abs(x) <= 1).all()
            return ((x - centre) ** 2).sum(axis=1)

        flock = Sparrows(5, 20, rng)
        search([flock], bowl, 60)
        assert sum(calls) == 20 + 60 * 22
        wins += flock.f.min() < bowl([rng.uniform(-1, 1, (sum(calls), 5))]).min()
        assert flock.f.min() == bowl([flock.best[None]])[0]
    assert wins >= 9


def test_fitness_is_the_held_out_error_of_a_ridge_on_the_hidden_layer():
    rng = np.random.default_rng(0)
    Z, y, positions = rng.normal(size=(60, 3)), rng.normal(size=60), rng.uniform(-1, 1, (5, 4 * 7))
    expected = []
    for weights in 2 * positions.reshape(5, 4, 7):
        H = expit(Z @ weights[:3] + weights[3])
        error = Ridge(0.3).fit(H[:40], y[:40]).predict(H[40:]) - y[40:]
        expected.append(np.sqrt(np.mean(error**2)))
    fitness = ELMFitness(Z, y, slice(40), slice(40, None), ridge=0.3, scale=2)
    np.testing.assert_allclose(fitness(positions), expected)


def test_search_improves_on_its_start_and_scores_whole_groups():
    rng, groups, seen = np.random.default_rng(0), np.repeat(np.arange(40), 5), []
    X = np.column_stack([rng.uniform(-2, 2, 200), groups])
    y = np.sin(2 * X[:, 0])
    backend = Backend(spread=lambda fitness: seen.append(fitness) or fitness)
    start, searched = (
        SSAELMRegressor(4, 20, iterations, ridge=1e-3, scale=3, random_state=0).fit(
            X, y, groups, backend
        )
        for iterations in (0, 40)
    )
    assert searched.score(X, y) > start.score(X, y)
    ((fitness,),) = seen[0].args
    ids = fitness.Z[:, 1]
    assert not set(ids[fitness.fitted]) & set(ids[fitness.scored])


def test_folds_and_targets_searched_in_step_end_as_they_would_alone():
    rng, groups = np.random.default_rng(0), np.arange(90) // 3
    X, Y = pd.DataFrame(rng.normal(size=(90, 3)), columns=list("abc")), rng.normal(size=(90, 2))
    X.loc[0, "a"] = np.nan  # which gives one fold a column more
    model, subsets = SSAELMRegressor(8, random_state=0), [np.arange(60), np.arange(30, 90)]
    for rows, together in zip(subsets, model.fit_each(X, Y, groups, subsets), strict=True):
        alone = model.fit(X.iloc[rows], Y[rows, 1], groups[rows])
        np.testing.assert_allclose(together.predict(X)[:, 1], alone.predict(X))
