"""Prometheus accepts the monitoring files, and their alerts fire when they should."""

import subprocess
from pathlib import Path

import pytest

MONITORING = Path(__file__).parents[2] / "cluster" / "monitoring"


@pytest.mark.parametrize(
    "command", ["check config --syntax-only prometheus.yml", "test rules alerts_test.yml"]
)
def test_promtool_accepts(command):
    subprocess.run(["promtool", *command.split()], cwd=MONITORING, check=True)
