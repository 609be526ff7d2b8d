"""Time and peak memory of `ftd predict` by the table's length: python benchmarks/predict.py

Each table has simulated mixes, all different, at nine cycle counts each. With `--address`, the
memory and CPU time are those of the command alone, without the cluster's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FTD = Path(sys.executable).with_name("ftd")
_MAKE = """
import sys
import numpy as np, ftd_ray
path, rows = sys.argv[1], int(sys.argv[2])
mixes = ftd_ray.simulate("b", mixes=200)
table = mixes.iloc[np.arange(rows) % len(mixes)].reset_index(drop=True)
mix = (table["Mix"] != table["Mix"].shift()).cumsum()
table["Mix"], table["FA"] = "M" + mix.astype(str), table["FA"] + mix / 1e5
(table.to_csv if path.endswith("csv") else table.to_parquet)(path, index=False)
"""


def make_table(path: Path, rows: int) -> None:
    """Another process makes it, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-c", _MAKE, path, str(rows)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--model", default="gp", help="The run's one model.")
    parser.add_argument("--address", help="A Ray cluster to predict on.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run, table, out = (Path(scratch, name) for name in ("run", "in", "out"))
        table, out = (path.with_suffix(f".{options.format}") for path in (table, out))
        make_table(table, 540)
        study = [FTD, "study", table, "--out", run, "--models", options.model, "--trials", "1"]
        subprocess.run([*study, "--in-process", "--no-report"], check=True, capture_output=True)
        command = [FTD, "predict", run, table, "--out", out, "--model", options.model]
        if options.address:
            command += ["--address", options.address]
        for rows in options.rows:
            make_table(table, rows)
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            if status:
                sys.exit("ftd predict failed")
            peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(f"{rows:>10,} rows: {seconds:6.1f} s, {cpu:6.1f} CPU s, peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
