"""Runs one section, and turns its plots into files."""

import gc
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

from ftd_ray.data import UserError, csv_bytes
from ftd_ray.predictor import Predictor
from ftd_ray.report.figures.canvas import Plot
from ftd_ray.report.figures.style import house_style
from ftd_ray.report.study.blocks import Block, Listing, Omission, Picture
from ftd_ray.report.study.sections import Section

MISSING_FONT = Omission(
    "No installed font has some of the characters in this table, so the PNG figures show boxes in "
    "their place. For Chinese, install Noto Sans CJK, delete matplotlib's font cache, and run "
    "ftd report again."
)


def draw_section(section: Section, predictor: Predictor) -> list[Block]:
    blocks: list[Block] = []
    simulated = predictor.run.table.simulated
    with house_style(), _collector_paused(), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from font")
        try:
            for block in import_module(f"ftd_ray.report.study.sections.{section.module}").blocks(
                predictor
            ):
                blocks.append(_finished(block, simulated))
        except UserError as error:
            blocks.append(Omission(f"The section “{section.title}” is incomplete: {error}"))
        except Exception as error:  # one section's fault must not cost a long study its report
            logging.getLogger(__name__).exception("The section %r failed", section.title)
            blocks.append(Omission(f"The section “{section.title}” is incomplete: {error!r}."))
    if any("missing from font" in str(warning.message) for warning in caught):
        blocks.append(MISSING_FONT)
    return blocks


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Figures are many small objects, and collecting among them takes a tenth of the time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def _finished(block: Block | Plot, simulated: bool) -> Block:
    """A plot as its files; and every figure and table of simulated data, labelled so."""
    if isinstance(block, Listing) and simulated:
        return replace(block, caption=f"{block.caption} Simulated data.")
    if not isinstance(block, Plot):
        return block
    numbers = block.numbers.assign(simulated=True) if simulated else block.numbers
    files = block.save(("svg", "png"), simulated) | {"csv": csv_bytes(numbers)}
    return Picture(block.name, block.caption, files, block.leads)
