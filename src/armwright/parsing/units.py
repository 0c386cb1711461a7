"""Numbers with units, as people type them, to SI."""

from __future__ import annotations

import contextlib
import functools
import math
import re
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple  # noqa: TID251  (Pint's types don't say that a size is a float.)

from armwright.errors import InputError, Place, quoted

# Pint's own registry has no dimension for angles, so it takes 40 Hz for 40 rad/s and 5 mrad
# for 0.5 %. In this one an angle is a dimension like any other.
_DEFINITIONS = f"""
nano- = 1e-9 = n-
micro- = 1e-6 = µ- = μ- = u-
milli- = 1e-3 = m-
centi- = 1e-2 = c-
kilo- = 1e3 = k-
meter = [length] = m = metre
gram = [mass] = g
second = [time] = s = sec
radian = [angle] = rad
whole = [share]
percent = 0.01 whole
degree = {math.pi / 180!r} radian = deg
arcminute = degree / 60 = arcmin
arcsecond = degree / 3600 = arcsec
revolution = 360 degree = rev = turn
minute = 60 second = min
hertz = 1 / second = Hz
rpm = revolution / minute
newton = kilogram * meter / second ** 2 = N
inch = 0.0254 meter = in = inches
foot = 12 inch = ft = feet
pound = 453.59237 gram = lb
ounce = pound / 16 = oz
gram_force = 0.00980665 newton = gf
pound_force = 453.59237 gram_force = lbf
ounce_force = pound_force / 16 = ozf
ampere = [current] = A = amp
watt = newton * meter / second = W
volt = watt / ampere = V
ohm = volt / ampere
"""
_ELECTRICAL_UNITS = ("ampere", "watt", "volt", "ohm")
_SPELLINGS = {
    "°": "deg",
    "º": "deg",
    "%": "percent",
    "²": "^2",
    "³": "^3",
    "**": "^",
    "−": "-",
    "Nms": "N m s",
    "Nmm": "N mm",
    "Nm": "N m",
    "Ncm": "N cm",
    "Ns": "N s",
    "kgm": "kg m",
    "\N{GREEK CAPITAL LETTER OMEGA}": "ohm",
    "\N{OHM SIGN}": "ohm",
    "Ohm": "ohm",
}
"""What people type, and what it means. They are replaced in this order."""
_DATA_SHEET_SPELLINGS = {
    r"\b(oz|lb)[ .·*-]?(in|ft)\b": r"\1f \2",
    r"\b(in|ft)[ .·*-]?(oz|lb)\b": r"\2f \1",
    r"gcm": "g cm",
    r"^(r/min|min\^?-1|min⁻¹|1?/min)$": "rpm",
    r"\barc[ .-](min|sec)\b": r"arc\1",
    r"^['\N{PRIME}]$": "arcmin",
}
"""Patterns that data sheets use, such as oz-in for a torque. They are tried after all else."""
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL | re.ASCII)
_FACTOR = re.compile(r"\s*([/*·⋅.-]?)\s*([A-Za-zµμ_]+)(?:\^?(-?[1-4]))?\s*")
_POWER_OF_TEN = re.compile(
    r"[xX*·\N{MULTIPLICATION SIGN}]\s*10(\^[-+]?\d+|-\d+|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)\s*(.*)", re.DOTALL
)
_PLAIN_EXPONENT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", "^")
_HERTZ = re.compile("hz|hertz", re.IGNORECASE)
_LARGEST = 1e15
_SMALLEST = 1 / _LARGEST**2  # Apart from zero.
_MAX_UNIT_LENGTH = 40
_LOCK = threading.Lock()  # Pint is not thread-safe, and two of its registries don't mix.


@dataclass(frozen=True)
class Kind:
    """A kind of quantity: its name, its SI unit, and other units that people use for it.

    `also` lists units of another dimension that mean the same thing, with their value in SI.
    """

    name: str
    unit: str
    usual: tuple[str, ...] = ()
    also: tuple[tuple[str, float], ...] = ()


class UnitError(InputError):
    """The text is not a quantity of the wanted kind. The fix says that a bare number is SI."""


class _Unit(NamedTuple):
    """A unit's size in SI, and its dimension."""

    size: float
    dimension: object
    is_electrical: bool


NUMBER = Kind("a plain number", "", also=(("%", 0.01),))
ANGLE = Kind("an angle", "rad", ("mrad", "deg"))
LENGTH = Kind("a length", "m", ("mm", "cm"))
TIME = Kind("a time", "s", ("ms",))
MASS = Kind("a mass", "kg", ("g",))
RATE = Kind("a rate", "Hz", ("kHz",))
FREQUENCY = Kind("an angular frequency", "rad/s", ("Hz",), also=(("Hz", 2 * math.pi),))
TORQUE = Kind("a torque", "N m", ("Nm", "kgf cm"))
FORCE = Kind("a force", "N", ("kN",))
STIFFNESS = Kind("a stiffness", "N/m", ("N/mm", "kN/m"))
DAMPING = Kind("a damping", "N s/m")
INERTIA = Kind("a moment of inertia", "kg m^2", ("kg cm^2",))
ACCELERATION = Kind("an acceleration", "m/s^2")
PER_SECOND = Kind("a gain per second", "1/s", also=(("rad/s", 1.0),))
POWER = Kind("a power", "W", ("kW",))
VOLTAGE = Kind("a voltage", "V")
CURRENT = Kind("a current", "A", ("mA",))
RESISTANCE = Kind("a resistance", "ohm")
TORQUE_CONSTANT = Kind("a torque constant", "N m/A", ("Nm/A", "mNm/A"), also=(("V s/rad", 1.0),))

JOINT_KINDS = {
    "revolute": {
        "position": ANGLE,
        "velocity": Kind("an angular velocity", "rad/s", ("deg/s", "rpm")),
        "acceleration": Kind("an angular acceleration", "rad/s^2", ("deg/s^2",)),
        "torque": TORQUE,
        "inertia": INERTIA,
        "stiffness": Kind("a stiffness", "N m/rad"),
        "damping": Kind("a damping", "N m s/rad", also=(("N m s", 1.0),)),
        "duty_gain": Kind("a duty cycle per angle", "1/rad", ("%/deg",), also=(("%/rad", 0.01),)),
    },
    "prismatic": {
        "position": LENGTH,
        "velocity": Kind("a velocity", "m/s", ("mm/s",)),
        "acceleration": ACCELERATION,
        "torque": FORCE,
        "inertia": MASS,
        "stiffness": Kind("a stiffness", "N/m"),
        "damping": Kind("a damping", "N s/m"),
        "duty_gain": Kind("a duty cycle per length", "1/m", ("%/mm",), also=(("%/m", 0.01),)),
    },
}
"""What a joint's quantities are, by its type."""


def split(text: str) -> tuple[float, str] | None:
    """Return the number that starts a text and the rest of it, or None if no number does."""
    found = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    return (float(found[1]), found[2]) if found else None


def bare_number(text: str) -> float | None:
    """Return the number that a text is, or None if it is no number or has anything after it."""
    parts = split(text)
    if parts is None:
        return None
    value, unit = parts
    return None if unit else value


def quantity(text: str, kind: Kind, place: Place) -> float:
    """Return a text's value in SI. A bare number is SI already."""
    value, unit = _number(text, kind, place)
    if not unit:
        return value
    known_units = (kind.unit, *kind.usual)
    in_other_case = [known for known in known_units if known.casefold() == unit.casefold()]
    for spelling in (unit, *in_other_case, _from_data_sheet(unit)):
        given = _in_si(spelling)
        for reference, worth in ((kind.unit, 1.0), *kind.also):
            if worth != 1 and reference == "Hz" and not _HERTZ.search(spelling):
                continue  # 1/s is written for rad/s as well as for Hz.
            wanted = _in_si(reference)
            if given and wanted and given.dimension == wanted.dimension:
                return value * (given.size / wanted.size) * worth
    problem = "is not" if _in_si(unit) else "has an unknown unit; it should be"
    raise _wrong_kind_error(f"{quoted(text)} {problem} {kind.name}", kind, place)


def _from_data_sheet(unit: str) -> str:
    for pattern, meant in _DATA_SHEET_SPELLINGS.items():
        unit = re.sub(pattern, meant, unit)
    return unit


def for_each_type(text: str, kind: Kind) -> dict[str, str]:
    """Return, by type of joint, a way to write a value that was given for all joints.

    The text stays for the type that it suits, and the other gets the same number in SI. The
    result is empty if the kind does not depend on a joint's type, or the number is unreadable.
    """
    kinds = _kind_for_each_type(kind)
    parts = split(text)
    if not kinds or parts is None:
        return {}
    value, unit = parts
    if unit.startswith(","):
        return {}
    suited_types = []
    for joint_type, its_kind in kinds.items():
        with contextlib.suppress(InputError):
            value = quantity(text, its_kind, Place())
            suited_types.append(joint_type)
    return {
        joint_type: text if joint_type in suited_types else f"{value:.3g} {its_kind.unit}"
        for joint_type, its_kind in kinds.items()
    }


def _kind_for_each_type(kind: Kind) -> dict[str, Kind]:
    """Return what a joint's quantity of this kind is for each type of joint, if it is a joint's."""
    for kinds in JOINT_KINDS.values():
        for name, candidate in kinds.items():
            if candidate == kind:
                return {joint_type: JOINT_KINDS[joint_type][name] for joint_type in JOINT_KINDS}
    return {}


def any_quantity(text: str, place: Place) -> float | None:
    """Return the SI value of a text whose kind isn't known, or None if it is not a quantity."""
    if split(text) is None:
        return None
    value, unit = _number(text, NUMBER, place)
    if not unit:
        return value
    given = _mechanical_unit(unit)
    if given is None:
        raise place.error(
            f"{quoted(text)} has an unknown unit", "Write the number in SI, or quote it as text."
        )
    if _HERTZ.search(unit):
        raise place.error(
            f"{quoted(text)} could reach the law as cycles or as radians a second",
            "Write the bare number that the law expects, or give it in rad/s.",
        )
    return value * given.size


def is_unit(text: str) -> bool:
    """Return whether a text is a mechanical unit, with no number."""
    return _mechanical_unit(text) is not None


def is_hertz(unit: str) -> bool:
    """Return whether a unit counts cycles, as Hz and kHz do."""
    return _HERTZ.search(unit) is not None


def is_si(unit: str) -> bool:
    """Return whether a text is a unit that is one SI unit in size, as "N m" is and "mm" is not."""
    found = _mechanical_unit(unit)
    return found is not None and math.isclose(found.size, 1.0)


def _mechanical_unit(text: str) -> _Unit | None:
    """Return a unit where no kind is expected. There, a letter such as A or V is only text."""
    found = _in_si(text)
    return None if found is None or found.is_electrical else found


def _number(text: str, kind: Kind, place: Place) -> tuple[float, str]:
    """Split a text into its number and its unit, and refuse a number that could be misread."""
    parts = split(text)
    if parts is None:
        raise _wrong_kind_error(f"{quoted(text)} is not {kind.name}", kind, place)
    value, unit = parts
    if re.match(r",\d{3}(?!\d)", unit) and re.match(r"\s*[-+]?[1-9]\d{0,2},", text):
        raise place.error(
            f"{quoted(text)} has a comma in its number",
            f"Write {quoted(text.replace(',', ''))} if it separates thousands, or "
            f"{quoted(text.replace(',', '.', 1))} if it is a decimal comma. "
            "A list goes in [square brackets].",
        )
    if power := _POWER_OF_TEN.fullmatch(unit):
        exponent, rest = power.groups()
        meant = f"{value:.15g}e{exponent.translate(_PLAIN_EXPONENT)} {rest}".strip()
        raise place.error(f"{quoted(text)} has a power of ten", f"Write it as {quoted(meant)}.")
    if re.match(r",\d", unit):
        raise place.error(
            f"{quoted(text)} has a comma in its number",
            f"Write a decimal point, as in {quoted(text.replace(',', '.', 1))}, "
            "and no separator for thousands. A list goes in [square brackets].",
        )
    if not abs(value) <= _LARGEST or 0 < abs(value) < _SMALLEST:
        raise place.error(f"{quoted(text)} is out of all proportion", "Check its exponent.")
    return value, unit


def _wrong_kind_error(problem: str, kind: Kind, place: Place) -> InputError:
    """Return the error for a text that is not of this kind, with how to write one that is."""
    if not kind.unit:
        return place.error(problem, "Write a number with no unit, or a percentage.")
    fix = f"Give it in {' or '.join((kind.unit, *kind.usual))}; a bare number is in {kind.unit}."
    return UnitError(problem, fix, file=place.file, line=place.line, key=place.key)


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(_DEFINITIONS.splitlines())


@functools.lru_cache(maxsize=256)
def _in_si(unit: str) -> _Unit | None:
    """Return a unit's size in SI and its dimension, or None if the text is not a unit."""
    import pint

    for typed, meant in _SPELLINGS.items():
        unit = unit.replace(typed, meant)
    unit = re.sub(r"^1\s*/", "/", unit)
    if not unit or len(unit) > _MAX_UNIT_LENGTH or _FACTOR.sub("", unit):
        return None
    with _LOCK:
        registry = _registry()
        size = 1.0
        is_electrical = False
        product = registry.Unit("")
        for sign, name, power in _FACTOR.findall(unit):
            exponent = int(power or 1) * (-1 if sign == "/" else 1)
            try:
                full_name = registry.get_name(name)
                factor, base = registry.get_root_units(full_name)
            except pint.PintError:
                return None
            is_electrical |= full_name.endswith(_ELECTRICAL_UNITS)
            size *= factor**exponent
            product *= base**exponent
        dimension = product.dimensionality
    # The registry's root unit of mass is the gram.
    return _Unit(size / 1000 ** dimension["[mass]"], dimension, is_electrical)
