"""Are laboratories' workbooks graded rightly, or asked about in a way that can be answered?

    python benchmarks/workbooks.py [COUNT [FIRST_SEED]]

Each seed gives a test with known results, and writes it down in some layout and language, with
stray columns, formulas and perhaps a typo. A technician who knows the truth answers each question,
but only with what the question offers. The second table is about wrong digits alone.
"""

import io
import sys
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xlsxwriter

from ftd_ray.data import Finding, Remedy, Upload, UserError
from ftd_ray.data.read.addresses import address, column_letters
from ftd_ray.durability import grade

_KEYS = (
    "mix specimen cycles frequency mass debris tare gross worked date air width mean standard area"
)
_WORDS = {
    "en": "Mix|Beam|Cycles|Frequency|Mass|Scaled material|Filter|Filter + scaled material|RDM|Date"
    "|Air temperature|Width|Mean|Standard|Test area",
    "zh": "配合比|试件|冻融循环次数|横向基频|质量|剥落量|滤纸|滤纸加剥落物|相对动弹性模量|日期"
    "|温度|宽度|平均值|检测依据|测试面积",
    "de": "Rezeptur|Probekörper|Frost-Tau-Wechsel|Eigenfrequenz|Masse|Abgewittert|Schale|Brutto"
    "|Rel. E-Modul|Datum|Temperatur|Breite|Mittelwert|Prüfnorm|Prüffläche",
    "fr": "Formule|Éprouvette|Nombre de gels|Fréquence|Poids|Écaillage|Coupelle|Pesée brute"
    "|Module relatif|Jour|Température|Largeur|Moyenne|Norme|Surface",
    "fi": "Betoni|Koekappale|Kierrokset|Taajuus|Paino|Rapautuma|Suodatin|Yhteensä|Suhteellinen"
    "|Päivä|Lämpö|Leveys|Keskiarvo|Menetelmä|Pinta-ala",
}
_METHODS = {
    "c666": (
        "ASTM C666",
        3,
        ([*range(0, 301, 30)], [*range(0, 289, 36), 300], [*range(0, 301, 25)]),
    ),
    "slab": ("SS 13 72 44", 4, ([7, 14, 28, 42, 56],)),
    "cdf": ("RILEM CDF", 5, ([4, 8, 14, 22, 28], [6, 14, 28])),
}
LAYOUTS = ("long", "specimens across", "two header rows", "cycles across", "block per specimen")
_AREA = 20_000
_CLEAR = 3
"""The points by which a durability factor must clear a limit for the verdict to be clear."""


def frequencies(random: Random, cycles: list[int], beams: int) -> list[list[float | None]]:
    """The beams of one mix, from sound to failing. Each is taken out once it has failed."""
    loss, shape = 0.9 * random.random() ** 2 + 0.02, random.uniform(0.6, 2.8)
    noise, settles = random.uniform(0.0005, 0.003), random.uniform(-0.02, 0.03)
    curves = []
    for _ in range(beams):
        start, own = random.uniform(1800, 2400), loss * random.lognormvariate(0, 0.2)
        power, curve, failed = shape * random.lognormvariate(0, 0.08), [], False
        for count in cycles:
            modulus = max(1 - settles * (count > 0) - own * (count / 300) ** power, 0.1)
            curve.append(None if failed else round(start * modulus**0.5 * random.gauss(1, noise)))
            failed = failed or (curve[-1] / curve[0]) ** 2 <= 0.6
        curves.append(curve)
    return curves


def durability_factor(cycles: list[int], beams: list[list[float | None]]) -> float:
    """The mean of ASTM C666's P·N/300, worked out apart from the product; NaN if unfinished."""
    factors = []
    for beam in beams:
        moduli = [100 * (f / beam[0]) ** 2 for f in beam if f]
        failed = next((n for n, modulus in enumerate(moduli) if modulus <= 60), None)
        if failed:
            share = (moduli[failed - 1] - 60) / (moduli[failed - 1] - moduli[failed])
            factors.append(
                0.2 * (cycles[failed - 1] + share * (cycles[failed] - cycles[failed - 1]))
            )
        else:
            factors.append(moduli[-1] if len(moduli) == len(cycles) else np.nan)
    return float(np.mean(factors))


def wrong_digit(random: Random, value: float) -> int:
    digits = list(str(int(value)))
    at = random.randrange(len(digits))
    digits[at] = random.choice([d for d in "0123456789"[at == 0 :] if d != digits[at]])
    return int("".join(digits))


class Formula(NamedTuple):
    text: str
    shown: float


@dataclass
class Lab:
    """One seed's tests, and the habits of the laboratory that writes them down."""

    seed: int
    known: dict[str, Any] = field(default_factory=dict)
    """What its technician would answer, by option."""

    def __post_init__(self) -> None:
        self.random = random = Random(self.seed)
        self.language, self.layout = random.choice(["en", *_WORDS]), random.choice(LAYOUTS)
        self.words = dict(zip(_KEYS.split(), _WORDS[self.language].split("|"), strict=True))
        self.method = random.choice(["c666", *_METHODS])
        self.title, self.count, schedules = _METHODS[self.method]
        self.cycles, self.is_rapid = random.choice(schedules), self.method == "c666"
        self.mixes = random.sample(
            ["C30 air", "Deck", "P-501", "FA25", "Ref"], random.randint(1, 3)
        )
        options = "stated tare summed worked date air width mean mass unfinished typo one_sheet"
        self.has = {name for name in options.split() if random.random() < 0.35}
        if self.layout != "long":
            self.has -= {"tare", "one_sheet", "width"}
        if "tare" in self.has:
            self.has -= {"summed", "worked"}
        self.read = len(self.cycles) - ("unfinished" in self.has) * random.randint(
            1, len(self.cycles) // 2
        )
        self.readings = {mix: self._test() for mix in self.mixes}
        self.typo = self._typo() if self.is_rapid and "typo" in self.has else None

    def _test(self) -> list[list[float | None]]:
        """Per specimen and count, its frequency in Hz or the debris of that reading in g."""
        random = self.random
        if self.is_rapid:
            curves = frequencies(random, self.cycles, self.count)
        else:
            total, shape = random.uniform(1, 40), random.uniform(0.6, 1.5)
            steps = np.diff((np.array([0, *self.cycles]) / self.cycles[-1]) ** shape)
            sizes = [total * random.lognormvariate(0, 0.2) for _ in range(self.count)]
            curves = [
                [round(s * step * random.lognormvariate(0, 0.2), 2) for step in steps]
                for s in sizes
            ]
        return [curve[: self.read] + [None] * (len(curve) - self.read) for curve in curves]

    def _typo(self) -> tuple[str, int, int, float]:
        mix, beam = self.random.choice(self.mixes), self.random.randrange(self.count)
        read = [f for f in self.readings[mix][beam] if f]
        step = self.random.choice([0, len(read) - 1, self.random.randrange(len(read))])
        slips = (read[step] / 10, read[step] * 10, *[wrong_digit(self.random, read[step])] * 4)
        return mix, beam, step, self.random.choice(slips)

    @property
    def results(self) -> list[float]:
        """Per mix, its durability factor or its scaling in kg/m²; NaN while it is open."""
        if self.is_rapid:
            return [durability_factor(self.cycles, beams) for beams in self.readings.values()]
        totals = [np.array(slabs, float).sum(axis=1).mean() for slabs in self.readings.values()]
        return [1000 * total / _AREA for total in totals]

    def columns(self, mix: str, specimen: int) -> dict[str, list[Any]]:
        """One specimen's columns of readings, by header."""
        words, values = self.words, list(self.readings[mix][specimen])
        if self.typo and self.typo[:2] == (mix, specimen):
            values[self.typo[2]] = self.typo[3]
        if self.is_rapid:
            self.known["frequency"] = words["frequency"]
            found = {f"{words['frequency']} (Hz)": values}
            if "mass" in self.has:
                self.known["mass"] = words["mass"]
                found[f"{words['mass']} (g)"] = [
                    f and 9000 + 17 * specimen - 3 * n for n, f in enumerate(values)
                ]
            return found
        self.known["scaling_as"] = "cumulative" if "summed" in self.has else "per-reading"
        self.known["scaling"] = words["debris"]
        if "tare" in self.has:
            tares = [round(2.4 + 0.1 * ((3 * n + specimen) % 5), 2) for n in range(len(values))]
            gross = [
                None if v is None else round(v + t, 2) for v, t in zip(values, tares, strict=True)
            ]
            self.known["define"] = f"`{words['gross']} (g)` - `{words['tare']} (g)`"
            return {f"{words['tare']} (g)": tares, f"{words['gross']} (g)": gross}
        if "summed" in self.has:
            values = [
                None if v is None else round(sum(values[: n + 1]), 2) for n, v in enumerate(values)
            ]
        return {f"{words['debris']} (g)": values}

    def strays(self) -> dict[str, list[Any]]:
        """The columns that have a value for each count, and say nothing of damage."""
        found: dict[str, list[Any]] = {}
        if "date" in self.has:
            found[self.words["date"]] = [date(2026, 3, 2) + timedelta(n // 2) for n in self.cycles]
        if "air" in self.has:
            found[f"{self.words['air']} (°C)"] = [
                19 + n * 7 % 5 / 2 for n in range(len(self.cycles))
            ]
        return found

    def name(self, specimen: int) -> str:
        return f"{self.words['specimen']} {specimen + 1}"

    def facts(self, mix: str | None) -> list[list[Any]]:
        rows: list[list[Any]] = [["Client:", "Roads Ltd"]]
        if "stated" in self.has:
            rows.append([f"{self.words['standard']}:", self.title])
        if not self.is_rapid:
            rows.append([f"{self.words['area']} (mm²):", _AREA])
        return [*rows, []]

    def table(self, mixes: list[str], top: int) -> list[list[Any]]:
        """The rows of one sheet's table, which starts in row `top`."""
        words, specimens = self.words, range(self.count)
        self.known |= {"cycles": words["cycles"], "specimen": words["specimen"]}
        own = [self.columns(mixes[0], specimen) for specimen in specimens]
        left = {words["cycles"]: self.cycles} | self.strays()
        if self.layout == "long":
            return self._long(mixes, top)
        if self.layout == "cycles across":
            rows = [
                [
                    words["specimen"],
                    *(h if not n else None for h in own[0] for n in range(len(self.cycles))),
                ]
            ]
            rows.append([None, *self.cycles * len(own[0])])
            rows += [[n + 1, *(v for c in own[n].values() for v in c)] for n in specimens]
            last = len(rows[1]) - 1
            self._point(
                (top + 2, 1, top + len(rows) - 1, last),
                cycles=(top + 1, 1, top + 1, last),
                specimen=(top + 2, 0, top + 3, 0),
            )
            return rows
        if self.layout == "block per specimen":
            rows = []
            for n in specimens:
                block = left | own[n]
                rows += [
                    [f"{words['specimen']}:", f"26-{n + 1}"],
                    [*block],
                    *map(list, zip(*block.values(), strict=True)),
                    [],
                ]
            end = top + 1 + len(self.cycles)
            self._point(
                (top + 2, len(left), end, len(block) - 1),
                cycles=(top + 2, 0, end, 0),
                specimen=(top, 1, top, 1),
            )
            return rows
        pairs = [(n, header) for n in specimens for header in own[n]]
        if self.layout == "two header rows":
            rows = [[*left, *(self.name(n) if h == next(iter(own[n])) else None for n, h in pairs)]]
            rows.append([*[None] * len(left), *(header for _, header in pairs)])
        else:
            rows = [[*left, *(f"{self.name(n)} {header}" for n, header in pairs)]]
        first, last, end = top + len(rows), len(rows[0]) - 1, top + len(rows) + len(self.cycles) - 1
        self._point(
            (first, len(left), end, last),
            cycles=(first, 0, end, 0),
            specimen=(top, len(left), top, last),
        )
        body = [
            list(row) for row in zip(*left.values(), *(own[n][h] for n, h in pairs), strict=True)
        ]
        if "mean" in self.has and len(own[0]) == 1:
            rows[0].append(words["mean"])
            for line, row in enumerate(body, first):
                read = [value for value in row[len(left) :] if value is not None]
                text = f"=IFERROR(AVERAGE({address(line, len(left))}:{address(line, last)}),0)"
                row.append(Formula(text, float(np.mean(read)) if read else 0))
        return rows + body

    def _long(self, mixes: list[str], top: int) -> list[list[Any]]:
        words, rows = self.words, []
        for mix in mixes:
            for specimen in range(self.count):
                size, start = len(self.cycles), top + 1 + len(rows)
                table = {words["mix"]: [mix] * size} if len(mixes) > 1 else {}
                table |= {words["specimen"]: [specimen + 1] * size}
                if "width" in self.has:
                    table[f"{words['width']} (mm)"] = [
                        75.8 + (specimen * 3 + len(mix)) % 7 / 10
                    ] * size
                own = self.columns(mix, specimen)
                table |= {words["cycles"]: self.cycles} | self.strays()
                at, raw = column_letters(len(table)), next(iter(own.values()))
                table |= own
                if "worked" in self.has and self.is_rapid:
                    table[f"{words['worked']} (%)"] = [
                        Formula(
                            f"=100*({at}{start + n + 1}/{at}${start + 1})^2",
                            100 * ((f or 0) / raw[0]) ** 2,
                        )
                        for n, f in enumerate(raw)
                    ]
                elif "worked" in self.has and "summed" not in self.has:
                    table["Cumulative scaling (kg/m2)"] = [
                        Formula(
                            f"=SUM({at}${start + 1}:{at}{start + n + 1})/20",
                            sum(filter(None, raw[: n + 1])) / 20,
                        )
                        for n in range(size)
                    ]
                rows += map(list, zip(*table.values(), strict=True))
        if len(mixes) > 1:
            self.known["mix"] = words["mix"]
        first = [*table].index(next(iter(own)))
        places = {
            key: [*table].index(words[key])
            for key in ("mix", "specimen", "cycles")
            if words[key] in table
        }
        end = top + len(rows)
        self._point(
            (top + 1, first, end, first + len(own) - 1),
            **{k: (top + 1, at, end, at) for k, at in places.items()},
        )
        return [[*table], *rows]

    def _point(self, readings: tuple[int, ...], **labels: tuple[int, ...]) -> None:
        areas = {"readings": readings} | labels
        texts = [f"{name}={address(*at[:2])}:{address(*at[2:])}" for name, at in areas.items()]
        self.known["layout"] = texts + ([] if "mix" in labels else ["mix=sheet"])

    def workbook(self) -> Upload:
        buffer = io.BytesIO()
        sheets = {"Data": self.mixes} if "one_sheet" in self.has else {m: [m] for m in self.mixes}
        with xlsxwriter.Workbook(
            buffer, {"default_date_format": "yyyy-mm-dd", "in_memory": True}
        ) as book:
            for name, mixes in sheets.items():
                sheet, facts = book.add_worksheet(name), self.facts(name)
                for line, row in enumerate(facts + self.table(mixes, len(facts))):
                    for column, cell in enumerate(row):
                        if isinstance(cell, Formula):
                            sheet.write_formula(line, column, cell.text, None, cell.shown)
                        else:
                            sheet.write(line, column, cell)
        return Upload("lab.xlsx", buffer.getvalue())

    def answer(self, question: Finding, said: dict[str, Any]) -> dict[str, Any] | None:
        """The options with the technician's answer; None if the question offers no right one."""
        if self.typo and question.cause and f": {self.typo[3]:g} " in question.message:
            self.typo = None  # the cell is corrected
            return said
        for remedy in question.remedies:
            found = self._value(remedy)
            if isinstance(found, list):
                found = list(dict.fromkeys([*said.get(remedy.option, ()), *found]))
            if found and found != said.get(remedy.option):
                return said | {remedy.option: found}
        return None

    def _value(self, remedy: Remedy) -> Any:
        """The value with which a remedy is true; None if it is not."""
        option, offered = remedy.option, remedy.value
        truth = (self.known | {"standard": self.method, "area": _AREA}).get(option)
        if option == "accept":
            return [offered]
        if option == "ignore":
            spare = ("worked", "mean", "air", "width", "date")
            return [offered] if any(self.words[key] in (offered or "") for key in spare) else None
        if not truth:
            return None
        if option in ("frequency", "mass", "scaling", "define"):
            return [offered] if truth in (offered or "") else None
        if option == "layout" and offered:
            return [offered] if any(f"{t}:".startswith(f"{offered}:") for t in truth) else None
        if option in ("cycles", "mix", "specimen") and self.layout != "long" and not offered:
            return None  # no one column holds it
        return truth if offered in (None, truth) or truth in remedy.choices else None


class Outcome(NamedTuple):
    verdict: str
    """Whether the result was "right", or "wrong", or a question was "unanswerable"."""
    questions: list[str]
    detail: str = ""


def trial(seed: int) -> Outcome:
    """Grade one seed's workbook, and answer what is asked."""
    lab, said, asked = Lab(seed), {}, []
    while True:
        try:
            grades = grade(lab.workbook(), **said)
            break
        except UserError as error:
            asked.append(error.finding.kind)
            if len(asked) > 8 or (answered := lab.answer(error.finding, said)) is None:
                return Outcome("unanswerable", asked, f"{said}: {error}")
            said = answered
    name = "durability_factor" if lab.is_rapid else "scaling"
    if not lab.is_rapid and grades["standard"][0] != lab.method:
        grades = grade(lab.workbook(), **said | {"standard": lab.method})
    found = grades.get(name, pd.Series([np.nan] * len(grades))).to_numpy()
    tolerance = _CLEAR if lab.typo else 0.001
    is_right = len(found) == len(lab.mixes) and np.allclose(
        found, lab.results, 0, tolerance, equal_nan=not lab.typo
    )
    if lab.typo and len(found) == len(lab.mixes):  # an open result is no wrong one
        is_right = not (np.abs(found - lab.results) > tolerance).any()
    return Outcome("right" if is_right else "wrong", asked, f"{said}: {found} for {lab.results}")


def digit_trial(seed: int) -> tuple[bool, bool, bool]:
    """Whether a clean test is questioned, a wrong end digit flips a clear verdict, and unasked."""
    random = Random(seed)
    cycles = random.choice(_METHODS["c666"][2])
    beams = frequencies(random, cycles, 3)

    def is_questioned() -> bool:
        rows = [
            (n, *point) for n, beam in enumerate(beams) for point in zip(cycles, beam, strict=True)
        ]
        try:
            grade(pd.DataFrame(rows, columns=["Beam", "Cycles", "Frequency (Hz)"]))
        except UserError:
            return True
        return False

    truth, questioned = durability_factor(cycles, beams), is_questioned()
    for _ in range(200):
        beam, before = random.choice(beams), None
        at = random.choice([0, sum(map(bool, beam)) - 1])
        before, beam[at] = beam[at], wrong_digit(random, beam[at])
        typed = durability_factor(cycles, beams)
        if any(
            abs(truth - limit) >= _CLEAR and (truth - limit) * (typed - limit) < 0
            for limit in (60, 80, 90)
        ):
            return questioned, True, not is_questioned()
        beam[at] = before
    return questioned, False, False


def main(count: int = 2000, first: int = 0) -> None:
    seeds = range(first, first + count)
    outcomes = {seed: trial(seed) for seed in seeds}
    verdicts = Counter(outcome.verdict for outcome in outcomes.values())
    unasked = sum(not outcome.questions for outcome in outcomes.values())
    print(f"{count} workbooks: {dict(verdicts)}; {unasked} with no question")
    print(
        "Questions:", dict(Counter(kind for each in outcomes.values() for kind in each.questions))
    )
    for seed, outcome in outcomes.items():
        if outcome.verdict != "right":
            lab = Lab(seed)
            print(seed, outcome.verdict, lab.language, lab.layout, sorted(lab.has), outcome.detail)
    questioned, flips, missed = np.sum([digit_trial(seed) for seed in seeds], axis=0)
    print(f"Clean tests questioned: {questioned} of {count}")
    print(f"Verdicts flipped unasked: {missed} of {flips}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
