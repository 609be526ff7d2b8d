"""Five-fold cross-validation of `dnn`, batched, against a plain torch loop for each fold.

Both train the same network by the paper's recipe for the same epochs, on one core.
"""

import argparse
import time

import numpy as np
import torch
from plain_networks import PlainNetwork

from ftd_ray.data import load_table, simulate
from ftd_ray.data.splits import grouped_folds
from ftd_ray.models.dnn import PAPER_A, DNNRegressor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)

    table = load_table(simulate("b", mixes=112))
    X, Y, groups = table.inputs, table.targets.to_numpy(), table.groups("mix")
    folds = grouped_folds(groups, 5, seed=0)
    subsets = [fold.train for fold in folds]

    def plain(epochs: int, seed: int) -> list:
        return [PlainNetwork(epochs, seed).fit(X.iloc[rows], Y[rows]) for rows in subsets]

    def batched(epochs: int, seed: int) -> list:
        model = DNNRegressor(**PAPER_A, epochs=epochs, validate=False, random_state=seed)
        return model.fit_each(X, Y, groups, subsets)

    seconds: dict = {plain: [], batched: []}
    errors: dict = {plain: [], batched: []}
    for form in seconds:
        form(1, 0)  # first calls pay for imports
    for seed in range(options.repeats):
        for form in seconds:
            started = time.process_time()
            models = form(options.epochs, seed)
            seconds[form].append(time.process_time() - started)
            pairs = zip(models, folds, strict=True)
            misses = [model.predict(X.iloc[test]) - Y[test] for model, (_, test) in pairs]
            errors[form].append(np.sqrt(np.mean(np.concatenate(misses) ** 2)))

    print(f"{len(X):,} simulated rows, {options.epochs} epochs, median of {options.repeats}\n")
    print("| Form | CPU seconds | Speed-up | Held-out RMSE |\n|---|---|---|---|")
    for form, times in seconds.items():
        gain = np.median(seconds[plain]) / np.median(times)
        error = np.median(errors[form])
        print(f"| {form.__name__} | {np.median(times):.2f} | {gain:.1f}x | {error:.4f} |")


if __name__ == "__main__":
    main()
