import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from armwright.errors import Place
from armwright.parsing import InputError, units


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("0.5", units.ANGLE, 0.5),
        ("1e-4", units.ANGLE, 1e-4),
        ("5 mrad", units.ANGLE, 0.005),
        ("90 deg", units.ANGLE, math.pi / 2),
        ("−90°", units.ANGLE, -math.pi / 2),
        ("40 Nm", units.TORQUE, 40),
        ("40 N·m", units.TORQUE, 40),
        ("40N.m", units.TORQUE, 40),
        ("40 NM", units.TORQUE, 40),
        ("10 kgf cm", units.TORQUE, 0.980665),
        ("1 kHz", units.RATE, 1000),
        ("40 Hz", units.FREQUENCY, 80 * math.pi),
        ("30 rpm", units.FREQUENCY, math.pi),
        ("20 %", units.NUMBER, 0.2),
        ("500 g", units.MASS, 0.5),
        ("1\N{NO-BREAK SPACE}lb", units.MASS, 0.45359237),
        ("250 µs", units.TIME, 250e-6),
        ("50 ms", units.TIME, 0.05),
        ("3 kg·cm²", units.INERTIA, 3e-4),
        ("9.81 m/s^2", units.ACCELERATION, 9.81),
        ("0.5 Nms/rad", units.JOINT_KINDS["revolute"]["damping"], 0.5),
        ("0.5 N m s", units.JOINT_KINDS["revolute"]["damping"], 0.5),
    ],
)
def test_quantities_come_out_in_si(text, kind, value):
    assert units.quantity(text, kind, Place()) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("0,5 kg", units.MASS, "'0.5 kg'"),
        ("5 mrad", units.NUMBER, "not a plain number"),
        ("5 %", units.ANGLE, "not an angle"),
        ("1000 rad/s", units.RATE, "not a rate"),
        ("30 1/s", units.FREQUENCY, "not an angular frequency"),
        ("5 mm", units.ANGLE, "not an angle"),
        ("5 furlongs", units.LENGTH, "unknown unit"),
        ("1 000 Hz", units.RATE, "unknown unit"),
        ("9**9**9", units.NUMBER, "unknown unit"),
        (".nan", units.MASS, "not a mass"),
        ("1e999", units.MASS, "exponent"),
    ],
)
def test_what_could_be_misread_is_refused_by_name(text, kind, cause):
    with pytest.raises(InputError) as caught:
        units.quantity(text, kind, Place("a.yaml", 3, "key"))
    assert cause in str(caught.value)
    assert str(caught.value).startswith("a.yaml:3: key: ")


@given(st.text("0123456789 .,-+*/^()%°eEmkgsNradHz_", max_size=12))
def test_any_text_is_a_finite_number_or_a_clear_error(text):
    try:
        assert math.isfinite(units.quantity("1" + text, units.TORQUE, Place()))
    except InputError as error:
        assert error.fix


@pytest.mark.parametrize(
    ("text", "kind", "advises_si"),
    [
        ("wide", units.ANGLE, True),
        ("3 kg", units.ANGLE, True),
        ("3 furlongs", units.LENGTH, True),
        ("1,5", units.ANGLE, False),
        ("3 kg", units.NUMBER, False),
    ],
)
def test_the_advice_that_a_bare_number_is_si_has_its_own_error(text, kind, advises_si):
    with pytest.raises(InputError) as caught:
        units.quantity(text, kind, Place("arm.yaml", 4, "alpha"))
    assert str(caught.value).startswith("arm.yaml:4: alpha: ")
    assert isinstance(caught.value, units.UnitError) == advises_si
    assert ("a bare number is in" in caught.value.fix) == advises_si


@pytest.mark.parametrize("unit", ["A", "V", "W", "kW", "ohm", "Nm/A", "oz-in/A", "gcm"])
def test_a_data_sheet_s_units_count_only_where_a_kind_is_expected(unit):
    assert not units.is_unit(unit)
    assert not units.is_si(unit)
    with pytest.raises(InputError, match="unknown unit"):
        units.any_quantity(f"5 {unit}", Place())


def test_power():
    assert units.quantity("1.5 kW", units.POWER, Place()) == pytest.approx(1500)
