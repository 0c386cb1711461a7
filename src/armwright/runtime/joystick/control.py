"""A control, such as `-axis 1` or `right_trigger - left_trigger`, and how it is written."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from armwright.errors import match, nearest, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.runtime.joystick.names import (
    TRIGGERS,
    Name,
    PadAxis,
    PadButton,
    PadHat,
    label,
    name_of,
)
from armwright.runtime.joystick.reading import Reading, value_of

Term = tuple[int, str, int]
"""A sign; "axis", "button" or "hat"; and the device's own number, or a name from `names`."""

_LONGEST_TEXT = 120  # In characters.
_BUTTONS = {button.name.lower(): button for button in PadButton}
_NAMES: dict[str, tuple[str, Name]] = {
    **{button.name.lower(): ("button", button) for button in PadButton},
    **{hat.name.lower(): ("hat", hat) for hat in PadHat},
    # A trigger is a button too. In a control it is an axis, so the axes come last.
    **{axis.name.lower(): ("axis", axis) for axis in PadAxis},
}
_NAME = "|".join(name.replace("_", "[ _]") for name in _NAMES)
_TERM = re.compile(
    r"(?P<sign>[-+]?)\s*"
    r"(?:(?P<kind>axis|button)\s*(?P<number>\d{1,3})"
    r"|hat\s*(?P<way>[xy])"
    rf"|(?P<name>{_NAME})\b)\s*"
)


@dataclass(frozen=True)
class Control:
    """A sum of signed axes and buttons, which asks for a fraction of full speed.

    Attributes:
        terms: Each part of the sum, as its sign, its kind ("axis", "button" or "hat") and its
            number.
        is_shifted: Whether it works only while the `shift` button is held.
        dead_zone: The fraction of its travel, around the middle, that reads as zero.
        curve: The power with which it rises from there to 1.
    """

    terms: tuple[Term, ...] = ()
    is_shifted: bool = False
    dead_zone: float = 0.0
    curve: float = 1.0

    def __str__(self) -> str:
        parts = []
        for sign, kind, index in self.terms:
            parts.append(("-" if sign < 0 else "+") + label(kind, index))
        text = " ".join(parts).removeprefix("+")
        return f"shift {text}" if self.is_shifted else text

    def raw(self, reading: Reading) -> float:
        """Return the sum, before the dead zone and the curve."""
        return sum(sign * value_of(reading, kind, index) for sign, kind, index in self.terms)

    def value(self, reading: Reading) -> float:
        """Return the fraction of full speed that the control asks for, from -1 to 1."""
        raw = self.raw(reading)
        deflection = (min(abs(raw), 1) - self.dead_zone) / (1 - self.dead_zone)
        return math.copysign(deflection**self.curve, raw) if deflection > 0 else 0.0


def button_term(index: int) -> Term:
    """Return the term that reads one button."""
    return (1, "button", index)


def lever_position(lever: Control, reading: Reading) -> float:
    """Return how far along its travel a lever is, from 0 to 1."""
    raw = lever.raw(reading)
    if len(lever.terms) == 1:
        sign, _, index = lever.terms[0]
        if name_of(index) in TRIGGERS:
            return raw if sign > 0 else 1 + raw
    return min(max((raw + 1) / 2, 0.0), 1.0)


def read_button(entry: Entry) -> int:
    """Read a button, which is the device's own number or a gamepad's name."""
    if entry.unit is not None:
        return whole_number(entry)
    name = match(entry.text(), _BUTTONS)
    if name is None:
        raise entry.error(
            f"{quoted(entry.text())} is not a button",
            f"{_guess(entry.text(), list(_BUTTONS))}Give its number, such as 4, or on a gamepad "
            f"one of: {', '.join(_BUTTONS)}.",
        )
    return _BUTTONS[name]


def read_control(entry: Entry, dead_zone: Entry, curve: Entry) -> Control:
    """Read a control. The given dead zone and curve apply unless the control has its own."""
    if isinstance(entry.value, dict):
        keys = entry.fields(("control", "dead_zone", "curve"))
        entry = keys["control"].required("axis 0")
        dead_zone = keys["dead_zone"] or dead_zone
        curve = keys["curve"] or curve
    text = entry.text().lower().strip()
    terms = _read_terms(text.removeprefix("shift").lstrip())
    if not terms:
        raise entry.error(
            f"{quoted(entry.text())} is not a control",
            f"{_guess(text.removeprefix('shift').strip(' +-'), list(_NAMES))}Write one such as "
            "`-axis 1`, `hat y`, `shift axis 2` or `button 4 - button 2`, or with a gamepad's "
            f"names: {', '.join(_NAMES)}.",
        )
    dead_fraction = dead_zone.non_negative(units.NUMBER)
    if dead_fraction >= 0.9:
        raise dead_zone.error(f"is {dead_zone}", "Give a share of the travel, such as 8 %.")
    power = curve.non_negative(units.NUMBER)
    if not 0.25 <= power <= 5:
        raise curve.error(f"is {curve}", "Give from 0.25 to 5; 1 is a straight line.")
    return Control(terms, is_shifted=text.startswith("shift"), dead_zone=dead_fraction, curve=power)


def _read_terms(text: str) -> tuple[Term, ...]:
    """Return the terms of a sum, or none if the text is anything else."""
    if len(text) > _LONGEST_TEXT:
        return ()
    terms: list[Term] = []
    position = 0
    while position < len(text):
        found = _TERM.match(text, position)
        if found is None:
            return ()
        sign = -1 if found["sign"] == "-" else 1
        if found["kind"]:
            terms.append((sign, found["kind"], int(found["number"])))
        elif found["way"]:
            terms.append((sign, "hat", "xy".index(found["way"])))
        elif terms and not found["sign"]:
            return ()  # `left_trigger x` is a typo, and not a sum with the X button.
        else:
            kind, name = _NAMES[match(found["name"], _NAMES) or ""]
            terms.append((sign, kind, name))
        position = found.end()
    return tuple(terms)


def _guess(text: str, names: list[str]) -> str:
    near = nearest(text, names)
    return f"Did you mean '{near}'? " if near else ""
