"""CPU seconds to write a test report in Word, by its number of mixes.

python benchmarks/word.py
"""

import time

import pandas as pd

from ftd_ray.durability import grade_readings
from ftd_ray.report.lab import lab_report


def readings(mixes: int) -> pd.DataFrame:
    """Three beams a mix, with a frequency and a mass every 25 cycles."""
    rows = [
        (f"M{mix}", beam, cycles, 2100 - (mix % 7 + beam) * cycles / 6, 9600 - beam * cycles / 9)
        for mix in range(mixes)
        for beam in (1, 2, 3)
        for cycles in range(0, 301, 25)
    ]
    return pd.DataFrame(rows, columns=["Mix", "Specimen", "Cycles", "Frequency (Hz)", "Mass (g)"])


if __name__ == "__main__":
    lab_report(grade_readings(readings(1), standard="c666"), "docx")  # loads the libraries
    for mixes in (25, 50, 100, 200):
        graded, start = grade_readings(readings(mixes), standard="c666"), time.process_time()
        lab_report(graded, "docx")
        seconds = time.process_time() - start
        print(f"{mixes:4} mixes: {seconds:5.1f} s, {1000 * seconds / mixes:.0f} ms each")
