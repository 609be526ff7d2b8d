"""What holds for any table and any grouping, on seeded random cases."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftd_ray.data import Upload, UserError, cells, load_readings, load_rows, load_table, read_table
from ftd_ray.data.splits import grouped_folds, inner_folds, sample_groups

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

WORDS = st.text('abXY 水泥é;,|"\n', max_size=8).map(lambda text: f"x{text}y")
NUMBERS = st.none() | st.integers(-(10**8), 10**8).map(lambda hundredths: hundredths / 100)
ROWS = st.lists(st.tuples(WORDS, NUMBERS, st.integers(0, 999)), min_size=1, max_size=8)
CELLS = st.sampled_from(["", "0", "1", "25", "0.5", "1,5", "-", "85%", "a", "NA", "1e999", "水"])
HEADERS = st.sampled_from(["Mix", "Source", "Cycles", "RDME", "MLR", "D", "x", "y", "", "0", "50"])
LAB_HEADERS = "Mix,Beam,ID,Lab no,Age,RDME,P,Damage,MLR,Mass (g),fn,Scaling (g),Strength,Notes,x,y"
LAB_CELLS = st.sampled_from(["", "0", "1", "2", "25", "0.5", "-1", "100", "9999", "Mean", '"', "A"])
GROUPS = st.lists(st.integers(0, 12), min_size=2, max_size=80).map(np.array)
SEEDS = st.integers(0, 2**31)


@seeded
@given(
    ROWS,
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([[], [["Frost tests"], []]]),
)
def test_cells_survive_any_dialect(rows, marks, encoding, line_end, titles):
    separator, decimal = marks
    text = io.StringIO()
    spelt = [[w, "" if x is None else str(x).replace(".", decimal), n] for w, x, n in rows]
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerows([*titles, ["Name", "Value", "Cycles"], *spelt])

    table = read_table(Upload("table.csv", text.getvalue().encode(encoding)))

    names, values, counts = zip(*rows, strict=True)
    assert table["Name"].tolist() == list(names)
    np.testing.assert_array_equal(cells.numbers(table["Value"], ""), np.array(values, float))
    np.testing.assert_array_equal(cells.numbers(table["Cycles"], ""), counts)


@seeded
@given(st.lists(HEADERS, max_size=5), st.lists(st.lists(CELLS, max_size=5), max_size=14))
def test_any_grid_is_a_sound_table_or_a_user_error(header, rows):
    text = "\n".join(";".join(row) for row in [header, *rows])
    with suppress(UserError):
        table = load_table(Upload("table.csv", text.encode()))
        assert len(table) == len(table.targets) == len(table.identity) > 0
        assert table.targets.notna().any(axis=1).all()
        assert not np.isinf(table.inputs.select_dtypes("number").to_numpy(float)).any()


@seeded
@given(st.data(), st.lists(st.sampled_from(LAB_HEADERS.split(",")), min_size=1, max_size=5))
def test_any_readings_are_sound_or_a_user_error(data, header):
    cycles = data.draw(st.lists(st.sampled_from([0, 0, 50, 100, 150]), min_size=1, max_size=12))
    table = [{"Cycles": count} | dict.fromkeys(header, "") for count in cycles]
    for name in header:
        few = data.draw(st.lists(LAB_CELLS, min_size=1, max_size=4))
        for row in table:
            row[name] = data.draw(st.sampled_from(few))
    with suppress(UserError):
        assert np.isfinite(load_readings(table).frame["value"]).all()
    with suppress(UserError):
        load_rows(table, load_table(table).spec, targets=True)


@seeded
@given(st.sampled_from([b"", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"]), st.binary())
def test_any_bytes_are_rows_or_a_user_error(start, rest):
    with suppress(UserError):
        assert len(read_table(Upload("table", start + rest))) > 0


@seeded
@given(GROUPS, st.integers(2, 6), SEEDS, st.booleans())
def test_folds_test_every_row_once_and_split_no_group(groups, count, seed, stratified):
    strata = groups % 3 if stratified else None
    if count > len(set(groups)):
        with pytest.raises(UserError, match="groups"):
            grouped_folds(groups, count, seed, strata)
        return
    folds = grouped_folds(groups, count, seed, strata)
    everything = list(range(len(groups)))
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == everything
    for fold, again in zip(folds, grouped_folds(groups, count, seed, strata), strict=True):
        assert len(fold.test)
        assert sorted([*fold.train, *fold.test]) == everything
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert np.array_equal(fold.test, again.test)


@seeded
@given(GROUPS, st.integers(2, 6), SEEDS)
def test_inner_folds_exist_for_any_rows_and_split_only_a_lone_group(groups, count, seed):
    for fold in inner_folds(groups, count, seed):
        assert len(fold.train) and len(fold.test)
        assert len(set(groups)) == 1 or not set(groups[fold.train]) & set(groups[fold.test])


@seeded
@given(GROUPS, st.integers(1, 80), SEEDS)
def test_a_sample_cuts_at_most_one_group(groups, most, seed):
    rows = sample_groups(groups, most, seed)
    assert len(set(rows)) == min(most, len(groups))
    assert len(set(groups[rows]) & set(np.delete(groups, rows))) <= 1
