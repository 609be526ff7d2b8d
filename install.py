"""Install ftd-ray into .venv, at the tested versions. Needs only Python 3.11 or newer."""

import argparse
import compileall
import os
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"
PIP_SETTINGS = {"PIP_INDEX_URL": "UV_DEFAULT_INDEX", "PIP_FIND_LINKS": "UV_FIND_LINKS"}
"""uv does not read pip's settings, so those that say where packages are get passed on."""
CUDA_PACKAGES = ("nvidia-", "cuda-", "triton")
USE_THE_GPU = "import torch; print('torch', torch.__version__); torch.ones(1, device='cuda').exp()"
NO_CUDA = (
    "ftd-ray is installed and will use the CPUs, but torch cannot use the GPU. "
    "Check that nvidia-smi works and update the driver, or install the torch for this driver from "
    "https://pytorch.org/get-started/locally/"
)


def constraints(gpu: bool) -> str:
    """The tested versions. Those of CUDA 13 would rule out every torch for an older driver."""
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not (gpu and line.startswith(CUDA_PACKAGES)))


def install(extras: str, gpu: bool) -> None:
    print("Creating .venv, with the installer uv", flush=True)
    venv.create(PROGRAMS.parent, with_pip=True, symlinks=os.name != "nt")
    subprocess.run([PYTHON, "-m", "pip", "install", "-qq", "uv"], check=True)

    given = {ours: os.environ[pips] for pips, ours in PIP_SETTINGS.items() if pips in os.environ}
    pins = PROGRAMS.parent / "constraints.txt"
    pins.write_text(constraints(gpu), "utf-8")
    command = [PYTHON, "-m", "uv", "pip", "install", "--constraint", pins.relative_to(ROOT)]
    command += ["--editable", f".[{extras}]" if extras else ".", "--compile-bytecode"]
    if gpu:  # or the torch of an earlier install would do
        command += ["--reinstall-package", "torch"]
    run = partial(subprocess.run, cwd=ROOT, env=given | os.environ.copy())
    # On Linux the usual torch brings 5 GB for CUDA, so it comes from PyTorch's own index.
    if given or run([*command, "--torch-backend", "auto" if gpu else "cpu"]).returncode:
        print("Taking every package, torch included, from your usual index", flush=True)
        run(command, check=True)
    compileall.compile_dir(ROOT / "ftd_ray", quiet=1)
    (PROGRAMS.parent / "installed").touch()  # which make looks for
    if "dev" in extras:
        (PROGRAMS.parent / "installed-dev").touch()
    if gpu and run([PYTHON, "-c", USE_THE_GPU]).returncode:
        sys.exit(NO_CUDA)
    print(f"Installed. Try: {PROGRAMS.relative_to(ROOT) / 'ftd'} app")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="", metavar="A,B", help="such as cloud,mlflow")
    parser.add_argument("--gpu", action="store_true", help="take the torch that suits this GPU")
    if sys.version_info < (3, 11):  # noqa: UP036
        parser.error("ftd-ray needs Python 3.11 or newer")
    try:
        install(**vars(parser.parse_args()))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
