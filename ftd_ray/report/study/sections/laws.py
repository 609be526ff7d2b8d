"""Forecasts from early readings, and the classical damage laws against the models."""

from collections.abc import Iterator

import pandas as pd

from ftd_ray.data import TableSpec, Target
from ftd_ray.durability import compare_laws, forecast_skill
from ftd_ray.durability.laws import LAWS, follows_laws
from ftd_ray.predictor import Predictor
from ftd_ray.predictor.verdict import amount
from ftd_ray.report.figures.canvas import Plot
from ftd_ray.report.study.blocks import Block, Headline, Listing, Paragraph
from ftd_ray.report.study.charts import metric_bars, stacked
from ftd_ray.report.study.scores import METRICS, titled
from ftd_ray.report.wording import file_name, label, metric_label
from ftd_ray.wording import count, number

_LEAST_COVERAGE, _LEAST_CURVES = 0.85, 10


def blocks(predictor: Predictor) -> Iterator[Block | Plot]:
    spec = predictor.spec
    if spec.cycles is None:
        return
    laws, skill = compare_laws(predictor.run), forecast_skill(predictor)
    for target in spec.targets:
        lawful = follows_laws(target)
        own = skill[skill["target"].eq(target.name) & (lawful | ~skill["method"].isin(LAWS))]
        answer, evidence = _answer(own, target)
        yield Paragraph(f"{target.name}: {answer} {evidence}")
        if len(own):
            yield Headline(target.name, answer)
            yield from _forecasts(own, spec, target)
        if lawful and len(own := laws[laws["target"] == target.name]):
            yield _laws(own, spec, target)


def _answer(skill: pd.DataFrame, target: Target) -> tuple[str, str]:
    """Whether a test can stop early, and how the forecast compares with other ways to tell."""
    ours = skill[skill["method"] == "forecast"]
    if ours.empty:
        return "Too few mixes have enough readings to tell whether a test can stop early.", ""
    latest, narrowest = ours.iloc[-1], ours.loc[ours["coverage"].fillna(0).idxmin()]
    if latest["curves"] < _LEAST_CURVES:
        answer = f"Too few curves ({latest['curves']}) show whether a test can stop early."
    elif narrowest["coverage"] < _LEAST_COVERAGE:
        answer = (
            "Do not stop a test early on a forecast alone: from the "
            f"{narrowest['shown']} of {count(narrowest['curves'], 'curve')}, its 90% interval held "
            f"only {narrowest['coverage']:.0%} of the later readings."
        )
    else:
        answer = (
            "A test can stop early only if its forecast is well clear of the limit: from the "
            f"{latest['shown']}, its root mean square error was "
            f"{amount(latest['rmse'], target)}."
        )
    others = skill[skill["shown"].eq(latest["shown"]) & skill["method"].ne("forecast")]
    rival = others.loc[others["rmse"].idxmin()]
    return answer, (
        f"From the {latest['shown']} of {count(latest['curves'], 'curve')}, the forecast has an "
        f"RMSE of {number(latest['rmse'])} and its 90% interval holds {latest['coverage']:.0%} of "
        f"the later readings. The best other method, “{rival['method']}”, does "
        f"{'better' if rival['rmse'] < latest['rmse'] else 'no better'} ({number(rival['rmse'])}). "
        "A forecast does not replace a standard's full test."
    )


def _laws(scores: pd.DataFrame, spec: TableSpec, target: Target) -> Listing:
    scores = scores.set_index("model").sort_values("rmse")
    caption = (
        f"{target.name}: the exponential law, D = a·exp(b·n) + c, and the Weibull law, "
        "D = 1 − exp(−(n/ε)^β), against the models on the same "
        f"{count(scores['rows'].max(), 'held-out reading')}, with rows split at random. A law is "
        "fitted to the other readings of the same mix, so it cannot predict an untested mix."
    )
    rows = titled(scores[list(METRICS)], target).reset_index(names="Law or model")
    return Listing(file_name("laws", spec, target), caption, rows)


def _forecasts(skill: pd.DataFrame, spec: TableSpec, target: Target) -> Iterator[Block | Plot]:
    series = {
        f"From the {shown}": rows.set_index("method").drop(columns=["target", "shown"])
        for shown, rows in skill.groupby("shown", sort=False)
    }
    figure, key = metric_bars(series, target, ("rmse", "mae"))
    caption = (
        f"Errors in the later readings of {target.name} for held-out "
        "mixes, given their early readings. “forecast” is ftd forecast; “winner alone” ignores "
        "the readings; the others use only the readings. A curve counts if it shows two readings "
        "after 0 cycles, so the two colours may cover different curves."
    )
    name = file_name("forecasts", spec, target)
    yield Plot(
        name, caption, figure, stacked(series, "shown"), f"Forecasts of {label(target)}", key
    )

    ours = skill[skill["method"] == "forecast"].set_index("shown")
    rival = skill[skill["method"] != "forecast"].sort_values("rmse").groupby("shown").first()
    rows = pd.DataFrame(
        {
            "Curves": ours["curves"],
            "Readings scored": ours["readings"],
            metric_label("rmse", target): ours["rmse"],
            "Within the 90% interval (%)": 100 * ours["coverage"],
            "Best other method": rival["method"],
            f"Its {metric_label('rmse', target)}": rival["rmse"],
        },
        ours.index,
    )
    caption = f"How well ftd forecast continues this table's curves of {target.name}."
    name = file_name("forecast-summary", spec, target)
    yield Listing(name, caption, rows.reset_index(names="Readings shown"))
