"""`install.py --gpu`, with the programs that it runs mocked."""

import runpy
import subprocess
from pathlib import Path
from unittest import mock

import pytest

INSTALLER = runpy.run_path(str(Path(__file__).parents[2] / "install.py"))


def test_a_gpu_install_leaves_the_version_of_cuda_to_the_driver():
    usual, for_gpu = (INSTALLER["constraints"](gpu) for gpu in (False, True))
    assert "nvidia-cublas==" in usual
    assert "\ntorch==" in for_gpu and "\nnvidia-" not in for_gpu and "\ncuda-" not in for_gpu


def test_a_gpu_install_fails_if_torch_cannot_use_the_gpu(tmp_path):
    install = INSTALLER["install"]
    (tmp_path / ".venv").mkdir()
    (tmp_path / "constraints.txt").touch()

    def run(command, **_):
        return subprocess.CompletedProcess(command, INSTALLER["USE_THE_GPU"] in command)

    here = {"ROOT": tmp_path, "PROGRAMS": tmp_path / ".venv/bin"}
    mocks = {"venv": mock.Mock(), "compileall": mock.Mock(), "subprocess": mock.Mock(run=run)}
    with mock.patch.dict(install.__globals__, here | mocks):
        install("", gpu=False)
        with pytest.raises(SystemExit, match="cannot use the GPU"):
            install("", gpu=True)
