import shutil
import socket
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from ray.serve.schema import ServeDeploySchema

from ftd_ray.cli import main
from ftd_ray.predictor import Run
from ftd_ray.serving.app import Arguments


def refusal(*arguments):
    result = CliRunner().invoke(main, ["serve", *map(str, arguments)], env={"FTD_TOKEN": " "})
    assert result.exit_code == 2
    return result.output


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_another_address_needs_a_token(tmp_path, host):
    assert "FTD_TOKEN" in refusal(tmp_path, "--host", host)


def test_a_taken_port_a_missing_run_and_a_damaged_run_are_refused(numeric_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot listen" in refusal(numeric_run, "--port", port)
    assert "not a run folder" in refusal(tmp_path, "--port", port)
    damaged = shutil.copytree(numeric_run, tmp_path / "run")
    (damaged / Run(damaged).summary.files["ridge"]).write_text("cut short")
    assert "damaged" in refusal(damaged, "--port", port)


def test_the_shipped_config_is_valid_and_local():
    config = ServeDeploySchema.model_validate(yaml.safe_load(Path("serve/config.yaml").read_text()))
    assert config.http_options.host == "127.0.0.1"
    assert Arguments(**config.applications[0].args).run
