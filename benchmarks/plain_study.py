"""The script that a researcher would write instead of a study, for `study.py` to time.

Optuna tunes each model in turn, one process per core, with plain NumPy, scikit-learn and torch.
It has the study's models, spaces, folds, trial counts and training lengths, and like the study it
then scores each best configuration on random rows and refits it. It does not prune, blend
or save.
Both sides leave out `gp`, which scikit-learn would fit with far more work than the study does.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import optuna
import pandas as pd
import torch
from catboost import CatBoostRegressor
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits
from torch import nn

from ftd_ray.models import model_class
from ftd_ray.models.base import Params, Range
from ftd_ray.models.sparrow import Sparrows, search

MODELS = ("dnn", "lstm", "ssa-elm", "catboost", "extra-trees", "svm", "rbfnn", "elm", "ridge")
Array = np.ndarray


def ridge(X: Array, y: Array, new: Array, p: Params) -> Array:
    return Ridge(p["alpha"]).fit(X, y).predict(new)


def svm(X: Array, y: Array, new: Array, p: Params) -> Array:
    return SVR(C=p["C"], gamma=p["gamma"] / X.shape[1], epsilon=p["epsilon"]).fit(X, y).predict(new)


def rbfnn(X: Array, y: Array, new: Array, p: Params) -> Array:
    scale = MinMaxScaler().fit(X).transform
    model = KernelRidge(p["ridge"], kernel="rbf", gamma=np.log(2) / p["spread"] ** 2)
    return model.fit(scale(X), y).predict(scale(new))


def boosted(X: Array, y: Array, new: Array, p: Params) -> Array:
    shape = {"depth": p["depth"], "rsm": p["columns"], "border_count": 48, "l2_leaf_reg": p["l2"]}
    quiet = {"thread_count": 1, "silent": True, "allow_writing_files": False}
    return CatBoostRegressor(500, p["learning_rate"], **shape, **quiet).fit(X, y).predict(new)


def forest(X: Array, y: Array, new: Array, p: Params) -> Array:
    model = ExtraTreesRegressor(100, min_samples_leaf=p["leaf"], max_features=p["columns"])
    return model.fit(X, y).predict(new)


def elm(X: Array, y: Array, new: Array, p: Params, weights: Array | None = None) -> Array:
    if weights is None:
        weights = np.random.default_rng(0).uniform(-1, 1, (X.shape[1] + 1) * p["hidden"])
    W = p["scale"] * weights.reshape(-1, p["hidden"])
    H, hidden_new = (expit(rows @ W[:-1] + W[-1]) for rows in (X, new))
    return Ridge(p["ridge"]).fit(H, y).predict(hidden_new)


def ssa_elm(X: Array, y: Array, new: Array, p: Params) -> Array:
    cut = 2 * len(y) // 3

    def fitness(positions: list[Array]) -> Array:
        errors = [elm(X[:cut], y[:cut], X[cut:], p, each) - y[cut:] for each in positions[0]]
        return np.sqrt(np.mean(np.square(errors), axis=1))

    flock = Sparrows((X.shape[1] + 1) * p["hidden"], 5, np.random.default_rng(0))
    search([flock], fitness, 20)
    return elm(X, y, new, p, flock.best)


def trained(network: nn.Module, X: Array, y: Array, new: Array, **training: float) -> Array:
    inputs, targets = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    optimiser = torch.optim.AdamW(network.parameters(), training["rate"])
    for _ in range(int(training["epochs"])):
        for batch in torch.randperm(len(y)).split(int(training["batch"])):
            optimiser.zero_grad()
            noisy = inputs[batch] + training["noise"] * torch.randn_like(inputs[batch])
            nn.functional.mse_loss(network(noisy)[:, 0], targets[batch]).backward()
            optimiser.step()
    return network.eval()(torch.tensor(new, dtype=torch.float32))[:, 0].detach().numpy()


def bagged(name: str, X: Array, y: Array, new: Array, p: Params) -> Array:
    ours = model_class(name)(**model_class(name).arguments(p))
    schedule = ours._hyperparameters(pd.DataFrame(X))
    training = {"epochs": schedule.epochs, "batch": schedule.batch_size, "rate": p["learning_rate"]}
    training["noise"] = schedule.input_noise
    build = dense if name == "dnn" else Recurrent
    copies = [trained(build(X.shape[1], ours), X, y, new, **training) for _ in range(ours.copies)]
    return np.mean(copies, axis=0)


def dense(width: int, like: object) -> nn.Module:
    sizes, layers = [width, *like.layers], []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.SiLU(), nn.Dropout(like.dropout)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 1))


class Recurrent(nn.Module):
    def __init__(self, width: int, like: object) -> None:
        super().__init__()
        self.lstm, self.out = nn.LSTM(width, like.hidden), nn.Linear(like.hidden, 1)
        self.stages = torch.ones(like.stages, 1, width)
        self.stages[:, 0, -1] = torch.arange(1, like.stages + 1) / like.stages  # the cycles

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.out(self.lstm(rows * self.stages)[0][-1])


FITS = {"ridge": ridge, "svm": svm, "rbfnn": rbfnn, "elm": elm, "ssa-elm": ssa_elm}
FITS |= {"catboost": boosted, "extra-trees": forest}
FITS |= {name: partial(bagged, name) for name in ("dnn", "lstm")}


def suggest(trial: optuna.Trial, name: str, values: Range | list) -> object:
    if not isinstance(values, Range):
        return trial.suggest_categorical(name, values)
    pick = trial.suggest_int if isinstance(values.low, int) else trial.suggest_float
    return pick(name, values.low, values.high, log=values.log)


def tune(path: str, trials: int, model: str) -> float:
    table = pd.read_csv(path)
    X, y = table.drop(columns=["Source", "Mix", "D_N"]).to_numpy(float), table["D_N"].to_numpy()
    y = (y - y.mean()) / y.std()

    def error(point: Params, folds: object) -> float:
        squares = []
        for train, test in folds:
            scale = StandardScaler().fit(X[train]).transform
            predicted = FITS[model](scale(X[train]), y[train], scale(X[test]), point)
            squares.append((predicted - y[test]) ** 2)
        return float(np.sqrt(np.concatenate(squares).mean()))

    def objective(trial: optuna.Trial) -> float:
        point = {
            name: suggest(trial, name, each) for name, each in model_class(model).space.items()
        }
        return error(point, GroupKFold(5).split(X, y, table["Mix"]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=0))
    for point in model_class(model).first_trials:
        study.enqueue_trial(point)
    with threadpool_limits(1):
        study.optimize(objective, trials)
        error(study.best_params, KFold(5, shuffle=True, random_state=0).split(X))
        error(study.best_params, [(slice(None), slice(1))])
    return study.best_value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--trials", type=int, required=True)
    options = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        scores = pool.map(partial(tune, options.table, options.trials), MODELS)
        print(dict(zip(MODELS, scores, strict=True)))


if __name__ == "__main__":
    main()
