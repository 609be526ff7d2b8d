"""Which columns are a mix's ingredients, so that models can be given engineers' ratios."""

import re
import unicodedata

import pandas as pd

_NOT_AN_AMOUNT = re.compile(r"/ ?[bc]\b|%|ratio|grade|type|size|strength|absorp|density|比|率|等级")
_HEADERS = {
    "water": r"^(w|(mixing |free |total )?water( content| amount)?|(用|拌合)?水量?)$",
    "cement": r"^(c|opc|(portland )?cement( content| amount)?|水泥(用量)?)$",
    "addition": r"^(ma|sf|ggbf?s|scms?)$|fly ?ash|slag|silica fume|metakaolin|husk ash"
    r"|mineral admixture|粉煤灰|矿渣|矿粉|硅灰|掺合料",
    "aggregate": r"^(ca|na|rca)$|aggregate|^(sand|gravel)|骨料|集料|^[砂石]子?$",
    "plasticiser": r"^(sp|hrwra?)$|plastici[sz]er|water.reduc|减水剂",
}
_LEAST_CONTENT = 50  # kg/m³; a smaller "water" or "cement" is a ratio or a share


def find_ingredients(numbers: pd.DataFrame) -> dict[str, list[str]]:
    """Column names by kind of ingredient; empty unless water and cement contents are both there."""
    found: dict[str, list[str]] = {kind: [] for kind in _HEADERS}
    for name in numbers.columns:
        header = unicodedata.normalize("NFKC", name).casefold()
        words = " ".join(re.sub(r"[(\[].*|_", " ", header).split())
        kind = next((k for k, pattern in _HEADERS.items() if re.search(pattern, words)), None)
        if kind and not _NOT_AN_AMOUNT.search(header):
            found[kind].append(name)
    contents = (numbers[found[kind]].sum(axis=1).median() for kind in ("water", "cement"))
    return found if all(content >= _LEAST_CONTENT for content in contents) else {}
