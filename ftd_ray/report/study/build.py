"""Writes a run's report. Sections are drawn apart from each other, so they can be spread out."""

import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import pandas as pd
from joblib import cpu_count

from ftd_ray.data import Folder
from ftd_ray.data.errors import checked
from ftd_ray.predictor import Predictor, Verdict
from ftd_ray.report.study.blocks import Attachment, Block, Listing, Picture
from ftd_ray.report.study.options import ReportOptions
from ftd_ray.report.study.page import render_page
from ftd_ray.report.study.sections import SECTIONS, Section
from ftd_ray.report.study.written import note_written

Spread = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""Calls a top-level function on each picklable item, and keeps their order as `map` does."""

_RESULTS = (
    "run.json",
    "summary.json",
    "table.json",
    "table.parquet",
    "predictions.parquet",
    "histories.parquet",
    "trials.csv",
)
_MOST_PROCESSES = 4


class _Carried(Folder):
    """Some of a folder's files, in memory, for a worker that may not reach the folder."""

    def __init__(self, uri: str, files: dict[str, bytes]) -> None:
        self.uri, self._files = uri, files

    def exists(self, name: str) -> bool:
        return name in self._files

    def read(self, name: str) -> bytes:
        return self._files[name]


class _Drawing(NamedTuple):
    section: Section
    folder: _Carried
    scores: pd.DataFrame
    verdicts: dict[str, Verdict]
    """These two are worked out once, and not again for each section."""


def write_report(predictor: Predictor, spread: Spread = map, **options: Any) -> str:
    """Write `report.html`, `figures/` and `tables/` in the run folder; return the page's place."""
    run, folder, asked = predictor.run, predictor.run.folder, checked(ReportOptions, options)
    sections = [each for each in SECTIONS if not each.option or getattr(asked, each.option)]
    _ = run.trials, run.histories  # a damaged file is named now, not within some section
    results = {name: folder.read(name) for name in _RESULTS}
    drawings = []
    for section in sorted(sections, key=lambda section: -section.seconds):
        models = section.models(predictor) if section.models else []
        files = {file: run.load(file, bytes) for file in (run.summary.files[m] for m in models)}
        carried = _Carried(str(folder), results | files)
        drawings.append(_Drawing(section, carried, run.scores, predictor.verdicts))
    drawn: dict[Section, list[Block]] = {}
    for drawing, blocks in zip(drawings, spread(_draw, drawings), strict=True):
        drawn[drawing.section] = blocks
        files = {name: content for block in blocks for name, content in _files(block).items()}
        note_written(folder, files)
        for name, content in files.items():
            folder.write(name, content)
    folder.write("report.html", render_page(predictor, {each: drawn[each] for each in sections}))
    return f"{folder}/report.html"


def in_processes(function: Callable[[Any], Any], items: list[Any]) -> Iterable[Any]:
    """A `Spread` over this machine's cores. A script that uses it needs a `__main__` guard."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(cpu_count(), _MOST_PROCESSES), context) as pool:
        yield from pool.map(function, items)


def _files(block: Block) -> dict[str, bytes]:
    """What is saved of a block, by its place in the run folder."""
    if isinstance(block, Picture | Listing):
        stem = f"{'figures' if isinstance(block, Picture) else 'tables'}/{block.name}"
        return {f"{stem}.{suffix}": content for suffix, content in block.files.items()}
    return {block.name: block.content} if isinstance(block, Attachment) else {}


def _draw(drawing: _Drawing) -> list[Block]:
    from ftd_ray.report.study.drawing import draw_section  # only the workers wait for matplotlib

    predictor = Predictor(drawing.folder)
    predictor.run.scores, predictor.verdicts = drawing.scores, drawing.verdicts
    return draw_section(drawing.section, predictor)
