"""The flags that commands take from their options models."""

import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import TableOptions


def flags(name):
    command = main.commands[name]
    context = click.Context(command, **main.context_settings)
    return {each.name: each for each in command.get_params(context) if each.expose_value}


def test_every_option_of_a_table_is_a_flag_of_check():
    assert flags("check").keys() - {"table", "as_json", "save", "force"} == {
        *TableOptions.model_fields
    }


@pytest.mark.parametrize("name", main.commands)
def test_a_command_that_reads_a_table_takes_a_spec_and_formulas(name):
    assert "table" not in flags(name) or {"spec", "define"} <= flags(name).keys()
    options = [each for each in flags(name).values() if isinstance(each, click.Option)]
    assert all(each.help or each.show_default for each in options)


def test_help_leaves_out_what_does_not_matter_to_a_command_but_it_is_still_accepted():
    helps = {name: CliRunner().invoke(main, [name, "-h"]).output for name in ("grade", "study")}
    assert "--frequency" in helps["grade"] and "--frequency" not in helps["study"]
    assert "--category" in helps["study"] and "--category" not in helps["grade"]
    assert "category" in flags("grade") and "frequency" in flags("study")


@pytest.mark.parametrize("name", ["", *main.commands])
def test_help_loads_no_heavy_library(name):
    heavy = {"pandas", "pyarrow", "scipy", "ray", *(() if name else ("pydantic", "numpy"))}
    script = "import sys; from ftd_ray.cli import main; main(sys.argv[1:], standalone_mode=False);"
    script += f"assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, *name.split(), "--help"], check=True)
