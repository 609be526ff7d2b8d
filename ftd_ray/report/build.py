"""Writes a run's report. Sections are drawn apart from each other, so they can be spread out."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from ftd_ray.data import Folder, csv_bytes
from ftd_ray.predictor import Predictor
from ftd_ray.report.blocks import Block, Listing, Picture
from ftd_ray.report.page import render_page
from ftd_ray.report.sections import SECTIONS, Section

Spread = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""Like `map`: calls a top-level function on each picklable job, and keeps their order."""

_RESULTS = (
    "run.json",
    "summary.json",
    "table.json",
    "table.parquet",
    "predictions.parquet",
    "scores.parquet",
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


class _Job(NamedTuple):
    section: Section
    folder: _Carried


def write_report(predictor: Predictor, spread: Spread = map) -> str:
    """Write `report.html`, `figures/` and `tables/` in the run folder; return the page's place."""
    run, folder = predictor.run, predictor.run.folder
    results = {name: folder.read(name) for name in _RESULTS if folder.exists(name)}
    jobs = []
    for section in sorted(SECTIONS, key=lambda section: -section.seconds):
        models = section.models(predictor) if section.models else []
        files = {run.summary.files[name]: folder.read(run.summary.files[name]) for name in models}
        jobs.append(_Job(section, _Carried(str(folder), results | files)))
    drawn: dict[Section, list[Block]] = {}
    for job, blocks in zip(jobs, spread(_draw, jobs), strict=True):
        drawn[job.section] = blocks
        for block in blocks:
            if isinstance(block, Picture):
                for suffix, content in block.files.items():
                    folder.write(f"figures/{block.name}.{suffix}", content)
            elif isinstance(block, Listing):
                folder.write(f"tables/{block.name}.csv", csv_bytes(block.rows))
    folder.write("report.html", render_page(run, {section: drawn[section] for section in SECTIONS}))
    return f"{folder}/report.html"


def in_processes(function: Callable[[Any], Any], jobs: list[Any]) -> Iterable[Any]:
    """A `Spread` over this machine's cores. A script that uses it needs a `__main__` guard."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(cores or 1, _MOST_PROCESSES), context) as pool:
        yield from pool.map(function, jobs)


def _draw(job: _Job) -> list[Block]:
    from ftd_ray.report.drawing import draw_section  # only the workers wait for matplotlib

    return draw_section(job.section, Predictor(job.folder))
