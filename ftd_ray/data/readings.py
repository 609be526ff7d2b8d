"""A laboratory's readings, in any of the usual forms, as each specimen's curves."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ftd_ray.concrete.quantities import Target
from ftd_ray.data import cells, headers
from ftd_ray.data.echo import Echo
from ftd_ray.data.errors import Finding, Remedy, UserError
from ftd_ray.data.infer import measuring, questions, steps
from ftd_ray.data.infer.draft import EMPTY, Draft
from ftd_ray.data.infer.given import OPTION, chosen
from ftd_ray.data.infer.implausible import blank_non_readings
from ftd_ray.data.infer.scales import describe_target, headed_target
from ftd_ray.data.options import TableOptions
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.spec import ColumnRole
from ftd_ray.data.values import holds_dates
from ftd_ray.wording import count, plural

USUAL_LIMITS = {"modulus": 60.0, "mass_loss": 5.0}
_POINT = Remedy("point at the cells, as in readings=C8:G12 and cycles=C7:G7", "layout")
_NOUN = re.compile("beam|prism|slab|cube|core|paver|block", re.I)
_ABOUT_STUDIES = ("left-out", "after-test", "joined", "giveaway", "changing-input")


class Extent(NamedTuple):
    """How much was read, which an answer states first so that a misreading shows."""

    mixes: int
    specimens: int
    noun: str
    """What the sheet calls a specimen, such as "beam"."""
    cycles: float
    """The count at the last reading."""

    def __str__(self) -> str:
        parts = [count(self.mixes, "mix", "mixes")]
        if self.specimens:
            parts.append(count(self.specimens, self.noun))
        return ", ".join(
            [*parts, f"last read at {self.cycles:g} {plural(int(self.cycles), 'cycle')}"]
        )


class CellNote(NamedTuple):
    """A note that is attached to a cell, or a word such as "broken" in place of a reading."""

    mix: str
    specimen: str
    cycles: float
    text: str


@dataclass(frozen=True)
class Readings:
    """What was measured, ready to be graded or forecast."""

    frame: pd.DataFrame
    """One row per specimen, quantity and cycle count, sorted along each curve.

    Columns: mix, specimen, cycles, quantity (a key of `QUANTITIES`, or a header), value (in the
    quantity's unit), and the cell that it came from: raw, unit, column and row.
    """
    mixes: list[str]
    """Every mix in order of appearance, read or not. Each condition of a test is a mix here."""
    targets: dict[str, Target]
    """Per quantity, its unit and its physics."""
    designs: pd.DataFrame
    """Per mix, the inputs that describe it."""
    sheet: Sheet
    """The cells. Like `rows` and `places`, they lack the rows that summarise specimens."""
    rows: Echo
    places: pd.DataFrame
    """Per row of the sheet, with or without a reading: mix, specimen and cycles."""
    columns: tuple[ColumnRole, ...]
    written: dict[str, Target]
    """Per quantity that one column holds in some unit: that column, as the user wrote it."""
    fact_keys: dict[str, str]
    """Per mix, its key in `facts`, which is its name without the conditions of its test."""
    findings: tuple[Finding, ...] = ()
    simulated: bool = False

    @property
    def facts(self) -> dict[str, dict[str, str]]:
        """The visible names and values above the table, by mix. Those under "" hold for all."""
        hidden = self.sheet.hidden_facts
        return {
            mix: {name: value for name, value in facts.items() if name not in hidden}
            for mix, facts in self.sheet.facts.items()
        }

    @property
    def extent(self) -> Extent:
        """What `frame` holds. Specimens are counted only where they are told apart."""
        named = self.frame[self.frame["specimen"] != ""].drop_duplicates(["mix", "specimen"])
        words = [c.name for c in self.columns if c.role == "specimen"] + [*named["specimen"][:1]]
        found = _NOUN.search(" ".join(words))
        noun = found[0].lower() if found else "specimen"
        return Extent(self.frame["mix"].nunique(), len(named), noun, self.frame["cycles"].max())

    @property
    def notes(self) -> list[CellNote]:
        """What was written on or in place of the readings, in the cells that the sheet shows."""
        sheet, read, found = self.sheet, set(self.frame["column"].unique()), []
        left_out = {c.name for c in self.columns if (c.role, c.evidence) == ("ignored", OPTION)}
        has_notes = any(page.notes for page in sheet.pages.values())
        for name in (n for n in sheet.columns if (has_notes or n in read) and n not in left_out):
            for row, cell in enumerate(sheet.columns[name]):
                word = (
                    cell
                    if name in read and type(cell) is str and cells.number(cell) is None
                    else ""
                )
                for text in filter(None, (word, sheet.note(row, name) if has_notes else "")):
                    if not sheet.is_hidden(row, name):
                        mix, specimen, cycles = self.places.iloc[row]
                        found.append(CellNote(mix, specimen, cycles, cells.tidy(text)))
        return sorted(dict.fromkeys(found), key=lambda note: note.cycles)


def load_readings(
    source: Source,
    options: TableOptions | None = None,
    *,
    limits: Mapping[str, float] | None = None,
    as_written: bool = False,
    select: Callable[[Readings], Readings] | None = None,
) -> Readings:
    """The readings in a table, or a `UserError` for the first question that a grade hangs on.

    `limits`, by quantity, show which odd cells decide a grade. `as_written` takes the one target
    in its own unit, under its own header. `select` narrows the readings, and their questions,
    before any is asked.
    """
    draft = steps.start_from(source, options or TableOptions())
    with draft.sheet.placing_errors():
        blank_non_readings(draft)
        steps.finish(draft)
        if not draft.one("cycles"):
            message = f"cannot tell which of {headers.listed(draft.cells, 30)} counts the cycles"
            remedies = [Remedy("name it", "cycles"), _POINT]
            if any(map(holds_dates, draft.cells.values())):
                remedies.append(Remedy("count them from the dates", "cycles_per_day"))
            raise UserError(message, *remedies, kind="which-cycles")
        _check_whole_curves(draft)
        if draft.options.read_twice == "separate":
            _separate_repeats(draft)
        frame, targets = _own_readings(draft, as_written)
        found: list[Finding] = []
        if not as_written:
            known = measuring.measure(draft, measuring.reading_names(draft))
            if frame.empty or not known.empty:
                found += questions.structure_questions(draft, known)
            frame = measuring.in_order([known, frame]) if len(frame) else known
        found += questions.reading_findings(draft, frame, USUAL_LIMITS | dict(limits or {}))
    if frame.empty and not any(finding.kind == "unknown-readings" for finding in found):
        raise _no_readings(draft)
    return settled(draft, frame, found, targets, select)


def _separate_repeats(draft: Draft) -> None:
    """Make a test of its own of each specimen's second reading at a count, and of its third."""
    rows = draft.rows
    repeat = rows.groupby(["curve", "specimen", draft.cycles]).cumcount()
    is_repeated = repeat.groupby(rows["curve"]).transform("max") > 0
    rows["curve"] = rows["curve"].mask(
        is_repeated, rows["curve"] + ", test " + (repeat + 1).astype(str)
    )


def _own_readings(draft: Draft, as_written: bool) -> tuple[pd.DataFrame, dict[str, Target]]:
    """The targets that are taken as they stand: of no known quantity, or all if `as_written`."""
    if not draft.holding("control_strength", "cube_group"):  # no standard then needs it in MPa
        for name in set(draft.holding("strength")) & set(chosen(draft, "target")):
            draft.update(name, quantity=None)
    names = [n for n in chosen(draft, "target") if as_written or not draft.columns[n].quantity]
    if as_written and not names:
        names = draft.named("target") or measuring.reading_names(draft)
    targets = {name: describe_target(draft, name, *draft.measured(name)) for name in names}
    return measuring.in_order([measuring.as_written(draft, name) for name in names]), targets


def _check_whole_curves(draft: Draft) -> None:
    """Refuse unnamed mixes that are pieces of curves, as a column of dates would make them."""
    ends = pd.Series(draft.cycles).groupby(draft.rows["mix"]).max()
    if not draft.one("mix") and ends.any() and (ends == 0).mean() >= 0.2:
        raise UserError(
            "cannot tell which readings belong to one mix",
            Remedy("name the column of mix names", "mix"),
            Remedy(
                "leave out what changes during a test", "ignore", choices=(*draft.design_names(),)
            ),
            kind="which-mix",
            level="question",
        )


def _no_readings(draft: Draft) -> UserError:
    empty = [name for name, column in draft.columns.items() if column.evidence == EMPTY]
    if empty := list(filter(headers.names_reading, empty)):
        message = f"there are no readings: nothing is filled in under {headers.listed(empty)}"
        return UserError(message, kind="no-readings")
    forms = ("modulus", "frequency", "mass_loss", "mass", "scaling")
    return UserError(
        f"found no readings among {headers.listed(draft.cells, 30)}",
        *(Remedy(f"name a column of {form.replace('_', ' ')}", form) for form in forms),
        Remedy("judge another column by a threshold", "target"),
        _POINT,
        kind="no-readings",
    )


def settled(
    draft: Draft,
    frame: pd.DataFrame,
    found: Iterable[Finding],
    own: Mapping[str, Target] = {},
    select: Callable[[Readings], Readings] | None = None,
) -> Readings:
    """The readings in `frame`, unless one of the findings `found` about them is a question."""
    findings = [f for f in draft.findings if f.kind not in _ABOUT_STUDIES] + list(found)
    places = draft.rows[["curve", "specimen"]].rename(columns={"curve": "mix"})
    places["cycles"] = draft.cycles
    numbered = frame.groupby("row")["specimen"].first()
    places = places.assign(specimen=numbered.reindex(places.index).fillna(places["specimen"]))
    point = ["mix", "quantity", "specimen", "cycles"]
    if (again := frame.duplicated(point)).any():  # a specimen that was read twice over
        means = frame.groupby(point, dropna=False)[["value", "raw"]].transform("mean")
        frame = frame.assign(**means)[~again].reset_index(drop=True)
    targets = {
        quantity: own.get(quantity) or Target.of(quantity)
        for quantity in frame["quantity"].unique()
    }
    designs = draft.frame(draft.design_names()).groupby(draft.rows["curve"], sort=False).first()
    written = {
        str(quantity): target
        for quantity, names in frame.groupby("quantity")["column"].unique().items()
        if len(names) == 1
        and (target := headed_target(draft, names[0], *draft.measured(names[0]))).key == quantity
    }
    readings = Readings(
        frame=frame,
        mixes=designs.index.tolist(),
        targets=targets,
        designs=designs,
        sheet=draft.sheet,
        rows=draft.echo(),
        places=places,
        columns=draft.settled_columns(),
        written=written,
        fact_keys=dict(zip(draft.rows["curve"], draft.rows["mix"], strict=True)),
        findings=tuple(findings),
        simulated=draft.simulated,
    )
    readings = select(readings) if select else readings
    if asked := [finding for finding in readings.findings if finding.level == "question"]:
        raise UserError.of(_with_its_like(asked[0], asked[1:]))
    return readings


def _with_its_like(question: Finding, others: list[Finding]) -> Finding:
    """A question about a cell, with the others that the same answer would accept unseen."""
    alike = [each.message for each in others if each.cause and each.kind == question.kind]
    if not (question.cause and alike):
        return question
    words = {key: " ".join([getattr(question, key), *alike]) for key in ("message", "cause")}
    return question.model_copy(update=words)
