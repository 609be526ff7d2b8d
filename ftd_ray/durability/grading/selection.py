"""The part of a table that is to be graded: some mixes or jobs, less some specimens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from ftd_ray.data import Finding, Readings, Remedy, UserError, cells, headers
from ftd_ray.durability.options import LabOptions

_NOT_LABELS = ("cycles", "specimen", "reading", "target")


class Exclusion(NamedTuple):
    """A specimen that the user has left out of its mix's result."""

    mix: str
    specimen: str
    reason: str
    readings: pd.DataFrame
    """Its rows of `Readings.frame`, which stay on record."""


class Selector:
    """Narrows readings to what `only` and `exclude` leave, and records the excluded specimens."""

    def __init__(self, options: LabOptions) -> None:
        self._only, self._exclude = options.only, dict.fromkeys(options.exclude)
        self.excluded: dict[str, Exclusion] = {}

    def __call__(self, readings: Readings) -> Readings:
        if readings.frame.empty or not (self._only or self._exclude):
            return readings
        named = {mix for text in self._only for mix in _named_mixes(readings, text)}
        mixes = [mix for mix in readings.mixes if mix in named or not self._only]
        frame = readings.frame[readings.frame["mix"].isin(mixes)]
        if frame.empty:
            raise UserError(f"there are no readings of {headers.listed(mixes)}", kind="no-readings")
        for text in self._exclude:
            found = _exclusion(frame, text)
            self.excluded.setdefault(text, found)  # a table may be read again for one more column
            frame = frame.drop(found.readings.index)
            if not frame["mix"].eq(found.mix).any():
                raise UserError(f"that leaves {found.mix!r} with no specimen", option="exclude")
        keys = {mix: readings.fact_keys[mix] for mix in mixes}
        facts = {k: own for k, own in readings.sheet.facts.items() if k in ("", *keys.values())}
        return replace(
            readings,
            frame=frame.reset_index(drop=True),
            mixes=mixes,
            targets={name: readings.targets[name] for name in frame["quantity"].unique()},
            designs=readings.designs.loc[mixes],
            sheet=replace(readings.sheet, facts=facts),
            fact_keys=keys,
            findings=tuple(_still_relevant(readings, mixes, frame)),
        )


def _named_mixes(readings: Readings, text: str) -> list[str]:
    """The mix of this name, or else those whose column or fact holds this value."""
    wanted = cells.fold(text)
    if mixes := [m for m in readings.mixes if m == text] or [
        m for m, key in readings.fact_keys.items() if wanted in (cells.fold(m), cells.fold(key))
    ]:
        return mixes
    labels = _labels(readings)
    name, sign, value = (part.strip() for part in text.partition("="))
    names = [headers.require(name, labels, "only")] if sign else list(labels)
    wanted = cells.fold(value) if sign else wanted
    holders = [name for name in names if any(wanted in own for own in labels[name].values())]
    if not holders:
        message = (
            f"no mix or job is called {text!r}; the mixes are {headers.listed(readings.mixes)}"
        )
        raise UserError(message, kind="no-such-mix", option="only")
    if len(holders) > 1:
        remedies = (Remedy(f"choose by {name!r}", "only", f"{name}={text}") for name in holders)
        raise UserError(f"{text!r} stands in several columns", *remedies, kind="which-mix")
    found = {mix: own for mix, own in labels[holders[0]].items() if wanted in own}
    for mix, own in found.items():
        if len(own) > 1:
            message = f"the rows of {mix!r} differ in {holders[0]!r}, but were read as one test"
            remedy = Remedy("read them as separate tests", "condition", holders[0])
            raise UserError(message, remedy, kind="which-mix")
    return list(found)


def _labels(readings: Readings) -> dict[str, dict[str, set[str]]]:
    """Per column or fact that might name a job, the values that each mix has in it."""
    found: dict[str, dict[str, set[str]]] = {}
    for mix, key in readings.fact_keys.items():
        for name, value in (readings.facts.get("", {}) | readings.facts.get(key, {})).items():
            found.setdefault(name, {})[mix] = {cells.fold(value)}
    mixes = readings.places["mix"].tolist()
    for column in readings.columns:
        if column.role not in _NOT_LABELS and column.name in readings.sheet.columns:
            values = found.setdefault(column.name, {})
            texts = cells.strings(readings.sheet.columns[column.name])
            for mix, text in zip(mixes, texts, strict=True):
                if text:
                    values.setdefault(mix, set()).add(cells.fold(text))
    return found


def _exclusion(frame: pd.DataFrame, text: str) -> Exclusion:
    name, _, reason = (part.strip() for part in text.partition("="))
    if not (name and reason):
        message = f"write {text!r} as SPECIMEN=REASON, since the report must give the reason"
        raise UserError(message, option="exclude")
    specimens = list(dict.fromkeys(zip(frame["mix"], frame["specimen"], strict=True)))
    wanted = cells.fold(name)
    found = [(m, s) for m, s in specimens if wanted in (cells.fold(s), cells.fold(f"{m}/{s}"))]
    if len(found) != 1:
        cause = "several specimens are" if found else "no specimen is"
        names = headers.listed([f"{mix}/{specimen}" for mix, specimen in found or specimens])
        message = f"{cause} called {name!r}: write one of {names}"
        raise UserError(message, kind="which-specimen", option="exclude")
    ((mix, specimen),) = found
    own = frame[frame["mix"].eq(mix) & frame["specimen"].eq(specimen)]
    return Exclusion(mix, specimen, reason, own)


def _still_relevant(
    readings: Readings, mixes: Sequence[str], frame: pd.DataFrame
) -> Iterator[Finding]:
    """The findings, but for those that are only about rows or readings that were left out."""
    rows = set(readings.places.index[readings.places["mix"].isin(mixes)])
    before, after = (set(zip(f["row"], f["column"], strict=True)) for f in (readings.frame, frame))
    dropped = before - after
    for finding in readings.findings:
        left = [r for r in finding.rows if r in rows and (r, finding.column) not in dropped]
        if left or not finding.rows:
            yield finding
