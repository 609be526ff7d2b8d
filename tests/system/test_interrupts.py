"""The `ftd study` command on a real, embedded Ray."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import ftd_ray

FTD = Path(sys.executable).with_name("ftd")
OPTIONS = {"models": "ridge,svm,ssa-elm", "trials": 8, "folds": 3}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "mixes.csv"
    ftd_ray.simulate("b", mixes=16).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def expected(study_in_process, table, tmp_path_factory):
    return study_in_process(table, tmp_path_factory.mktemp("expected"), **OPTIONS).leaderboard


def command(table, out, *more):
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    return [FTD, "study", table, "--out", out, "--no-report", *flags, *more]


def start_until(arguments, out, finished_jobs):
    study = subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # As in a terminal: a shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(out.glob("ledger/*.npz"))) < finished_jobs:
        assert study.poll() is None, study.stderr.read()
        time.sleep(0.02)
    return study


def listening_addresses(study):
    found = set()
    for process in psutil.Process(study.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return [ipaddress.ip_address(each.removeprefix("::ffff:")) for each in found]


def test_ctrl_c_then_kill_then_resume_on_loopback_only(table, expected, tmp_path):
    arguments = command(table, tmp_path, "--cpus=2", "--sparrow-actors=2")
    study = start_until(arguments, tmp_path, finished_jobs=1)
    addresses = listening_addresses(study)
    os.killpg(study.pid, signal.SIGINT)
    said = study.communicate(timeout=120)[1]
    assert "The same command continues" in said
    assert "Traceback" not in said
    assert study.returncode != 0
    assert addresses
    assert all(address.is_loopback for address in addresses)

    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("ledger/*.npz")}
    study = start_until(arguments, tmp_path, len(finished) + 1)
    started = psutil.Process(study.pid).children(recursive=True)
    study.kill()  # this process alone: its Ray must notice
    study.wait()
    for process in psutil.wait_procs(started, timeout=60)[1]:
        assert process.status() == psutil.STATUS_ZOMBIE

    arguments = command(table, tmp_path, "--cpus=1", "--sparrow-actors=1")
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("simulated, so") < done.stdout.index("Unseen mixes")
    assert "Searching 5 models" in done.stderr
    assert "WARNING" not in done.stderr
    pd.testing.assert_frame_equal(ftd_ray.load(tmp_path).leaderboard, expected)
    assert all(path.stat().st_mtime_ns == then for path, then in finished.items())
