"""Processor time of a run's report, in one process and with imports. It rewrites the report."""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

from ftd_ray.predictor import Predictor
from ftd_ray.report.study.build import write_report


def timed(draw: Callable[[Any], Any], drawings: list[Any]) -> Iterator[Any]:
    for drawing in drawings:
        started = time.process_time()
        yield draw(drawing)
        print(f"{drawing.section.module}: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    write_report(Predictor(parser.parse_args().run), timed)
    print(f"In all: {time.process_time():.1f} s")
