"""How long whole studies take, on simulated tables. Needs 2 idle cores."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd
import psutil
from plain_study import MODELS

import ftd_ray
from ftd_ray.data import Folder
from ftd_ray.models import MDLRegressor
from ftd_ray.models.backend import Backend
from ftd_ray.study import workers
from ftd_ray.study.cluster import connect
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.train import ray_train

FTD = Path(sys.executable).with_name("ftd")


class Timing(NamedTuple):
    seconds: float
    search: float
    """Seconds from the first trial's end to the last's."""
    busy: float
    """The share of that time in which the machine's cores were working."""
    driver: float
    """Processor seconds that the command's own process used in it."""
    report: float
    gigabytes: float


def timed_study(table: pd.DataFrame, *options: str, cores: int = 2) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        path, run = Path(folder, "table.csv"), Path(folder, "run")
        table.to_csv(path, index=False)
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        command = ["taskset", "-c", ",".join(map(str, allowed)), FTD, "study", path, "--out", run]
        started, free, samples = time.time(), psutil.virtual_memory().available, []
        study = psutil.Popen([*command, f"--cpus={cores}", *options], stdout=subprocess.DEVNULL)
        while study.poll() is None:
            idle = sum(psutil.cpu_times(percpu=True)[core].idle for core in allowed)
            used = free - psutil.virtual_memory().available
            samples.append((time.time(), idle, sum(study.cpu_times()[:2]), used))
            time.sleep(0.2)
        seconds = time.time() - started
        assert study.returncode == 0
        ends = pd.to_datetime(pd.read_csv(run / "trials.csv")["finished_at"]).map(
            pd.Timestamp.timestamp
        )
        log = pd.DataFrame(samples, columns=["time", "idle", "driver", "used"])
        search = log[log["time"].between(ends.min(), ends.max())]
        span, idle, driver, _ = search.iloc[-1] - search.iloc[0]
        report = seconds - json.loads((run / "summary.json").read_text())["seconds"]
        return Timing(
            seconds, span, 1 - idle / span / cores, driver, report, log["used"].max() / 1e9
        )


def default(table: pd.DataFrame, *options: str) -> str:
    t = timed_study(table, *options)
    return (
        f"{len(table):,} rows: {t.seconds:.0f} s, of which {t.report:.0f} s for the report and "
        f"shutdown; cores {t.busy:.0%} busy in the search; {t.gigabytes:.1f} GB at most"
    )


def scaling() -> str:
    options = ["--models=catboost,extra-trees,gp,svm", "--trials=16", "--no-report"]
    one, two = (timed_study(ftd_ray.simulate(mixes=111), *options, cores=n) for n in (1, 2))
    return (
        f"1 CPU {one.seconds:.0f} s, 2 CPUs {two.seconds:.0f} s: {one.seconds / two.seconds:.2f}x; "
        f"the search alone {one.search / two.search:.2f}x"
    )


def against_script(trials: int = 6) -> str:
    table = ftd_ray.simulate(mixes=111)
    ours = timed_study(table, f"--models={','.join(MODELS)}", f"--trials={trials}", "--no-report")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.to_csv(file.name, index=False)
        started, script = time.time(), Path(__file__).with_name("plain_study.py")
        subprocess.run([sys.executable, script, file.name, f"--trials={trials}"], check=True)
        plain = time.time() - started
    return f"script {plain:.0f} s, study {ours.seconds:.0f} s: {plain / ours.seconds:.1f}x"


def driver(trials: int = 5000) -> str:
    options = ["--models=ridge,svm,elm,rbfnn", f"--trials={trials // 4}", "--in-flight=32"]
    t = timed_study(ftd_ray.simulate(mixes=6), *options, "--folds=2", "--no-report")
    return f"{1000 * t.driver / trials:.1f} ms of driver time per trial; {t.seconds:.0f} s in all"


def sweep(*options: str) -> str:
    """Eight small studies as one sweep, and as eight commands."""

    def seconds(*commands: list[object]) -> float:
        started = time.time()
        for command in commands:
            flags = ["--models=ridge,svm,elm,extra-trees", "--preset=quick", *options]
            subprocess.run([FTD, *map(str, command), *flags], check=True, capture_output=True)
        return time.time() - started

    with tempfile.TemporaryDirectory() as folder:
        table, file = Path(folder, "table.csv"), Path(folder, "sweep.toml")
        ftd_ray.simulate(mixes=30).to_csv(table, index=False)
        file.write_text(f'table = "table.csv"\n[matrix]\nseed = {list(range(8))}')
        one = seconds(["sweep", file, f"--out={folder}/sweep"])
        eight = seconds(*(["study", table, f"--out={folder}/{n}", f"--seed={n}"] for n in range(8)))
    return f"a sweep {one:.0f} s, eight commands {eight:.0f} s: {one / eight:.0%}"


def dry_run(table: pd.DataFrame, **options: object) -> str:
    """A dry run's estimate over what the study then takes, both in this process."""
    done, real = [], workers.work

    def counted(plan: object, fit: FitSpec, backend: Backend) -> FitResult:
        outcome = real(plan, fit, backend)
        done.append((len(fit.folds), outcome.seconds / 3600))
        return outcome

    with tempfile.TemporaryDirectory() as out, mock.patch.object(workers, "work", counted):
        options |= {"out": out, "in_process": True, "report": False, "progress": False}
        expected = ftd_ray.run_study(table, dry_run=True, **options)
        ftd_ray.run_study(table, **options)
    fits, hours = map(sum, zip(*done, strict=True))
    return (
        f"fits {expected.fits / fits:.2f}x of {fits}, CPU hours {expected.cpu_hours / hours:.2f}x"
    )


def demo() -> str:
    with tempfile.TemporaryDirectory() as folder:
        started = time.time()
        subprocess.run([FTD, "demo", "--out", folder], check=True, stdout=subprocess.DEVNULL)
        return f"{time.time() - started:.0f} s"


def train_workers(epochs: int = 40) -> str:
    """Seconds in the epochs of one text model's fit on paper A's size, and around them."""
    table, found = ftd_ray.load_table(ftd_ray.simulate("a")), []
    with connect(cpus=2), tempfile.TemporaryDirectory() as folder:
        for size in (1, 2):
            backend, started = Backend(train=ray_train(Folder(folder), "fit", size)), time.time()
            model = MDLRegressor(encoder="lstm", epochs=epochs, text_columns=table.spec.text_names)
            model.fit(table.inputs, table.targets, table.groups("mix"), backend)
            training = model.history_["seconds"].sum()
            around = time.time() - started - training
            found.append(f"{size}: {training:.1f} s in the epochs, {around:.1f} s around them")
    return "; ".join(found)


QUANTITIES = {
    "demo": demo,
    "train-workers": train_workers,
    "default": lambda: default(ftd_ray.simulate(mixes=111)),
    "quick": lambda: default(ftd_ray.simulate(mixes=111), "--preset=quick"),
    "text": lambda: default(ftd_ray.simulate("a")),
    "large": lambda: default(ftd_ray.simulate(mixes=2222)),
    "scaling": scaling,
    "script": against_script,
    "driver": driver,
    "sweep": lambda: sweep("--no-report"),
    "sweep-reports": sweep,
    "dry-run": lambda: dry_run(ftd_ray.simulate(mixes=111)),
    "dry-run-text": lambda: dry_run(ftd_ray.simulate("a", mixes=40, words=16), preset="quick"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=QUANTITIES)
    for name in parser.parse_args().measures:
        print(f"{name}: {QUANTITIES[name]()}", flush=True)


if __name__ == "__main__":
    main()
