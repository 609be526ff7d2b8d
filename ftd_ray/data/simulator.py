"""Tables in the shapes of both papers, drawn from a known damage law.

Damage after n cycles is Weibull, D = 1 - exp(-s (n / 300)^β). The severity s follows the mix:
it rises with the water-binder ratio and falls with entrained air. The exponent β sets the shape
of the curve. Such tables show that the code works; they say nothing about real concrete.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ftd_ray.data.errors import UserError

Shape = Literal["accelerating", "levelling", "mixed"]

SIMULATED_SOURCE = "Simulated study"
PLANTED_WORD = "presoaked"
"""The word that triples the severity, in the `Method` of half the sources of a paper A table."""

_CYCLES = (0, 25, 50, 75, 100, 150, 200, 250, 300)
_EXPONENTS = {"accelerating": (1.6, 2.4), "levelling": (0.45, 0.75), "mixed": (0.5, 2.4)}
_CONCRETE_TYPES = ("NC", "FRC", "RAC", "NRC", "FRRAC")
_MEDIA = (
    "tap water",
    "fresh water from the laboratory supply",
    "sodium chloride solution",
    "sodium sulfate solution at five percent by mass",
)
_METHOD_WORDS = """specimens prisms were cured placed in rubber boxes a chamber the rapid test ran
    with each cycle lasting four hours centre temperature between limits frequency and mass measured
    after every interval surface wiped dry three per group standard procedure cooling thawing"""
_MORPHOLOGY_WORDS = """the surface mortar paste showed small pits and fine cracks at edges corners
    with coarse aggregate exposed in places pores voids hydration products c-s-h gel appeared"""
_MECHANISM_WORDS = """pore water freezes and expands so hydraulic osmotic pressure builds in the
    capillaries microcracks grow along interfacial transition zone air voids relieve ice stress"""


def simulate(
    paper: Literal["a", "b"] = "b",
    seed: int = 0,
    mixes: int | None = None,
    *,
    sources: int | None = None,
    cycles: Sequence[int] = _CYCLES,
    shape: Shape = "accelerating",
    noise: float = 0.01,
    words: int = 300,
) -> pd.DataFrame:
    """One row per mix and cycle count; by default as many rows as the paper had.

    Paper "b" has 11 numbers and the target `D_N`. Paper "a" has 18 numbers, a concrete type, four
    texts shared within each source, of at most `words` words, and the targets `MLR (%)` and `RDME`.
    `noise` is the standard deviation of a damage reading; at 0 the table holds the law itself.
    """
    if paper not in ("a", "b"):
        raise UserError(f"paper is 'a' or 'b', not {paper!r}")
    rng = np.random.default_rng(seed)
    count = mixes or (206 if paper == "a" else 64)
    sources = sources or min(44 if paper == "a" else 4, max(count // 2, 1))
    source = np.arange(count) * sources // count
    design, severity = _paper_a(rng, source, words) if paper == "a" else _paper_b(rng, count)
    design.insert(0, "Source", [f"{SIMULATED_SOURCE} {number + 1}" for number in source])
    design.insert(1, "Mix", [f"M{number + 1}" for number in range(count)])
    severity *= rng.lognormal(0, 5 * noise, count)
    exponent = np.interp(
        design["W/B" if paper == "a" else "W"].rank(pct=True), (0, 1), _EXPONENTS[shape]
    )

    mix, n = np.repeat(np.arange(count), len(cycles)), np.tile(cycles, count)
    damage = 1 - np.exp(-severity[mix] * (n / 300) ** exponent[mix])
    errors = rng.normal(0, noise, (2, len(n))) * (n > 0)
    frame = design.iloc[mix].reset_index(drop=True)
    if paper == "a":
        water_uptake = 0.4 * (1 - np.exp(-n / 30))
        frame["NOC"] = n
        frame["MLR (%)"] = (9 * damage**1.2 - water_uptake + 10 * errors[0]).round(2)
        frame["RDME"] = (1 - damage + errors[1]).clip(0).round(4)
    else:
        frame["NFTC"] = n
        frame["D_N"] = (damage + errors[0]).clip(max=1).round(4)
    frame.attrs["simulated"] = True
    return frame


def _paper_b(rng: np.random.Generator, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Mixes within the ranges of paper B's Table 2, and the severity of each."""
    cold = rng.random(count) < 0.3
    design = pd.DataFrame(
        {
            "W": rng.integers(130, 163, count),
            "C": rng.integers(180, 537, count),
            "MA": rng.integers(20, 181, count) * (rng.random(count) < 0.7),
            "FA": rng.integers(624, 909, count),
            "CA": rng.integers(1066, 1262, count),
            "CT": np.where(cold, -3, 20),
            "CH": rng.choice([0.5, 0.95], count, p=[0.15, 0.85]),
            "MD": rng.choice([28, 56, 90], count, p=[0.7, 0.15, 0.15]),
            "AEA": (rng.uniform(0, 0.12, count) * (rng.random(count) < 0.7)).round(3),
            "A": rng.uniform(0, 3.6, count).round(2),
        }
    )
    ratio = design["W"] / (design["C"] + 0.6 * design["MA"])
    protection = np.tanh(design["AEA"] / 0.06) + 0.4 * np.log(design["MD"] / 28)
    return design, np.array(0.45 * (ratio / 0.38) ** 1.3 * np.exp(0.45 * cold - protection))


def _paper_a(
    rng: np.random.Generator, source: np.ndarray, words: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Mixes with the texts of their sources, and the severity of each."""
    count, sources = len(source), source.max() + 1
    kind = np.resize(_CONCRETE_TYPES, sources)[source]
    fibres, recycled = np.isin(kind, ("FRC", "FRRAC")), np.isin(kind, ("RAC", "FRRAC"))
    coarse = rng.integers(950, 1250, count)
    replaced = recycled * rng.choice([0.3, 0.5, 1.0], count)
    design = pd.DataFrame(
        {
            "Concrete type": kind,
            "C": rng.integers(260, 520, count),
            "W/B": rng.uniform(0.3, 0.6, count).round(2),
            "Fly ash": rng.choice([0, 40, 80, 120], count),
            "Slag": rng.choice([0, 0, 60, 120], count),
            "Silica fume": rng.choice([0, 0, 15, 30], count),
            "Sand": rng.integers(580, 820, count),
            "NA": (coarse * (1 - replaced)).round(),
            "RA": (coarse * replaced).round(),
            "Max size (mm)": rng.choice([16, 20, 25], count),
            "SP": rng.uniform(0, 6, count).round(1),
            "Air (%)": rng.uniform(1.5, 6, count).round(1),
            "Nano (%)": (kind == "NRC") * rng.choice([1.0, 2.0, 3.0], count),
            "Fibre code": fibres * rng.integers(1, 5, count),
            "VF (%)": fibres * rng.choice([0.5, 1.0, 1.5], count),
            "Curing (d)": rng.choice([28, 28, 56, 90], count),
            "Min T (C)": rng.choice([-20, -18, -15], count),
            "Max T (C)": rng.choice([5, 8, 20], count),
        }
    )
    planted = rng.permutation(sources) % 2 == 0
    protection = (
        0.25 * (design["Air (%)"] - 3.5) + 0.3 * design["VF (%)"] + 0.1 * design["Nano (%)"]
    )
    severity = np.array(0.2 * (design["W/B"] / 0.45) ** 2 * np.exp(0.5 * replaced - protection))
    severity *= np.where(planted[source], 3, 1)
    severe = np.bincount(source, severity) / np.bincount(source).clip(1) > np.median(severity)
    texts = {
        "Medium": [" ".join(medium.split()[:words]) for medium in rng.choice(_MEDIA, sources)],
        "Method": [
            _prose(rng, _METHOD_WORDS, min(words, 150), PLANTED_WORD if has else "specimens")
            for has in planted
        ],
        "Morphology": [
            _prose(rng, _MORPHOLOGY_WORDS, min(words, 200), "spalling" if bad else "intact")
            for bad in severe
        ],
        "Mechanism": [
            _prose(rng, _MECHANISM_WORDS, min(words, 300), "fatigue" if bad else "dense")
            for bad in severe
        ],
    }
    return design.assign(**{name: np.array(text)[source] for name, text in texts.items()}), severity


def _prose(rng: np.random.Generator, vocabulary: str, most: int, telling_word: str) -> str:
    """Between a third of `most` and `most` words, of which only one carries meaning."""
    chosen = rng.choice(vocabulary.split(), rng.integers(most // 3, most) + 1).tolist()
    chosen[rng.integers(len(chosen))] = telling_word
    return " ".join(chosen)
