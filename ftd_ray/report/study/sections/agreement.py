"""How the out-of-fold predictions agree with the measurements."""

from collections.abc import Iterator

from ftd_ray.predictor import WINNER, Predictor
from ftd_ray.report.figures.canvas import Plot
from ftd_ray.report.study.parity import by_sample, parity, winner_parity
from ftd_ray.report.study.polar import taylor_and_radar


def blocks(predictor: Predictor) -> Iterator[Plot]:
    run = predictor.run
    for target in run.table.spec.targets:
        yield winner_parity(run, target)
        yield parity(run, target, run.summary.holdout)
        yield from taylor_and_radar(run, target, run.summary.holdout)
        yield by_sample(run, target, run.summary.holdout, [WINNER])
