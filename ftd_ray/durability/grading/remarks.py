"""What a grade leaves unsaid: failed and lost specimens, and deviations from the method."""

from collections.abc import Iterable, Iterator
from math import inf

import numpy as np

from ftd_ray.concrete.quantities import CUBES, QUANTITIES
from ftd_ray.data.remarks import Remark, remark
from ftd_ray.durability.grading.assessment import Assessment
from ftd_ray.durability.grading.curves import last_read
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.durability.standards.standard import Standard

DEVIATIONS = ("lost", "unmeasured", "short", "few", "interval", "missing", "skipped", "unfinished")


def specimen_remarks(mix: Mix, tests: Assessment, position: int) -> Iterator[Remark]:
    """The specimens that failed, and those whose readings stop although they had not."""
    named = set()
    for name, cycles in tests.specimen_failures.items():
        for number, at in zip(mix.curves[name].specimens, cycles[position].tolist(), strict=True):
            if at < inf and len(mix.curves[name].specimens) > 1:
                named.add(number)
                whole = float(tests.standard.rounding.to_step(at, 1))
                yield remark("failed", specimen=mix.specimens[number], cycles=whole, quantity=name)
    for name, curve in mix.curves.items():
        gone = np.isnan(curve.values[:, -1]) & curve.irreversible
        for row in np.flatnonzero(gone):
            if (number := curve.specimens[row]) not in named:
                named.add(number)
                yield remark(
                    "lost",
                    specimen=mix.specimens[number],
                    cycles=curve.cycles[last_read(curve.values[row])],
                    quantity=name,
                    left=np.sum(~gone),
                    count=len(gone),
                )


def coverage_remarks(mix: Mix, standard: Standard) -> Iterator[Remark]:
    """The quantities that the grade lacks, and those that it does not use."""
    ends = {name: curve.cycles[-1] for name, curve in mix.curves.items()}
    for name in standard.grading.measures:
        if name not in ends:
            yield remark("unmeasured", quantity=name)
        elif ends[name] < max(ends.values()):
            yield remark("short", quantity=name, cycles=ends[name])
    judged = {*standard.measures, *standard.grading.limits}
    judged |= {name for each in standard.requirements for name in each.names}
    judged |= {*CUBES} if "strength_loss" in ends else set()
    for name in ends:
        if name in QUANTITIES and name not in judged:
            yield remark("unjudged", quantity=name)


def method_remarks(mix: Mix, standard: Standard) -> Iterator[Remark]:
    """Too few specimens, too long between readings, and readings that were left out."""
    read = {
        name: curve
        for name, curve in mix.readings.items()
        if name in standard.measures or (standard.destructive and name in CUBES)
    }
    for name, curve in read.items():
        present = ~np.isnan(curve.values)
        counts = present.sum(axis=0)[curve.cycles > 0]
        count = counts.min(initial=len(present)) if standard.destructive else len(present)
        if count < standard.specimens:
            yield remark("few", quantity=name, count=count, needed=standard.specimens)
        due = [n for n in standard.read_at if n < curve.cycles[-1] and n not in curve.cycles]
        if due:
            yield remark("skipped", quantity=name, counts=_listed(due))
        read_later = np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
        gaps = read_later & ~present & (curve.cycles > 0) & (not standard.destructive)
        for row in np.flatnonzero(gaps.any(axis=1)):
            specimen, cycles = mix.specimens[curve.specimens[row]], curve.cycles[gaps[row]]
            yield remark("missing", specimen=specimen, quantity=name, counts=_listed(cycles))
    if read and standard.interval:
        cycles = np.union1d(0, next(reversed(read.values())).cycles)
        if (steps := np.diff(cycles)).max(initial=0) > standard.interval:
            start, end = cycles[steps.argmax() :][:2]
            yield remark("interval", start=start, end=end, interval=standard.interval)


def _listed(cycles: Iterable[float]) -> str:
    return ", ".join(f"{count:g}" for count in cycles)
