"""A run's conclusions in plain words, for the terminal and the report's first screen."""

import pandas as pd

from ftd_ray.data import Target
from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, WINNER, Run
from ftd_ray.predictor.calibration import BASELINE

UNSEEN = {"mix": "unseen mixes", "source": "unseen sources", "rows": "random rows"}
_NEW = {"mix": "a new mix", "source": "a new source", "rows": "a new reading of a tested mix"}
_CLEAR_GAIN = 0.03


def conclusions(run: Run) -> list[str]:
    sentences = []
    if run.table.simulated:
        sentences.append("The data is simulated, so these scores say nothing about real concrete.")
    for target in run.table.spec.targets:
        sentences += about_target(run, target)
    return sentences


def about_target(run: Run, target: Target) -> list[str]:
    board = run.leaderboard[run.leaderboard["target"] == target.name]
    scores = {str(name): rows.set_index("model") for name, rows in board.groupby("holdout")}
    winner = _winner(run, target, scores[run.summary.holdout])
    return [winner, *_expected_error(run, target, scores), *_text(run, scores)]


def _winner(run: Run, target: Target, scores: pd.DataFrame) -> str:
    weights = sorted(run.summary.weights[target.name].items(), key=lambda item: -item[1])
    if len(weights) == 1:
        return f"For {target.name}, the winner is {weights[0][0]}."
    best = scores["rmse"].drop([WINNER, SOURCE_CONTROL], errors="ignore").idxmin()
    members = ", ".join(f"{name} {weight:.0%}" for name, weight in weights)
    return f"For {target.name}, the winner is a blend: {members}. The best single model is {best}."


def _expected_error(run: Run, target: Target, scores: dict[str, pd.DataFrame]) -> list[str]:
    holdout, unit = run.summary.holdout, f" {target.unit}".rstrip()
    winner, mean = scores[holdout].loc[WINNER], scores[holdout].loc[BASELINE]
    sentences = [
        f"On {_NEW[holdout]}, expect an error (RMSE) of about {figure(winner['rmse'])}{unit}, "
        f"likely between {figure(winner['rmse_low'])} and {figure(winner['rmse_high'])}; "
        f"R² is {winner['r2']:.2f}."
    ]
    if not winner["rmse"] < (1 - _CLEAR_GAIN) * mean["rmse"]:
        sentences.append(
            f"Nothing beats the plain mean (RMSE {figure(mean['rmse'])}): "
            f"these inputs do not predict {target.name} on {UNSEEN[holdout]}."
        )
    grouped = next((name for name in (holdout, "mix") if name != "rows" and name in scores), None)
    if grouped and all(
        name in scores and WINNER in scores[name].index for name in (grouped, "rows")
    ):
        honest, rows = scores[grouped].loc[WINNER], scores["rows"].loc[WINNER]
        gap = 1 - rows["rmse"] / honest["rmse"] if honest["rmse"] else 0
        effect = f"flatters it by {gap:.0%}" if gap >= 0.005 else "does not flatter it"
        sentences.append(
            f"A random split of rows {effect}: RMSE {figure(rows['rmse'])} and R² "
            f"{rows['r2']:.2f}, against {figure(honest['rmse'])} and {honest['r2']:.2f} on "
            f"{UNSEEN[grouped]}."
        )
    return sentences


def _text(run: Run, scores: dict[str, pd.DataFrame]) -> list[str]:
    """The text models against the same network without text, and with only the source's id."""
    sentences = []
    readers = [name for name in run.summary.params if REGISTRY[name].needs_text]
    for holdout in sorted(scores, key=lambda name: name != run.summary.holdout):
        rmse = scores[holdout]["rmse"]
        if "dnn" not in rmse or (texts := rmse[rmse.index.isin(readers)]).empty:
            continue
        best, control = texts.min(), rmse.get(SOURCE_CONTROL)
        verdict = "helped" if best < (1 - _CLEAR_GAIN) * rmse["dnn"] else "did not clearly help"
        if verdict == "helped" and control and best >= (1 - _CLEAR_GAIN) * control:
            verdict = "helped no more than knowing the source"
        with_id = f", and {figure(control)} with only the source's id" if control else ""
        sentences.append(
            f"On {UNSEEN[holdout]}, text {verdict}: RMSE {figure(best)} with it "
            f"({texts.idxmin()}), {figure(rmse['dnn'])} without{with_id}."
        )
    return sentences


def figure(value: float) -> str:
    """Three significant digits, with no exponent below a billion."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"
