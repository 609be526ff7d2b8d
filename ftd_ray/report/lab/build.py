"""Writes a test report in the format that is asked for, within the limits on its size."""

from typing import Any

from ftd_ray.data import UserError, limits
from ftd_ray.data.errors import checked
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Location
from ftd_ray.durability import GradedTests
from ftd_ray.report.lab.contents import contents
from ftd_ray.report.lab.options import LabReportOptions
from ftd_ray.report.lab.phrases import Phrases

_MOST_MIXES = {"html": 1_000, "docx": 200}
_MOST_SPECIMENS = 10_000


def lab_report(graded: GradedTests, kind: str = "html", **options: Any) -> bytes:
    """The report as an "html" or a "docx" file. `options` are the fields of `LabReportOptions`."""
    settings = checked(LabReportOptions, options)
    if kind not in _MOST_MIXES:
        raise UserError(f"a test report is .html or .docx, not .{kind}", option="report")
    if settings.template is not None and kind != "docx":
        raise UserError("a Word template needs a report that ends in .docx", option="template")
    limits.check_limit(len(graded.mixes), _MOST_MIXES[kind], f"mixes for one .{kind} report")
    count = sum(len(mix.specimens) for mix in graded.mixes)
    limits.check_limit(count, _MOST_SPECIMENS, "specimens for one report")
    language = settings.language or ("both" if graded.standard.chinese_method else "en")
    report = contents(graded, _facts(settings.fact), Phrases(language))
    if kind == "html":
        from ftd_ray.report.lab.page import html_report

        return html_report(report)
    from ftd_ray.report.lab.word import word_report

    return word_report(report, settings.template)


def write_lab_report(graded: GradedTests, location: Location, **options: Any) -> None:
    """Write the report in the format that its suffix names."""
    folder, name = locate(location)
    folder.write(name, lab_report(graded, name.rpartition(".")[2].lower(), **options))


def _facts(given: tuple[str, ...]) -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise UserError(f"write {text!r} as NAME=VALUE", kind="bad-option", option="fact")
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in given)}
