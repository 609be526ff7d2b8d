"""The test report as one HTML page that loads nothing from outside."""

import jinja2
from markupsafe import Markup

from ftd_ray.report.lab import chart
from ftd_ray.report.lab.blocks import LabReport

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
)


def _css_string(text: str) -> Markup:
    """A quoted string for a style sheet, in which nothing but letters and digits is unescaped."""
    return Markup('"{}"').format("".join(c if c.isalnum() else f"\\{ord(c):x} " for c in text))


_TEMPLATES.filters["css_string"] = _css_string


def html_report(report: LabReport) -> bytes:
    page = _TEMPLATES.get_template("page.html").render(report=report, canvas=chart)
    return page.encode("utf-8", "replace")
