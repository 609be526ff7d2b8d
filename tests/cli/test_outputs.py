"""No command writes over what it reads, or over a run."""

import shutil

import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import simulate, write_table


@pytest.fixture
def folder(numeric_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(numeric_run, "run")
    write_table(simulate("b", mixes=3), "my mixes.csv")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "predict|run|my mixes.csv|--out|./run/../my mixes.csv",
        "predict|run|my mixes.csv|--out|{uri}/my%20mixes.csv",
        "predict|run|{uri}/my%20mixes.csv|--out|my mixes.csv",
        "predict|run|my mixes.csv|--out|run/table.parquet",
        "predict|run|my mixes.csv|--out|{uri}/run/leaderboard.csv",
        "score|run|my mixes.csv|--out|run/models/scores.csv",
        "grade|my mixes.csv|--out|run/trials.csv",
        "explain|run|my mixes.csv|--out|a.csv|--tokens|a.csv",
    ],
)
def test_a_harmful_output_is_refused_and_nothing_is_written(folder, line):
    before = contents(folder)
    result = CliRunner().invoke(main, line.format(uri=folder.as_uri()).split("|"))
    assert result.exit_code == 2
    assert "name another" in result.output
    assert contents(folder) == before


@pytest.mark.parametrize("out", ["run/predicted.csv", "leaderboard.csv", "tables/a.csv"])
def test_other_files_are_written_and_rewritten(folder, out):
    for _ in range(2):
        result = CliRunner().invoke(main, ["predict", "run", "my mixes.csv", "--out", out])
        assert result.exit_code == 0, result.output
    assert (folder / out).exists()
