import pytest

from ftd_ray.data import TableSpec, Target
from ftd_ray.report.wording import file_name, width, wrap
from ftd_ray.wording import number


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (0.012345, None, "0.0123"),
        (-12.345, None, "−12.3"),
        (1034.2, None, "1,034"),
        (2.6e6, None, "2.60e+06"),
        (-0.001, 2, "0.00"),
        (float("nan"), None, "–"),
    ],
)
def test_numbers(value, decimals, text):
    assert number(value, decimals) == text


def test_chinese_wraps_by_its_width():
    lines = wrap("相对动弹性模量" * 3, 14).split("\n")
    assert [width(line) for line in lines] == [14, 14, 14]


def test_control_characters_never_reach_a_figure():
    assert wrap("a\x00b\x1bc", 20) == "a b c"


def test_file_names_are_safe_and_distinct():
    targets = tuple(Target(name=name) for name in ("../质量", "模量", "Mass loss (%)"))
    spec = TableSpec(inputs=(), targets=targets)
    names = [file_name("shap", spec, target) for target in targets]
    assert names == ["shap-1", "shap-2", "shap-3-mass-loss"]
