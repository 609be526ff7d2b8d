"""A file that is predicted in pieces gets the answers that it would get whole."""

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from ftd_ray.data import limits, write_table
from ftd_ray.data.read import pieces
from ftd_ray.predictor.streaming import predict_file
from tests.refusals import refused


@pytest.fixture(scope="module")
def run(numeric_run):
    return ftd_ray.load(numeric_run)


@pytest.fixture(scope="module")
def table():
    return ftd_ray.simulate("b", seed=3, mixes=100)


@pytest.fixture
def streamed(run, monkeypatch):
    """`predict_file` with small pieces, and with limits at which it cannot read the file whole."""

    def predict(source, out, most_rows=600, **layout):
        with monkeypatch.context() as patch:
            patch.setattr(pieces, "PIECE_CELLS", 2_000)
            patch.setattr(pieces, "_TOP_ROWS", 60)
            patch.setattr(pieces, "_SAMPLE_BYTES", 5_000)
            patch.setattr(limits, "MOST_ROWS", most_rows)
            return predict_file(run, source, out, "ridge", layout)

    return predict


def read(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path).replace("", None)


def design_only_on_first_rows(table):
    follows = table["Mix"] == table["Mix"].shift()
    design = table.columns.drop(["NFTC", "D_N"])
    return table.assign(**{name: table[name].mask(follows) for name in design})


def one_long_mix(table):
    """The second mix goes on through several pieces, by blanks that stand for its design."""
    rows = table.iloc[[*range(108), *[107] * 700]].reset_index(drop=True)
    return design_only_on_first_rows(rows.assign(NFTC=rows.index % 300))


def ditto_marks(table):
    return table.assign(CT=table["CT"].astype(str).mask(table["CT"] == table["CT"].shift(), '"'))


def late_surprises(table):
    """Words among numbers, a formula, a line break and an accent, only near the end."""
    notes = [7.5] * 300 + [None] * 400 + ['=1+1, "Bé"\nton'] * (len(table) - 700)
    return table.assign(Note=notes, W=table["W"] + 0.5 * (table.index > 800))


@pytest.mark.parametrize(
    ("change", "written", "suffix"),
    [
        (pd.DataFrame.copy, {"sep": ";", "decimal": ",", "encoding": "utf-16"}, "csv"),
        (design_only_on_first_rows, {"lineterminator": "\r\n"}, "csv"),
        (one_long_mix, {}, "csv"),
        (ditto_marks, {}, "csv"),
        (late_surprises, {}, "csv"),
        (late_surprises, {}, "parquet"),
        (one_long_mix, None, "parquet"),
        (lambda table: table.rename_axis("id"), None, "csv"),
    ],
)
def test_pieces_give_the_answers_of_the_whole(
    run, table, streamed, tmp_path, change, written, suffix
):
    source, whole, out = tmp_path / "in", tmp_path / f"whole.{suffix}", tmp_path / f"out.{suffix}"
    if written is None:
        change(table).to_parquet(source)
    else:
        change(table).to_csv(source, index=False, **written)
    write_table(expected := run.predict(source, "ridge"), whole)
    assert streamed(source, out).rows == len(expected)
    pd.testing.assert_frame_equal(read(out), read(whole), check_dtype=False, rtol=1e-9)
    assert out.read_bytes()[:4] == whole.read_bytes()[:4]


def test_titles_footers_and_a_column_per_count_are_read_as_in_the_whole(
    run, table, streamed, tmp_path
):
    mixes = table.drop(columns=["NFTC", "D_N"]).drop_duplicates()
    wide = pd.concat([mixes] * 4).assign(**{"0": 0.0, "100": 0.1, "200": 0.3})
    source = tmp_path / "in.csv"
    source.write_text(f"Frost tests\n\n{wide.to_csv(index=False)}Checked by: AB\n")
    written = streamed(source, tmp_path / "out.csv", most_rows=1000, wide="D_N")
    expected = run.predict(source, "ridge", wide="D_N")
    assert written.rows == 1200
    assert read(tmp_path / "out.csv")["D_N predicted"].tolist() == pytest.approx(
        expected["D_N predicted"].tolist()
    )
    assert set(written.findings) == set(run.read(source, wide="D_N").findings)


@pytest.mark.parametrize(("suffix", "row"), [("csv", 802), ("parquet", 801)])
def test_a_late_mistake_is_placed_and_leaves_the_old_file(table, streamed, tmp_path, suffix, row):
    source, out = tmp_path / f"in.{suffix}", tmp_path / "out.csv"
    write_table(table.assign(W=table["W"].astype(str).mask(table.index == 800, "wet")), source)
    out.write_text("earlier")
    with refused("not-a-number", column="W") as caught:
        streamed(source, out)
    assert f"row {row}," in str(caught.value)
    assert out.read_text() == "earlier" and set(tmp_path.iterdir()) == {source, out}


def test_what_only_the_whole_explains_is_read_whole_or_else_asked(run, table, streamed, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    table.assign(Note=np.where(table.index > 800, "Béton gelé à cœur", "")).to_csv(
        source, index=False, encoding="cp1252"
    )
    assert streamed(source, out, most_rows=2000).rows == len(table)
    with refused("encoding"):
        streamed(source, out)
    assert streamed(source, out, encoding="cp1252").rows == len(table)
    with refused("too-large"):
        streamed(source, tmp_path / "out.xlsx", encoding="cp1252")


def test_a_stray_quote_and_titled_tables_are_refused(table, streamed, tmp_path):
    source, text = tmp_path / "in.csv", table.to_csv(index=False)
    for content, kind in [(f'{text}"a"b,1\n', "bad-file"), (f"A\n{text}B\n{text}", "too-large")]:
        source.write_text(content)
        with refused(kind):
            streamed(source, tmp_path / "out.csv")
