"""What the usual column headers mean: both papers' names, plain English and Chinese."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ftd_ray.concrete.units import dimension
from ftd_ray.data.cells import fold
from ftd_ray.data.errors import UserError

_FT = r"(freez(e|ing) (and )?thaw(ing)?|f ?t)"
_COUNT = r"(number|no|num|n|count)"
_MODULUS = r"(dynamic )?(elastic(ity)? )?modulus( of elasticity)?"
_ID = r"( (id|no|number|name|code|label|designation))?"

# Each pattern must match the whole of a header's words, without its unit.
_MEANINGS = {
    "cycles": rf"({_COUNT} (of )?)?({_FT} )?cycles?( {_COUNT})?|({_COUNT} (of )?)?ftcs?( {_COUNT})?"
    r"|n|noc|nftc?|(冻融)?(循环)?次数( ?n)?|冻融循环数?|循环数",
    "age": r"((curing|test|testing|exposure) )?(age|time|duration)( (d|days?))?|days?|龄期|时间",
    "modulus": rf"rdme|rdem|rdm|redm|p ?n|p|e ?r|e ?rd|rel(ative)? {_MODULUS}( (p|rdme|rdem|rdm))?"
    r"|相对动弹性?模量( ?p)?",
    "damage": rf"d|d ?n|({_FT} |frost )?damage( (factor|degree|index|variable))?( d( ?n)?)?"
    rf"|{_MODULUS} loss( rate)?|(冻融)?损伤(度|因子|变量)( ?d)?|动弹性?模量损失率?",
    "mass_loss": r"mlr|(mass|weight) loss( (rate|ratio))?( mlr)?|(质量|重量)损失率?",
    "mass_change": r"(mass|weight) (change|variation|gain)( (rate|ratio))?"
    r"|change (in|of) (mass|weight)|(质量|重量)变化率?",
    "strength_loss": r"(compressive )?strength loss( (rate|ratio))?|(抗压)?强度损失率?",
    "strength": r"(concrete )?(residual )?(compressive )?strength( \d+ ?d(ays?)?)?|dcs"
    r"|(剩余)?(抗压)?强度",
    "dynamic_modulus": r"e ?d|e ?dyn|dynamic (elastic )?modulus( of elasticity)?|动弹性?模量",
    "frequency": r"f ?n|((fundamental|transverse|resonant|resonance|natural) )*freq(uency)?"
    r"|(横向)?基频|(共振|自振)?频率",
    "mass": r"(specimen |relative )?(mass|weight)|(试件|相对)?(质量|重量)",
    "mix": rf"(mix|mixture){_ID}|配合比(编号)?|配比(编号)?|组别|组号",
    "specimen": rf"(specimen|sample|prism|beam){_ID}|replicate|(试件|试样)(编号|号)?",
    "source": rf"(data )?(source|reference|ref|paper|publication|study|article|lab|laboratory){_ID}"
    r"|doi|authors?|(数据|文献)?来源|(参考)?文献",
    "label": r"concrete (type|class)|type of concrete|混凝土(类型|种类)",
    "after_test": r".*(morpholog|mechanism|形貌|机理).*|(relative )?durability factor( df)?"
    r"|(frost|freeze thaw) (resistance )?(grade|class)|cycles to failure"
    r"|抗冻(等级|标号)|耐久性(指数|系数)",
    "description": r".*(medium|method|description|procedure|介质|方法|描述)",
    "row_id": r"(row |record )?(id|no|number|index)|row|s ?no?|sr no|serial( no| number)?"
    r"|unnamed \d+|序号|编号",
    "fold": r"(cv |k ?)?fold( id)?|split",
}
_CONDITION = re.compile(
    r"temp|humid|curing|medium|method|procedure|standard|exposure|nacl|\bsalt|de.?ic|saturation"
    r"|specimen|\b(age|rh|m(in|ax) t)\b|^(ct|ch|md)$|温度|湿度|养护|介质|方法|标准|龄期",
    re.I,
)
_BRACKETS = re.compile(r"[(\[【]([^()\[\]【】]*)[)\]】]")
_TRAILING_UNIT = re.compile(
    r"(?:[/,_ ]|(?=%))\s*(%|pct|percent|[mg]pa|k?hz|k?g|kg/m3|mm|次)$", re.I
)


def split_unit(header: str) -> tuple[str, str]:
    """("Mass loss", "%") for "Mass loss (%)", "Mass loss/%" or "Mass loss, %"."""
    text = unicodedata.normalize("NFKC", header).strip()
    if units := _BRACKETS.findall(text):
        return _BRACKETS.sub(" ", text).strip(), units[-1].strip()
    if match := _TRAILING_UNIT.search(text):
        unit = "%" if match[1].casefold() in ("pct", "percent") else match[1]
        return text[: match.start()].strip(), unit
    return text, ""


@lru_cache(maxsize=1024)
def meaning(header: str) -> str | None:
    """A key of `_MEANINGS`, such as "cycles" or "modulus", going by the header alone."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", split_unit(header)[0])
    words = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    return next((key for key, usual in _MEANINGS.items() if re.fullmatch(usual, words)), None)


def is_condition(header: str) -> bool:
    """Whether a header names a condition of the curing or the test, such as a temperature."""
    return bool(
        _CONDITION.search(header) or dimension(split_unit(header)[1]) in ("temperature", "time")
    )


def find(headers: Iterable[str], key: str) -> list[str]:
    """The headers whose `meaning` is `key`, in order."""
    return [header for header in headers if meaning(header) == key]


def match(name: str, headers: Iterable[str]) -> str | None:
    """The header that `name` stands for, whatever its case and spacing.

    A unit may be missing on one side, but two different units never match.
    """
    headers = list(headers)
    if name in headers:
        return name
    found = [header for header in headers if fold(header) == fold(name)]
    if not found:
        bare, unit = map(fold, split_unit(name))
        parts = ((header, *map(fold, split_unit(header))) for header in headers)
        found = [h for h, b, u in parts if b == bare and (u == unit or not u or not unit)]
    return found[0] if len(found) == 1 else None


def require(name: str, headers: Iterable[str], option: str) -> str:
    """`match`, for a column that the user named with `option`."""
    headers = list(headers)
    if found := match(name, headers):
        return found
    close = difflib.get_close_matches(name, headers, 3)
    hint = f"Did you mean {listed(close)}?" if close else f"The columns are {listed(headers, 30)}."
    raise UserError(f"{option} {name!r}: the table has no such column. {hint}")


def select(names: Iterable[str], headers: Iterable[str], option: str) -> tuple[str, ...]:
    """`require` for a repeatable option, in whose names * matches any text."""
    headers, found = list(headers), []
    for name in names:
        pattern = ".*".join(map(re.escape, fold(name).split("*")))
        matches = [header for header in headers if re.fullmatch(pattern, fold(header))]
        is_pattern = "*" in name and name not in headers
        found += matches if is_pattern and matches else [require(name, headers, option)]
    return tuple(dict.fromkeys(found))


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names as quoted in a message."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
