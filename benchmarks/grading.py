"""How long `ftd grade` and `ftd template` take, from start to exit, on small and large tables.

python benchmarks/grading.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

REPEATS = 3


def beams(mixes: int, ragged: bool = False) -> pd.DataFrame:
    """Three beams per mix, each taken out once it fails. `ragged` mixes share no reading times."""
    random, rows = np.random.default_rng(0), []
    for mix in range(mixes):
        steps = random.integers(20, 31, 12) if ragged else [25] * 12
        life = random.uniform(300, 1500)
        for beam, own in enumerate(life * random.uniform(0.8, 1.2, 3), 1):
            for cycles in np.cumsum([0, *steps]):
                modulus = np.exp(-((cycles / own) ** 1.3))
                rows.append(
                    (f"M{mix}", beam, cycles, round(2000 * modulus**0.5), 9600 - cycles // 3)
                )
                if modulus < 0.6:
                    break
    return pd.DataFrame(rows, columns=["Mix", "Specimen", "Cycles", "Frequency (Hz)", "Mass (g)"])


def timed(arguments: str, folder: str) -> tuple[float, float]:
    """The median seconds on the clock and on the processor."""
    command = [sys.executable, "-c", "from ftd_ray.cli import main; main()", *arguments.split()]
    times = []
    for _ in range(REPEATS):
        Path(folder, "template.xlsx").unlink(missing_ok=True)
        start, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append((time.perf_counter() - start, sum(os.times()[2:4]) - used))
    clock, processor = zip(*times, strict=True)
    return statistics.median(clock), statistics.median(processor)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        beams(4).to_excel(Path(folder, "4-mixes.xlsx"), index=False)
        beams(50).to_csv(Path(folder, "50-mixes.csv"), index=False)
        beams(520).to_csv(Path(folder, "20000-rows.csv"), index=False)
        beams(520, ragged=True).to_csv(Path(folder, "20000-ragged.csv"), index=False)
        for arguments in (
            "template c666 --out template.xlsx",
            "grade 4-mixes.xlsx --out grades.csv",
            "grade 4-mixes.xlsx --standard gb-rapid --require F300 --report report.html",
            "grade 4-mixes.xlsx --standard gb-rapid --require F300 --report report.docx",
            "grade 50-mixes.csv --standard c666 --report report.html",
            "grade 50-mixes.csv --standard c666 --report report.docx",
            "grade 20000-rows.csv --out grades.csv",
            "grade 20000-rows.csv --require DF>=80 --out grades.csv --specimens specimens.csv",
            "grade 20000-ragged.csv --out grades.csv",
        ):
            clock, processor = timed(arguments, folder)
            print(f"{clock:5.2f} s ({processor:5.2f} s of processor)  ftd {arguments}", flush=True)


if __name__ == "__main__":
    main()
