"""A comparison of runs as a table, in words, as a figure, and for Word and LaTeX."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import UserError, write_table
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Location
from ftd_ray.evaluation.comparison import LEAST_GROUPS, LEVEL
from ftd_ray.report.study.pairing import Pairing
from ftd_ray.report.study.scores import independent_unit
from ftd_ray.report.wording import GROUPS, HOLDOUTS, in_units
from ftd_ray.wording import MISSING, count, listed, number, p_value

_TABLES, _FIGURES = ("csv", "xlsx", "parquet"), ("png", "svg", "pdf")
_WORDS = ("Run", "Held out", "Against", "Standing")
_CAVEATS = {
    "other-target": "No earlier run predicts {target}, so it cannot be paired with one.",
    "other-holdout": "It is scored on {holdout} and no earlier run is, so it cannot be paired "
    "with one, and their RMSEs answer different questions.",
    "other-rows": "It shares no rows with an earlier run, so it cannot be paired with one, and "
    "their RMSEs do not show which is better.",
    "shared-rows": "Paired only on the {shared} that it shares with {reference}; it has {own:,} "
    "and {reference} has {theirs:,}. Each RMSE is of all the run's own rows.",
    "other-folds": "Its folds are not those of {reference}, so the difference includes the luck "
    "of the split.",
    "other-fold-count": "It has another number of folds, so one run trained on more rows: neither "
    "is called better.",
    "other-groups": "It groups the rows into other {groups}, so one run had the easier test: "
    "neither is called better.",
    "few-groups": "A test takes at least {least} {groups} in common.",
}


@dataclass(frozen=True)
class RunComparison:
    """Runs that have been paired, with the options in which they differ."""

    pairings: list[Pairing]
    options: Mapping[str, Mapping[str, Any]]
    """Per run, its value of each option that is not the same in all."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row per run and target."""
        return pd.DataFrame([self._row(each) for each in self.pairings])

    @cached_property
    def by_target(self) -> dict[str, list[Pairing]]:
        found: dict[str, list[Pairing]] = {}
        for each in self.pairings:
            found.setdefault(each.entrant.target.name, []).append(each)
        return found

    @property
    def is_simulated(self) -> bool:
        return any(each.entrant.run.table.simulated for each in self.pairings)

    @property
    def method(self) -> str:
        """How to read the differences."""
        tests = sum(not np.isnan(each.p) for each in self.pairings)
        text = (
            f"The difference is a run's RMSE less its reference's, with its {1 - LEVEL:.0%} "
            "interval; a negative one favours the run. A run is called better or worse only if "
            f"p is below {LEVEL:g}."
        )
        if tests > 1:
            text += f" p is adjusted for {count(tests, 'comparison')}, and the intervals are not."
        text += " The intervals leave out the luck of fitting, which matters with few mixes."
        return f"{text} “Unclear” does not mean equal, but that this data cannot tell."

    def title(self, target: str) -> str:
        entrants = [each.entrant for each in self.by_target[target]]
        holdouts = listed(dict.fromkeys(HOLDOUTS[each.holdout] for each in entrants))
        model = "Each run's winner" if entrants[0].model == "winner" else entrants[0].model
        text = f"{model} for {target}, on {holdouts}."
        return f"{text} Simulated data." if self.is_simulated else text

    def cells(self, target: str) -> list[list[str]]:
        """One target's headings and rows, rounded for reading."""
        pairings = self.by_target[target]
        rows = [
            {
                "Run": each.entrant.name,
                "Held out": GROUPS[each.entrant.holdout][1],
                in_units("RMSE", pairings[0].entrant.target): number(each.entrant.rmse),
                "Against": each.reference.name if each.reference else MISSING,
                "Difference": number(each.difference),
                f"{1 - LEVEL:.0%} interval": _interval(each),
                "p": MISSING if np.isnan(each.p) else p_value(each.p),
                "Standing": each.standing,
            }
            for each in pairings
        ]
        headings = list(rows[0])
        for heading in ("Held out", "Against"):
            if len({row[heading] for row in rows} - {MISSING}) < 2:
                headings.remove(heading)
        return [headings, *([row[heading] for heading in headings] for row in rows)]

    def notes(self, target: str) -> list[str]:
        """What limits one target's comparisons. Runs with the same note are named together."""
        names: dict[str, list[str]] = {}
        for each in self.by_target[target]:
            if each.caveats:
                names.setdefault(_note(each), []).append(each.entrant.name)
        return [f"{listed(runs)}: {note}" for note, runs in names.items()]

    @property
    def option_cells(self) -> list[list[str]]:
        """The headings and rows of the options that differ; nothing if none does."""
        if not (names := list(next(iter(self.options.values())))):
            return []
        rows = (
            [run, *(MISSING if own[name] == "" else str(own[name]) for name in names)]
            for run, own in self.options.items()
        )
        return [["Run", *names], *rows]

    def save(self, location: Location) -> None:
        """Write the file in the format that its suffix names."""
        folder, name = locate(location)
        suffix = name.rpartition(".")[2].lower()
        if suffix in _TABLES:
            write_table(self.frame, location)
        elif suffix in _FIGURES:
            folder.write(name, self._figure(suffix))
        elif suffix in ("docx", "tex"):
            folder.write(name, self._word() if suffix == "docx" else self._latex())
        else:
            known = ", ".join(f".{each}" for each in (*_TABLES, "docx", "tex", *_FIGURES))
            message = f"cannot write {name!r}: end the name with one of {known}"
            raise UserError(message, kind="bad-option")

    def _row(self, pairing: Pairing) -> dict[str, Any]:
        entrant = pairing.entrant
        row = {
            "run": entrant.name,
            "target": entrant.target.name,
            **self.options[entrant.name],
            "rmse": entrant.rmse,
            "reference": pairing.reference.name if pairing.reference else "",
            "difference": pairing.difference,
            "difference_low": pairing.low,
            "difference_high": pairing.high,
            "p_adjusted": pairing.p,
            "standing": pairing.standing,
            "rows": len(entrant.rows),
            "shared_rows": pairing.shared_rows,
            "caveats": " ".join(pairing.caveats),
            "note": _note(pairing),
        }
        return row | {"simulated": entrant.run.table.simulated} if self.is_simulated else row

    def _figure(self, suffix: str) -> bytes:
        from ftd_ray.report.figures.style import house_style  # matplotlib is slow to load
        from ftd_ray.report.study.compare_plot import difference_plot

        if not self._has_differences:
            raise UserError("no two runs can be paired, so there is no figure", kind="unpaired")
        with house_style():
            return difference_plot(self.by_target).save([suffix], self.is_simulated)[suffix]

    @property
    def _has_differences(self) -> bool:
        return bool(self.frame["difference"].notna().any())

    def _word(self) -> bytes:
        from docx.shared import Mm

        from ftd_ray.report.documents import add_table, new_document, plain, word_bytes

        document = new_document("Comparison of runs")
        document.add_heading("Comparison of runs", 1)
        document.add_paragraph(self.method)
        for caption, cells, numeric, notes in self._tables():
            document.add_paragraph(plain(caption)).paragraph_format.keep_with_next = True
            add_table(document, cells, numeric)
            for note in notes:
                document.add_paragraph(plain(note))
        if self._has_differences:
            picture = document.add_picture(io.BytesIO(self._figure("png")))
            scale = min(Mm(170) / picture.width, Mm(240) / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
        return word_bytes(document)

    def _latex(self) -> str:
        from ftd_ray.report.documents import latex_table

        tables = []
        for at, (caption, cells, numeric, notes) in enumerate(self._tables(), 1):
            whole = [caption, self.method, *notes] if any(numeric) else [caption]
            tables.append(latex_table(f"comparison-{at}", " ".join(whole), cells, numeric))
        return "\n".join(tables)

    def _tables(self) -> list[tuple[str, list[list[str]], list[bool], list[str]]]:
        """Each table's caption, its cells, which of its columns hold numbers, and its notes."""
        tables = []
        for target in self.by_target:
            cells = self.cells(target)
            numeric = [heading not in _WORDS for heading in cells[0]]
            tables.append((self.title(target), cells, numeric, self.notes(target)))
        if cells := self.option_cells:
            tables.append(("The options that differ.", cells, [False] * len(cells[0]), []))
        return tables


def _interval(pairing: Pairing) -> str:
    return MISSING if np.isnan(pairing.low) else f"{number(pairing.low)} to {number(pairing.high)}"


def _note(pairing: Pairing) -> str:
    entrant, reference = pairing.entrant, pairing.reference or pairing.entrant
    values = {
        "target": entrant.target.name,
        "holdout": HOLDOUTS[entrant.holdout],
        "groups": GROUPS[independent_unit(entrant.holdout)][1],
        "reference": reference.name,
        "shared": count(pairing.shared_rows, "row"),
        "own": len(entrant.rows),
        "theirs": len(reference.rows),
        "least": LEAST_GROUPS,
    }
    return " ".join(_CAVEATS[caveat].format_map(values) for caveat in pairing.caveats)
