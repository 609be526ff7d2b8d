"""Each command on the page of worked examples prints what the page says."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.durability.options import BUILT_IN

PAGE = (Path(__file__).parents[2] / "docs/worked-examples.md").read_text("utf-8")
EXAMPLES = [
    pytest.param(table, command, shown, id=command)
    for table, session in re.findall(r"```csv\n(.*?)```.*?```console\n(.*?)```", PAGE, re.DOTALL)
    for command, shown in re.findall(r"\$ ftd (.*)\n([^$]+)", session)
]


@pytest.mark.parametrize(("table", "command", "shown"), EXAMPLES)
def test_a_worked_example(table, command, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("test.csv").write_text(table, "utf-8")
    done = CliRunner().invoke(main, shlex.split(command))
    assert done.exit_code == 0, done.output
    for line in shown.splitlines():
        assert line.split() in [printed.split() for printed in done.output.splitlines()]


def test_every_standard_has_one():
    assert set(re.findall(r"--standard (\S+)", PAGE)) == set(BUILT_IN)
