"""The four text models against the plain recipe, on one core.

speed     per fit at the paper's size, from a few epochs of each scaled to 700
distinct  per epoch when no text repeats
memory    one epoch of 20,000 rows in which no text repeats
error     held-out RMSE at equal epochs, on uhpc_text.csv in --data or else on simulated rows;
          with --no-repeats, every row's texts are reworded so that no two are equal
planted   where the word that drives the simulated damage ranks, by its effect and by its weight
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from plain_networks import PlainNetwork

from ftd_ray.data import PLANTED_WORD, load_table, simulate
from ftd_ray.data.splits import grouped_folds
from ftd_ray.explain.words import occlusion
from ftd_ray.models.backend import Backend
from ftd_ray.models.dnn import PAPER_A, PAPER_EPOCHS
from ftd_ray.models.mdl import MDLRegressor
from ftd_ray.models.network.loop import train
from ftd_ray.models.network.training import Trained, Training

TEXTS = ["Medium", "Method", "Morphology", "Mechanism"]
UHPC_TEXTS = ["Cement type", "Sand type", "Fibre type", "Curing regime"]
Lines = Iterator[list[str]]


def paper_sized(rows: int, *, repeats: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
    """All four texts, of up to 8, 150, 200 and 300 words."""
    frame = simulate("a", mixes=max(206, rows // 8), sources=44)
    table = load_table(frame)
    X = table.inputs.assign(**frame[TEXTS]).sample(rows, random_state=0)
    return X if repeats else reworded(X, TEXTS), table.targets.loc[X.index].to_numpy()


def reworded(X: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """`X` with each text's words shuffled and its row number added, so that no text repeats."""
    rng, X = np.random.default_rng(0), X.copy()
    for name in columns:
        shuffled = (" ".join(rng.permutation(text.split())) for text in X[name])
        X[name] = [f"{text} n{row}" for row, text in enumerate(shuffled)]
    return X


def cpu_seconds(model: Any, X: pd.DataFrame, Y: np.ndarray) -> float:
    started = time.process_time()
    model.fit(X, Y)
    return time.process_time() - started


def side_by_side(encoder: str, X: pd.DataFrame, Y: np.ndarray, epochs: int) -> tuple[float, float]:
    """Seconds per epoch, plain and ours, less set-up. Both use every row and flush denormals."""
    torch.set_flush_denormal(True)
    PlainNetwork(1, 0, encoder, TEXTS).fit(X[:64], Y[:64])
    set_up = cpu_seconds(PlainNetwork(0, 0, encoder, TEXTS), X, Y)
    plain = cpu_seconds(PlainNetwork(1, 0, encoder, TEXTS), X, Y) - set_up

    model = MDLRegressor(encoder, epochs=epochs, validate=False, text_columns=TEXTS)
    in_loop = []

    def timed(training: Training) -> Trained:
        started = time.process_time()
        trained = train(training)
        in_loop.append(time.process_time() - started)
        return trained

    model.fit(X, Y, backend=Backend(train=timed))
    return plain, in_loop[0] / epochs


def speed(options: argparse.Namespace) -> Lines:
    yield ["Encoder", "Plain, minutes per fit", "Ours, minutes per fit", "Speed-up"]
    X, Y = paper_sized(1480)
    for encoder in options.encoders:
        plain, ours = side_by_side(encoder, X, Y, 20)
        minutes = [f"{epoch * PAPER_EPOCHS / 60:.1f}" for epoch in (plain, ours)]
        yield [encoder, *minutes, f"{plain / ours:.0f}x"]


def distinct(options: argparse.Namespace) -> Lines:
    yield ["Encoder", "Plain, s per epoch", "Ours, s per epoch", "Speed-up"]
    X, Y = paper_sized(512, repeats=False)
    for encoder in options.encoders:
        plain, ours = side_by_side(encoder, X, Y, 4)
        yield [encoder, f"{plain:.2f}", f"{ours:.2f}", f"{plain / ours:.1f}x"]


def memory(options: argparse.Namespace) -> Lines:
    yield ["Encoder", "CPU seconds", "Peak memory of the process so far, GB"]
    X, Y = paper_sized(20_000, repeats=False)
    for encoder in options.encoders:
        seconds = cpu_seconds(MDLRegressor(encoder, epochs=1, text_columns=TEXTS), X, Y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        yield [encoder, f"{seconds:.0f}", f"{peak:.2f}"]


def error(options: argparse.Namespace) -> Lines:
    """Each seed holds out a different fifth; the error is pooled over them."""
    yield ["Encoder", "Held out", "Plain", "Paper's recipe, encoders once an epoch", "Default"]
    if options.data:
        roles = {"target": ["Strength 28d (MPa)"], "text": UHPC_TEXTS, "ignore": ["fold"]}
        table = load_table(options.data / "uhpc_text.csv", source="Source", **roles)
    else:
        table = load_table(simulate("a", mixes=88, words=options.words))
    X, Y, texts = table.inputs, table.targets.to_numpy()[:, -1:], table.spec.text_names
    if options.no_repeats:
        X = reworded(X, texts)
    for encoder in options.encoders:
        for holdout in options.holdouts:
            groups, errors = table.groups(holdout), []
            for seed, (kept, test) in enumerate(grouped_folds(groups, 5, 0)[: options.seeds]):
                rows = X.iloc[kept], Y[kept]
                same = {"epochs": options.epochs, "text_columns": texts, "random_state": seed}
                models = [
                    PlainNetwork(options.epochs, seed, encoder, texts).fit(*rows),
                    MDLRegressor(encoder, **same, **PAPER_A, validate=False).fit(*rows),
                    MDLRegressor(encoder, **same, validate=False).fit(*rows, groups[kept]),
                ]
                errors.append(np.hstack([m.predict(X.iloc[test]) - Y[test] for m in models]))
            pooled = np.sqrt(np.mean(np.vstack(errors) ** 2, axis=0))
            yield [encoder, holdout, *(f"{value:.3g}" for value in pooled)]


def planted(options: argparse.Namespace) -> Lines:
    """Words are ranked by their mean over the texts that hold them, one row per text."""
    yield ["Encoder", "Rank by effect on RDME, for each seed", "Rank by token weight"]
    for encoder in options.encoders:
        by_effect, by_weight = [], []
        for seed in range(options.seeds):
            table = load_table(simulate("a", seed))
            model = MDLRegressor(encoder, cycles=table.spec.cycles, random_state=seed).for_saving()
            model.fit(table.inputs, table.targets, table.groups("mix"))
            rows = table.inputs.drop_duplicates("Method", keep="last")
            effects = occlusion(model.predict, rows, ["Method"]).query("target == 1")
            by_effect.append(rank(effects.groupby("word")["effect"].mean().abs()))
            weights = model.token_weights(rows).query("column == 'Method'")
            by_weight.append(rank(weights.groupby("token")["weight"].mean()))
        yield [encoder, ", ".join(by_effect), ", ".join(by_weight)]


def rank(scores: pd.Series) -> str:
    return f"{scores.rank(ascending=False)[PLANTED_WORD]:.0f} of {len(scores)}"


def main() -> None:
    parts = {part.__name__: part for part in (speed, distinct, memory, error, planted)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=["speed", "distinct"])
    parser.add_argument("--encoders", nargs="+", default=["lstm", "gru", "lstm-sa", "msa"])
    parser.add_argument("--data", type=Path, help="the folder that holds uhpc_text.csv")
    parser.add_argument("--holdouts", nargs="+", default=["rows", "source"], help="for the error")
    parser.add_argument("--epochs", type=int, default=50, help="for the error")
    parser.add_argument("--words", type=int, default=12, help="in a simulated text, for the error")
    parser.add_argument("--no-repeats", action="store_true", help="for the error")
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 6))
    options = parser.parse_args()
    torch.set_num_threads(1)
    for name in options.parts:
        lines = parts[name](options)
        header = next(lines)
        print(f"\n{name}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for line in lines:
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
