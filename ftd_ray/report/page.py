"""The report as one HTML page that needs no other file."""

import base64
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ftd_ray.data import Target
from ftd_ray.predictor import Run
from ftd_ray.report.blocks import Block, Headline, Problem
from ftd_ray.report.sections import Section
from ftd_ray.report.verdict import about_target
from ftd_ray.report.wording import count, listed, number


def render_page(run: Run, sections: dict[Section, list[Block]]) -> str:
    everything = [block for blocks in sections.values() for block in blocks]
    bodies = {
        section: [block for block in blocks if not isinstance(block, Headline | Problem)]
        for section, blocks in sections.items()
    }
    findings, summary = run.table.findings, run.summary
    environment = Environment(
        loader=PackageLoader("ftd_ray.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": _cell,
        "kind": lambda block: type(block).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    return environment.get_template("report.html").render(
        title=listed(run.table.spec.target_names),
        facts=_facts(run),
        simulated=run.table.simulated,
        conclusions=[_conclusions(run, target, everything) for target in run.table.spec.targets],
        warnings=[finding.message for finding in findings if finding.level == "warning"],
        data_notes=[finding.message for finding in findings if finding.level == "note"],
        problems=dict.fromkeys(block.text for block in everything if isinstance(block, Problem)),
        study_notes=[
            *summary.notes,
            *(f"{model} has no score: {reason}" for model, reason in summary.skipped.items()),
        ],
        sections={section: blocks for section, blocks in bodies.items() if blocks},
    )


def _conclusions(run: Run, target: Target, blocks: Sequence[Block]) -> list[str]:
    headlines = (block for block in blocks if isinstance(block, Headline))
    return about_target(run, target) + [h.text for h in headlines if h.target == target.name]


def _facts(run: Run) -> list[str]:
    table = run.table
    sources = [count(table.identity["source"].nunique(), "source")] if table.spec.source else []
    return [
        count(len(table), "row"),
        count(table.identity["mix"].nunique(), "mix", "mixes"),
        *sources,
        count(len(table.spec.inputs), "input"),
        count(len(run.summary.params), "model"),
        count(len(run.trials), "trial"),
    ]


def _cell(value: Any, heading: str) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        whole = 0 if value % 1 == 0 else None
        return number(float(value), 3 if heading.startswith("R²") else whole)
    return str(value)
