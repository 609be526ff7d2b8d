"""The ingredients of concrete, and which ingredient or proportion a column holds."""

import re
import unicodedata
from typing import Literal

Ingredient = Literal[
    "water", "cement", "addition", "aggregate", "plasticiser", "admixture", "fibre", "activator"
]
Proportion = Literal["water_ratio", "air"]

BINDERS = ("cement", "addition")
DENSITIES = {
    "water": 1000,
    "cement": 3150,
    "addition": 2550,
    "aggregate": 2650,
    "plasticiser": 1100,
    "admixture": 1050,
    "activator": 1450,
    "fibre": 7850,
    None: 2650,
}
"""Usual values in kg/m³, for an ingredient whose density the user has not given."""

_LEAST_CONTENT = 50  # kg/m³; a smaller "water" or "cement" is a ratio or a share
_NOT_AN_AMOUNT = re.compile(
    r"/ ?(b|c|cm)\b|%|ratio|grade|type|size|strength|absorp|density|gravity|modulus|length|diameter"
    r"|fineness|class|code|concentration|temp|curing|source|比|率|等级|种类|类型|粒径|长度"
)
# The first match decides, so that "Steel slag aggregate" is no binder.
_KINDS: dict[Ingredient, str] = {
    "aggregate": r"^(ca|na|ra|rca)$|aggregates?\b|\bagg\b|\b(sand|gravel|stone|kies|splitt)\b"
    r"|gesteinsk|granulat|骨料|集料|[砂石]子?$",
    "plasticiser": r"^(sp|hrwra?|wra)$|plastici[sz]er|water.reduc|fliessmittel|减水剂",
    "admixture": r"^aea$|air.entrain.* (agent|admixture)|retarder|accelerator|引气剂|外加剂",
    "fibre": r"\bfib(re|er)s?\b|纤维",
    "activator": r"^(naoh|koh|na2sio3)$|sodium (silicate|hydroxide)|water ?glass|水玻璃",
    "addition": r"^(ma|fa|sf|mk|ggbf?s|(other )?scms?)$|fly ?ash|slag|silica fume|metakaolin"
    r"|husk ash|mineral admixture|flugasche|粉煤灰|矿渣|矿粉|硅灰|掺合料",
    "water": r"^(w|(mixing |free |total )?water( content| amount)?|wasser|eau|agua"
    r"|(用|拌合)?水量?)$",
    "cement": r"^(c|opc|(portland )?cement( content| amount)?|zement|ciment|cemento|水泥(用量)?)$",
}
_WATER_RATIO = r"\bw ?[/:_-]? ?(b|c|cm|z)\b|water[ /_-]*(to[ _-])?(binder|cement)|水[胶灰]比"
_AIR = r"((fresh|total|entrained)[ _])?air([ _]content)?\W*$|含气量|luft(poren)?gehalt"
_MOST_FLY_ASH = 500


def ingredient_kind(header: str, typical: float) -> Ingredient | None:
    """The ingredient whose amount a column holds, given its header and its median."""
    header = unicodedata.normalize("NFKC", header).casefold()
    words = " ".join(re.sub(r"[(\[].*|_|kg/m3", " ", header).split())
    kind = next((kind for kind, usual in _KINDS.items() if re.search(usual, words)), None)
    if _NOT_AN_AMOUNT.search(header) or (
        kind in ("water", "cement") and 0 < typical < _LEAST_CONTENT
    ):
        return None
    return "aggregate" if words == "fa" and typical > _MOST_FLY_ASH else kind  # fine aggregate


def proportion_kind(header: str, typical: float) -> Proportion | None:
    """The proportion that a column holds, given its header and its median."""
    header = unicodedata.normalize("NFKC", header).casefold()
    if re.search(_WATER_RATIO, header) and 0.1 < typical < 1.5:
        return "water_ratio"
    return "air" if re.match(_AIR, header) and 0 < typical < 20 else None
