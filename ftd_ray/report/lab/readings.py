"""One mix's readings, as tables and charts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.concrete.expressions.tree import Bounds
from ftd_ray.concrete.quantities import CUBES, QUANTITIES
from ftd_ray.durability.grading.curves import mix_bounds, outliers
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.durability.grading.selection import Exclusion
from ftd_ray.durability.standards.standard import Standard
from ftd_ray.report.lab.blocks import Block, Figures, Lines, TextTable
from ftd_ray.report.lab.chart import Chart, curves_chart
from ftd_ray.report.lab.phrases import Phrase, Phrases
from ftd_ray.report.lab.wording import with_unit
from ftd_ray.wording import MISSING

_SPECIMENS_ACROSS, _RAW_DIGITS = 5, 7


def figures(mix: Mix, standard: Standard, say: Phrases) -> Figures:
    charts = [
        (say(with_unit(name)), _chart(mix, name, standard))
        for name in _in_order(mix)
        if name not in CUBES
    ]
    key = say(
        "Against cycles. Thin lines: specimens, numbered as in the tables. "
        "Thick line: their combined result. Dashed: limit."
    )
    return Figures(charts, key)


def reading_tables(
    mix: Mix, rows: pd.DataFrame, standard: Standard, say: Phrases
) -> Iterator[Block]:
    """A table for each quantity. `rows` are the mix's in `Readings.frame`."""
    marked = False
    for name in _in_order(mix):
        if name not in mix.readings:
            loss = mix.curves[name]
            body = [
                [f"{n:g}", standard.rounding.reading(v, name)]
                for n, v in zip(loss.cycles, loss.values[0], strict=True)
            ]
            yield TextTable([[say("cycles"), say("result")], *body[1:]], say(with_unit(name)), True)
            continue
        for grid in _tables(mix, name, rows[rows["quantity"] == name], standard, say):
            marked |= any("*" in cell for row in grid.rows[1:] for cell in row)
            yield grid
    if marked:
        yield Lines([say("* Too far from the median, and left out of the result.")], small=True)


def excluded_table(excluded: Exclusion, standard: Standard, say: Phrases) -> TextTable:
    """The readings of a specimen that counts in no result, as they were written."""
    raw = excluded.readings.pivot_table("raw", "cycles", "column", sort=False).sort_index()
    body = [
        [f"{cycles:g}", *(standard.rounding.significant(value, _RAW_DIGITS) for value in values)]
        for cycles, *values in raw.itertuples()
    ]
    caption = say("specimen {specimen}, excluded", specimen=excluded.specimen)
    return TextTable([[say("cycles"), *raw.columns], *body], caption, numeric=True)


def specimen_label(mix: Mix, position: int) -> str:
    """Its number in the charts, and its own name if that is another."""
    name, count = mix.specimens[position], str(position + 1)
    return count if name in ("", count) else f"{count}: {name}"


def _in_order(mix: Mix) -> list[str]:
    order = dict.fromkeys([*CUBES, "modulus", "strength_loss", *QUANTITIES, *mix.curves])
    return [name for name in order if name in mix.curves]


def _combined(mix: Mix, name: str, standard: Standard) -> Bounds:
    """The mix's result at each of the cycles at which it was read."""
    curve, read = mix.curves[name], mix.readings.get(name, mix.curves[name])
    sides = np.array(mix_bounds(curve, name, standard))[:, curve.cycles.searchsorted(read.cycles)]
    return Bounds(sides.min(axis=0), sides.max(axis=0))


def _tables(
    mix: Mix, name: str, rows: pd.DataFrame, standard: Standard, say: Phrases
) -> Iterator[TextTable]:
    read, caption, rule = mix.readings[name], with_unit(name), standard.rounding
    raw: dict[tuple[str, float], list[str]] = {}
    if not np.allclose(rows["raw"], rows["value"]):
        headers = ", ".join(rows["column"].unique()[:_SPECIMENS_ACROSS])
        caption = Phrase("{quantity}; in brackets: {columns}", quantity=caption, columns=headers)
        for specimen, cycles, value in rows[["specimen", "cycles", "raw"]].to_numpy(object):
            raw.setdefault((specimen, cycles), []).append(rule.significant(value, _RAW_DIGITS))
    far = outliers(read.values.clip(0), name, standard)

    def cell(row: int, at: int) -> str:
        written = raw.get((mix.specimens[read.specimens[row]], read.cycles[at]))
        brackets = f" ({', '.join(written)})" if written else ""
        return ("*" if far[row, at] else "") + rule.reading(read.values[row, at], name) + brackets

    columns = [
        [specimen_label(mix, specimen), *(cell(row, at) for at in range(len(read.cycles)))]
        for row, specimen in enumerate(read.specimens)
    ]
    counts = [say("cycles"), *(f"{cycles:g}" for cycles in read.cycles)]
    for start in range(0, len(columns), _SPECIMENS_ACROSS):
        part = [counts, *columns[start : start + _SPECIMENS_ACROSS]]
        if 1 < len(columns) <= start + _SPECIMENS_ACROSS:
            part += _result_and_spread(mix, name, standard, say)
        yield TextTable([list(row) for row in zip(*part, strict=True)], say(caption), numeric=True)


def _result_and_spread(mix: Mix, name: str, standard: Standard, say: Phrases) -> list[list[str]]:
    """Once a specimen is gone, a mean says nothing, but a rule with outliers still has bounds."""
    robust = name in standard.outlier_share or name in standard.outlier_points
    combined = _combined(mix, name, standard)
    results = [
        standard.rounding.between(low, high, name) if robust or low == high else MISSING
        for low, high in zip(*combined, strict=True)
    ]
    values = mix.readings[name].values
    spreads = values.std(axis=0, ddof=1)
    if standard.destructive or not mix.readings[name].irreversible:  # other specimens each time
        spreads = pd.DataFrame(values).std().to_numpy()
    return [
        [say("result" if robust else "mean"), *results],
        [say("SD"), *(standard.rounding.reading(spread, name) for spread in spreads)],
    ]


def _chart(mix: Mix, name: str, standard: Standard) -> Chart:
    read, curve = mix.readings.get(name, mix.curves[name]), mix.curves[name]

    def known(values: np.ndarray) -> np.ndarray:
        points = np.array([read.cycles, values])[:, ~np.isnan(values)]
        from_start = curve.irreversible and points.size and points[0, 0] > 0
        return np.insert(points, 0, [0, curve.values[0, 0]], axis=1) if from_start else points

    specimens = dict(zip(read.specimens, map(known, read.values), strict=True))
    limits = {limit for key, limit in standard.limits.items() if key == name}
    for each in (*standard.requirements, *standard.class_conditions):
        limits |= {each.value} if each.subject == name and each.statistic != "ratio" else set()
    combined = known(_combined(mix, name, standard).settled)
    return curves_chart(
        specimens, combined, sorted(limits), standard.cycles if standard.measures else 0
    )
