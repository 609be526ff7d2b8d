"""What a sheet says beside the readings: the mix's design, dates and visible damage."""

from collections import defaultdict
from collections.abc import Iterator

from ftd_ray.data import cells, headers
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.durability import GradedTests
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.report.lab.blocks import TextTable
from ftd_ray.report.lab.phrases import Phrases

PLACING_ROLES = ("cycles", "mix", "specimen")


class Entries:
    """The cells that grading does not use. What the user left out or hid stays out."""

    def __init__(self, graded: GradedTests) -> None:
        readings, columns = graded.readings, graded.readings.sheet.columns
        left_out = {*headers.select(graded.options.ignore, columns, "ignore")}
        left_out |= {*readings.frame["column"].unique()}
        # A sheet's own mean drops the specimens that were taken out.
        left_out |= {n for n in columns if headers.hints(n, "mean") and not headers.is_condition(n)}
        self._texts = {
            column.name: _shown(readings.sheet, column.name)
            for column in readings.columns
            if column.role not in PLACING_ROLES and column.name in columns.keys() - left_out
        }
        facts = readings.facts
        self._above = {
            mix: facts.get("", {}) | facts.get(key, {}) for mix, key in readings.fact_keys.items()
        }
        first, *others = self._above.values()
        self.shared = {k: v for k, v in first.items() if all(o.get(k) == v for o in others)}
        """The facts above the table that hold for every mix."""
        self._design = set(readings.designs.columns)
        self._rows = readings.places.groupby("mix").indices
        self._cycles = readings.places["cycles"].tolist()
        self._specimens = readings.places["specimen"].tolist()

    def facts(self, mix: Mix) -> dict[str, str]:
        """The mix's own facts above the table, and the columns that hold one value for it."""
        found = {k: v for k, v in self._above[mix.name].items() if k not in self.shared}
        for name, texts in self._texts.items():
            distinct = {texts[row] for row in self._rows[mix.name]}
            distinct -= {""} if name in self._design and texts[self._rows[mix.name][0]] else set()
            if len(distinct) == 1 and any(distinct):
                found[name] = distinct.pop()
        return found

    def table(self, mix: Mix, say: Phrases) -> Iterator[TextTable]:
        """The other columns, by cycles. A text that is not the same for all names its specimens."""
        facts, rows = self.facts(mix), defaultdict(list)
        for row in self._rows[mix.name]:
            rows[self._cycles[row]].append(row)
        counts = sorted(rows)
        columns = {
            name: [self._entry(texts, rows[cycles]) for cycles in counts]
            for name, texts in self._texts.items()
            if name not in facts
        }
        if columns := {name: column for name, column in columns.items() if any(column)}:
            lines = zip(counts, *columns.values(), strict=True)
            body = [[f"{cycles:g}", *texts] for cycles, *texts in lines if any(texts)]
            yield TextTable([[say("cycles"), *columns], *body], say("other entries"))

    def _entry(self, texts: list[str], rows: list[int]) -> str:
        specimens = defaultdict(list)
        for row in rows:
            specimens[texts[row]].append(self._specimens[row])
        return "; ".join(
            text if len(specimens) == 1 or not any(names) else f"{text} ({', '.join(names)})"
            for text, names in specimens.items()
            if text
        )


def _shown(sheet: Sheet, column: str) -> list[str]:
    """A column's texts, with a blank for each cell that the workbook hides."""
    texts = enumerate(cells.strings(sheet.columns[column]))
    return [text if text and not sheet.is_hidden(row, column) else "" for row, text in texts]
