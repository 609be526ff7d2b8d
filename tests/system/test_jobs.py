"""`jobs/full_study.py` on a real `ray start` head."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import ftd_ray
from tests.serving.server import BIN, free_port

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def head():
    """Submits jobs to a head that was started in a folder with the checkout's `jobs/`."""
    with tempfile.TemporaryDirectory() as name:  # short, since Ray makes sockets in it
        home, dashboard = Path(name), free_port()
        checkout = home / "checkout"
        checkout.mkdir()
        subprocess.run(["cp", "-rp", ROOT / "jobs", checkout], check=True)
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": name,
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "RAY_TMPDIR": name,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        here = {"env": environment, "cwd": checkout}

        def ray(*arguments, **options):
            address = {"RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{dashboard}"}
            options |= here | {"env": environment | address}
            return subprocess.run(["ray", *arguments], capture_output=True, text=True, **options)

        ray("get-auth-token", "--generate", check=True)
        start = ["ray", "start", "--head", "--block", "--num-cpus=2", "--disable-usage-stats"]
        ports = [f"--port={free_port()}", f"--dashboard-port={dashboard}"]
        with subprocess.Popen([*start, *ports], **here) as process:
            try:
                while ray("job", "list").returncode:
                    assert process.poll() is None
                    time.sleep(1)
                yield lambda *arguments: ray("job", "submit", *arguments, timeout=900), checkout
            finally:
                process.terminate()


def test_literal_submission_runs_the_demo(head):
    submit, checkout = head
    done = submit("jobs/full_study.py")
    assert done.returncode == 0, done.stdout + done.stderr
    run = ftd_ray.load(checkout / "runs/demo")
    assert set(run.names) == {"winner", *ftd_ray.models.REGISTRY}
    assert not run.run.summary.skipped
    assert (checkout / "runs/demo/checkpoints").is_dir(), "Ray Train ran a fit"
    assert "simulated" in (checkout / "runs/demo/report.html").read_text()


def test_results_outlive_a_job_with_a_working_dir(head):
    submit, checkout = head
    ftd_ray.simulate(mixes=12).to_csv(checkout / "mixes.csv", index=False)
    study = ["mixes.csv", "--out=kept", "--models=ridge", "--trials=2", "--no-report"]
    done = submit("--working-dir", ".", "--", "python", "jobs/full_study.py", *study)
    assert done.returncode == 0, done.stdout + done.stderr
    assert str(checkout.parent / "kept") in done.stdout
    assert len(ftd_ray.load(checkout.parent / "kept").predict(checkout / "mixes.csv")) == 108
