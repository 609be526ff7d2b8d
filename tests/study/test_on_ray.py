"""The `ftd study` command on a real, embedded Ray."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import ftd_ray

FTD = Path(sys.executable).with_name("ftd")
OPTIONS = {"models": "ridge,svm,ssa-elm", "trials": 6, "folds": 3}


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


def start_searching(arguments, out):
    study = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while len(list(out.glob("ledger/*.npz"))) < 4:
        assert study.poll() is None, study.stderr.read()
        time.sleep(0.05)
    return study, psutil.Process(study.pid).children(recursive=True)


def test_one_cpu_and_one_actor_give_the_in_process_result(table, expected, tmp_path):
    arguments = command(table, tmp_path, "--cpus=1", "--sparrow-actors=1")
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(ftd_ray.load(tmp_path).leaderboard, expected)
    assert all(word in done.stdout for word in ("Unseen mixes", "Random rows", "winner", "NFTC"))
    assert "best score" in done.stderr
    assert "WARNING" not in done.stderr
    assert (tmp_path / "ray.log").exists()


def test_ctrl_c_then_kill_then_resume_on_loopback_only(table, expected, tmp_path):
    arguments = command(table, tmp_path, "--cpus=2", "--sparrow-actors=3")
    study, family = start_searching(arguments, tmp_path)
    sockets = [
        c for p in family if p.is_running() for c in p.net_connections() if c.status == "LISTEN"
    ]
    os.killpg(study.pid, signal.SIGINT)
    assert "Traceback" not in study.communicate(timeout=120)[1]
    assert study.returncode != 0
    addresses = {ipaddress.ip_address(c.laddr.ip.removeprefix("::ffff:")) for c in sockets}
    assert addresses
    assert all(address.is_loopback for address in addresses)

    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("ledger/*.npz")}
    study = subprocess.Popen(arguments, stderr=subprocess.DEVNULL, start_new_session=True)
    while len(list(tmp_path.glob("ledger/*.npz"))) == len(finished):
        assert study.poll() is None
        time.sleep(0.05)
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()

    subprocess.run(arguments, check=True, capture_output=True, timeout=400)
    pd.testing.assert_frame_equal(ftd_ray.load(tmp_path).leaderboard, expected)
    assert all(path.stat().st_mtime_ns == then for path, then in finished.items())
