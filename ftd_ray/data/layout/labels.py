"""The parts of a text that says several things, as "Beam 1 mass (g)" and "RDME at 50" do."""

import re
import unicodedata
from collections.abc import Iterable

from ftd_ray.data import headers
from ftd_ray.data.read.header import COUNT

DAYS = r"(\d{1,6})[ -]?(?:d|days?|天)"
_FILLER = re.compile(r"\(\s*\)|\b(at|after|(n |(number|no\.?) of )?cycles)\b| /|/ |@", re.I)
_PIECE = rf"(?i:{headers.SPECIMEN}|no\.?)"
_OWNER = re.compile(
    rf"{_PIECE} ?[-#]?(?:[A-Za-z]?\d{{1,3}}|[A-Z])(?![A-Za-z\d])|\d+[#号]?{_PIECE}"
    r"|(?<![^\s_])(?:[A-Z]{1,3}[\d.]+(?:-\d)?|#?(?:1?[1-9]|10)#?|II+|IV|[a-cA-CEG-Z])(?![^\s_])"
    r"|(?<=[a-z\u4e00-\u9fff])[1-9]$"
)
"""What names a mix or a specimen within a header: "Beam 1", "M2-1", "3", "B", the 1 of "f1"."""
_BRACKETED = re.compile(r" ?\(([1-9A-F])\)")


def split_count(text: str, pattern: str = COUNT) -> tuple[int | None, str]:
    """The count in a text, and what else the text says."""
    text = unicodedata.normalize("NFKC", text).replace("_", " ")
    if not (match := re.search(rf"(?<![\d^])(?<!m(?=[23]\b)){pattern}", text, re.I)):
        return None, text
    return int(match[1]), without_cycles(text.replace(match[0], " ", 1))


def without_cycles(text: str) -> str:
    """A quantity's name without the words that lead up to its counts, such as "after cycles"."""
    return " ".join(_FILLER.sub(" ", text).split()).strip("-,:/ ")


def split_owner(text: str) -> tuple[str, str]:
    """The mix or specimen that a text names, if any, and what else the text says."""
    if headers.names_reading(_BRACKETED.sub("", text)):
        text = _BRACKETED.sub(r" \1", text)
    bare, unit = headers.split_unit(text)
    is_plain = headers.names_reading(text) and headers.meaning(text)
    if is_plain or not (owner := _OWNER.search(bare)):
        return "", text
    rest = " ".join(bare.replace(owner[0], " ", 1).replace("_", " ").split()).strip("-/,: ")
    return owner[0], f"{rest} ({unit})".strip() if unit else rest


def quantity_name(parts: Iterable[str]) -> str:
    """One header from the texts that name a quantity. A unit that stands alone goes last."""
    named = list(dict.fromkeys(filter(None, parts)))
    units = [part for part in named if not headers.split_unit(part)[0]]
    name = " ".join(part for part in named if part not in units)
    if units and not headers.split_unit(name)[1]:
        return f"{name or 'Reading'} {units[-1]}"
    return name


def stem(text: str) -> str:
    """What the labels of one series share, as "Beam 1" and "Beam 2" do."""
    return re.sub(r"[\d.]+|\b[A-Za-z]\b", "#", text)
