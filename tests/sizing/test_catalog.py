"""Catalogues as spreadsheets save them, and data that can't be."""

import math

import pytest

from armwright import InputError
from armwright.verification.sizing.catalog import MAX_ROWS, read_catalog

HEADER = "name,mass,rated_torque,peak_torque,max_speed,rotor_inertia,gear_ratio,efficiency,price"
ROW = "A 1,1.5,0.64,1.9,314.159265359,2.7e-5,50,0.85,1200.5"
VALUES = {
    "name": "A 1",
    "mass": 1.5,
    "rated_torque": 0.64,
    "peak_torque": 1.9,
    "max_speed": 100 * math.pi,
    "rotor_inertia": 2.7e-5,
    "gear_ratio": 50,
    "efficiency": 0.85,
    "price": 1200.5,
}
WITH_UNITS = (
    "Name,Mass (g),Rated Torque [mNm],PEAK-TORQUE,max_speed (rpm),rotor inertia [kg cm^2],"
    "Gear Ratio,Efficiency (%),Price (EUR)"
)
SAVED = {
    "plain": f"{HEADER}\n{ROW}\n".encode(),
    "BOM and CRLF": f"{HEADER}\r\n{ROW}\r\n".encode("utf-8-sig"),
    "tabs": f"{HEADER}\n{ROW}".replace(",", "\t").encode(),
    "decimal commas": f"{HEADER}\n{ROW}".replace(",", ";").replace(".", ",").encode(),
    "title, gaps and comments": f"Motors,,\n\n{HEADER},\n,,,\n# old\n{ROW},\n\n".encode(),
    "units in the header": f"{WITH_UNITS}\nA 1,1500,640,1.9,3000,0.27,50,85,1200.5".encode(),
    "units in the cells": (
        f'{HEADER}\n"A\n1",1500 g,64 Ncm,1.9 Nm,3000 1/min,270 g cm²,50:1,85 %,"$1,200.50"'
    ).encode(),
    "a price in euros": (
        f"{HEADER.replace(',', ';')}\nA 1;1,5;0,64;1,9;3000 rpm;2,7E-05;50;85%;1.200,50 €"
    ).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "motors.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_catalog(path)

    return read


def with_cells(**cells):
    return ",".join((dict(zip(VALUES, ROW.split(","), strict=True)) | cells).values())


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_same_row(read, form):
    (row,), notices = read(SAVED[form])
    assert {key: getattr(row, key) for key in VALUES} == pytest.approx(VALUES)
    assert notices == ()


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("efficiency", "120 %", "more than 100 %"),
        ("efficiency", "85", "Write '85 %'"),
        ("efficiency", "0.85 %", "too little"),
        ("peak_torque", "0.5", "below the rated torque"),
        ("mass", "-1", "-1"),
        ("mass", "", "empty"),
        ("rated_torque", "0", "0"),
        ("rotor_inertia", "3 Nm", "moment of inertia"),
        ("max_speed", "15000", "max_speed (rpm)"),
        ("gear_ratio", "-50", "-50"),
        ("gear_ratio", "1:50", "50:1"),
        ("price", "-5", "-5"),
        ("price", "ask us", "not a price"),
        ("price", "€5", "one currency"),
        ("price", f"1{' ' * 200}1", "over 200 characters"),
        ("name", "Total", "not a motor"),
        ("name", "first", "line 2"),
    ],
)
def test_impossible_data_is_refused_at_its_line(read, column, cell, words):
    with pytest.raises(InputError) as caught:
        read(f"{HEADER}\n{with_cells(name='first', price='$1')}\n{with_cells(**{column: cell})}")
    assert (caught.value.line, caught.value.key) == (3, column)
    assert words in str(caught.value)


def test_a_missing_column_is_named_with_its_likely_misspelling(read):
    with pytest.raises(InputError, match=r"no column peak_torque\. If 'peak_torqe' is that"):
        read(f"{HEADER.replace('peak_torque', 'peak_torqe')}\n{ROW}")


def test_utf_16_is_refused_with_its_cause(read):
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        read(f"{HEADER}\n{ROW}".encode("utf-16"))


def test_too_many_rows_are_refused(read):
    rows = [with_cells(name=f"m{number}") for number in range(MAX_ROWS + 1)]
    with pytest.raises(InputError, match="limit of 2,000 rows"):
        read("\n".join([HEADER, *rows]))


def test_doubtful_input_gets_a_notice(read):
    row = with_cells(mass="350", max_speed="300", rotor_inertia="27")
    _, notices = read(f"{HEADER.replace('gear_ratio', 'ratio')}\n{row}")
    hints = ["name it gear_ratio", "mass (g)", "rotor_inertia (kg cm^2)", "max_speed (rpm)"]
    assert all(hint in notice for hint, notice in zip(hints, notices, strict=True))


def test_points_that_could_all_mark_thousands_are_not_read_silently(read):
    text = f"{WITH_UNITS}\nA,1.500,640,2,3.000,1,50,85,1.200"
    with pytest.raises(InputError, match="could mark decimals or thousands") as caught:
        read(text.replace(",", ";"))
    assert (caught.value.line, caught.value.key) == (2, "mass")
    assert "is taken to mark decimals" in read(text).notices[0]


def test_a_row_whose_name_starts_like_a_comment_gets_a_notice(read):
    _, (notice,) = read(f"{HEADER}\n{ROW}\n{with_cells(name='#2 motor')}")
    assert "motors.csv:3: rows that start with #" in notice


def test_a_fast_bare_speed_is_si_with_a_notice(read):
    (row,), (notice,) = read(f"{HEADER}\n{with_cells(max_speed='1203')}")
    assert row.max_speed == 1203
    assert "max_speed (rpm)" in notice


def test_rows_are_ranked_by_price_then_mass_then_name(read):
    rows = [
        with_cells(name="no price", mass="0.1", price="", gear_ratio="-", efficiency=""),
        with_cells(name="heavy", mass="2", price="5"),
        with_cells(name="b", price="5"),
        with_cells(name="a", price="5"),
        with_cells(name="007", mass="9", price="4"),
    ]
    found, (notice,) = read("\n".join([HEADER, *rows]))
    assert [row.name for row in found] == ["007", "a", "b", "heavy", "no price"]
    assert (found[-1].gear_ratio, found[-1].efficiency) == (None, None)
    assert "no price count as the dearest" in notice
