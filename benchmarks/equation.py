"""The `equation` model's RMSE on the real tables' five fixed folds. Takes a few seconds."""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ftd_ray
from ftd_ray.models import EquationRegressor
from ftd_ray.models.formula import parts

TABLES = {
    "freeze_thaw_strength": {
        "target": "Strength loss (%)",
        "cycles": "FTC (No.)",
        "source": "Source",
        "ignore": ["Standard"],
    },
    "uci_strength": {"target": "Strength (MPa)", "cycles": "Age (d)"},
    "boxcrete": {"target": "Strength (Mean)", "cycles": "Time"},
    "uhpc_text": {"target": "Strength 28d (MPa)", "source": "Source"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    for (name, roles), products in product(TABLES.items(), (False, True)):
        cells = pd.read_csv(data / f"{name}.csv")
        folds = cells.pop("fold").to_numpy()
        table = ftd_ray.load_table(cells, **roles)
        spec, y = table.spec, table.targets.to_numpy()
        quantities = [(target.quantity, target.whole) for target in spec.targets]
        model = EquationRegressor(
            products=products,
            cycles=spec.cycles,
            ingredients=spec.ingredients,
            quantities=quantities,
        )
        groups = table.groups("mix" if spec.cycles else "source")
        training = [np.flatnonzero(folds != fold) for fold in range(5)]
        started, predicted = time.process_time(), np.empty_like(y)
        fitted = model.fit_each(table.inputs, y, groups, training)
        seconds = (time.process_time() - started) / len(fitted)
        terms = []
        for fold, each in enumerate(fitted):
            predicted[folds == fold] = each.predict(table.inputs[folds == fold])
            sums = [part for part in parts(each.formulas_[0], ("named",)) if part[1] in ("a", "c")]
            found = [part for total in sums for part in parts(total, ("*",))]
            terms.append(sum(isinstance(part[1], float) for part in found))
        rmse = np.sqrt(np.mean((predicted - y) ** 2))
        print(f"{name}, {products=}: RMSE {rmse:.4g}, terms {terms}, {seconds:.2f} s a fit")


if __name__ == "__main__":
    main()
