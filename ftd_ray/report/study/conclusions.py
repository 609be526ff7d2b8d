"""What the comparison of models shows, in plain words, for the terminal and the report."""

import pandas as pd

from ftd_ray.data import Target
from ftd_ray.evaluation.comparison import LEVEL, paired_tests
from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, WINNER, Run
from ftd_ray.report.study.scores import (
    MOST_TIED,
    against_winner,
    independent_unit,
    ranked,
    repeated,
)
from ftd_ray.report.wording import HOLDOUTS
from ftd_ray.wording import count, figure, listed

_CLEAR_GAIN = 0.03


def conclusions(run: Run) -> list[str]:
    """A few sentences per target, to follow the leaderboard."""
    sentences = []
    for target in run.table.spec.targets:
        ties = about_ties(run, target, against_winner(run, target))
        sentences += [about_winner(run, target), *ties]
        sentences += [*about_random_rows(run, target), *about_text(run, target)]
    return sentences


def about_winner(run: Run, target: Target) -> str:
    weights = sorted(run.summary.weights[target.name].items(), key=lambda item: -item[1])
    if len(weights) == 1:
        return f"For {target.name}, the winner is {weights[0][0]}."
    members = listed(f"{name} {weight:.0%}" for name, weight in weights)
    return f"For {target.name}, the winner is a blend: {members}."


def tie_count(run: Run, target: Target, tests: pd.DataFrame) -> list[str]:
    """`about_ties` in one sentence that names no model."""
    standings = _standings(run, target, tests)
    tied, better = ((standings == each).sum() for each in ("tied", "better"))
    sentence = (
        f"Of {count(len(standings), 'other model')}, {tied or 'none'} "
        f"{'are' if tied > 1 else 'is'} tied with the one that this run predicts with, and "
        f"{better or 'none'} {'are' if better > 1 else 'is'} clearly better."
    )
    return [sentence] if len(standings) else []


def about_ties(run: Run, target: Target, tests: pd.DataFrame) -> list[str]:
    """Which models are tied with the winner, and why any scores better. See `against_winner`."""
    board, standings = ranked(run, target, run.summary.holdout), _standings(run, target, tests)
    rmse = board["rmse"]
    openings = {
        "tied": "Tied with the winner, since this data cannot tell them apart",
        "better": "Clearly better than the winner",
    }
    sentences = [
        f"{opening}: {listed(names)}."
        for standing, opening in openings.items()
        if len(names := standings.index[standings == standing])
    ]
    baseline = rmse[rmse.index.isin(BASELINES)].idxmin()
    if board["skill_low"][WINNER] > 0 and standings.get(baseline) == "tied":
        sentences.append(
            f"The winner's skill against {baseline} is likely above 0, yet that lead fails this "
            "stricter test, which allows for every comparison. So the evidence for it is modest."
        )
    singles = rmse.drop([WINNER, SOURCE_CONTROL], errors="ignore")
    visibly = singles.map(figure) != figure(rmse[WINNER])
    if len(ahead := singles.index[(singles < rmse[WINNER]) & visibly]):
        sentences.append(
            f"A lower RMSE than the winner's {figure(rmse[WINNER])} is scored by "
            f"{listed(f'{name} ({figure(rmse[name])})' for name in ahead)}. The best of "
            f"{len(singles)} scores is partly luck and is only known afterwards, while the winner "
            "was chosen for each fold without seeing that fold."
        )
    if rmse[WINNER] > MOST_TIED * singles.min():
        sentences.append(
            f"Even so, the winner is far behind {singles.idxmin()}: on this table, choosing and "
            "blending models is unreliable."
        )
    return sentences


def about_random_rows(run: Run, target: Target) -> list[str]:
    """How much the literature's usual split flatters the winner."""
    grouped = independent_unit(run.summary.holdout)
    boards = [ranked(run, target, holdout) for holdout in (grouped, "rows")]
    splits_differ = run.table.groups(grouped).max() + 1 < len(run.table)
    if not (splits_differ and all(WINNER in board.index for board in boards)):
        return []
    honest, rows = (board.loc[WINNER] for board in boards)
    gap = 1 - rows["rmse"] / honest["rmse"] if honest["rmse"] else 0
    effect = f"flatters the winner by {gap:.0%}" if gap >= 0.005 else "does not flatter the winner"
    return [
        f"A random split of rows {effect}: RMSE {figure(rows['rmse'])} and R² {rows['r2']:.2f}, "
        f"against {figure(honest['rmse'])} and {honest['r2']:.2f} on {HOLDOUTS[grouped]}."
    ]


def about_text(run: Run, target: Target) -> list[str]:
    """The text models against the same network without text, and with only the source's id."""
    sentences = []
    readers = [name for name, entry in REGISTRY.items() if entry.needs_text]
    for holdout in dict.fromkeys([run.summary.holdout, "source", "mix", "rows"]):
        rmse = ranked(run, target, holdout)["rmse"]
        if "dnn" not in rmse or (texts := rmse[rmse.index.isin(readers)]).empty:
            continue
        best, control = texts.min(), rmse.get(SOURCE_CONTROL)
        if best >= (1 - _CLEAR_GAIN) * rmse["dnn"]:
            verdict = "did not clearly help"
        elif control and best >= (1 - _CLEAR_GAIN) * control:
            verdict = "helped no more than knowing the source"
        else:
            tests = paired_tests(repeated(run, target, holdout), [(m, "dnn") for m in texts.index])
            proven = tests["p_adjusted"].lt(LEVEL) & tests["difference"].lt(0)
            verdict = "helped" if proven.any() else "may have helped, but the gain could be chance"
        with_id = f", and {figure(control)} with only the source's id" if control else ""
        sentences.append(
            f"On {HOLDOUTS[holdout]}, text {verdict}: RMSE {figure(best)} with it "
            f"({texts.idxmin()}), {figure(rmse['dnn'])} without{with_id}."
        )
    return sentences


def _standings(run: Run, target: Target, tests: pd.DataFrame) -> pd.Series:
    """Each model's standing against the winner, but for the one that is the winner by itself."""
    weights = run.summary.weights[target.name]
    return tests["standing"].drop(list(weights) if len(weights) == 1 else [], errors="ignore")
