"""No command replaces a file that holds someone's work."""

import pytest
from click.testing import CliRunner

import ftd_ray
from ftd_ray.cli import main


def ftd(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments))).exit_code


@pytest.fixture
def table(tmp_path):
    ftd_ray.simulate("a", mixes=4, words=5).to_csv(tmp_path / "mixes.csv", index=False)
    return tmp_path / "mixes.csv"


@pytest.mark.parametrize(
    ("command", "flag", "name"),
    [("grade", "--out", "raw.xlsx"), ("grade", "--out", "raw.csv"), ("check", "--save", "a.toml")],
)
def test_only_its_own_unchanged_output_is_replaced(table, command, flag, name):
    file = table.with_name(name)
    file.write_text("a year of readings")
    assert ftd(command, table, flag, file) == 2 and file.read_text() == "a year of readings"
    assert ftd(command, table, flag, file, "--force") == 0
    assert ftd(command, table, flag, file) == 0
    file.write_bytes(corrected := file.read_bytes() + b"# by hand")
    assert ftd(command, table, flag, file) == 2 and file.read_bytes() == corrected


def test_a_forced_command_that_fails_does_not_adopt_the_file(table):
    (file := table.with_name("raw.csv")).write_text("a year of readings")
    assert ftd("grade", table, "--out", file, "--force", "--require", "nothing > 1") == 2
    assert ftd("grade", table, "--out", file) == 2


def test_not_even_force_replaces_an_input(table):
    assert ftd("grade", table, "--out", table, "--force") == 2
