import numpy as np
from scipy.special import expit
from sklearn.linear_model import Ridge

from ftd_ray.models import SSAELMRegressor
from ftd_ray.models.backend import Backend
from ftd_ray.models.sparrow import ELMFitness, sparrow_search


def test_beats_random_search_on_a_shifted_bowl_at_equal_evaluations():
    wins = 0
    for seed in range(10):
        rng, calls = np.random.default_rng(seed), []
        centre = rng.uniform(-0.7, 0.7, 5)

        def bowl(x, centre=centre, calls=calls):
            calls.append(len(x))
            assert (np.abs(x) <= 1).all()
            return ((x - centre) ** 2).sum(axis=1)

        best, history = sparrow_search(bowl, 5, 20, 60, rng)
        assert sum(calls) == 20 + 60 * 22
        assert (np.diff(history) <= 0).all()
        wins += history[-1] < bowl(rng.uniform(-1, 1, (sum(calls), 5))).min()
        assert history[-1] == bowl(best[None])[0]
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
        SSAELMRegressor(4, 20, iterations, 1e-3, 3, random_state=0).fit(X, y, groups, backend)
        for iterations in (0, 40)
    )
    assert searched.score(X, y) > start.score(X, y)
    ids = seen[0].Z[:, 1]
    assert not set(ids[seen[0].fitted]) & set(ids[seen[0].scored])
