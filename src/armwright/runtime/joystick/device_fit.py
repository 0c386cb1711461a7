"""Adapting a joystick mapping to the device that is plugged in."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from armwright.runtime.joystick.control import Control, Term
from armwright.runtime.joystick.layout import Layout, Trigger
from armwright.runtime.joystick.mapping import (
    Assignment,
    Mapping,
    assignments_of,
    by_number,
    find_clash,
    origin_of,
    with_motions,
    without_clashing_defaults,
)
from armwright.runtime.joystick.names import PadAxis, PadButton, label, name_of


class Unsuitable(Exception):
    """The device can't be used with the mapping. The text follows the device's name."""


class FittedMapping(NamedTuple):
    """A mapping adapted to one device, with remarks for the operator."""

    mapping: Mapping
    remarks: list[str]


def fit(mapping: Mapping, layout: Layout) -> FittedMapping:
    """Resolve a mapping's numbers and names to the physical controls of one device.

    Raises:
        Unsuitable: The device lacks a number, the dead-man switch or the E-stop; the mapping
            has names and SDL does not know the device; or one button would have two jobs.
    """
    origin = origin_of(mapping)
    remarks = []
    if origin.is_numbered and origin.is_gamepad_preset:
        remarks += _remark_on_numbers(mapping, layout)
        if not layout.is_gamepad or _sticks_suit_their_numbers(mapping, layout):
            mapping = with_motions(mapping, lambda control: by_number(control, ("axis", "hat")))
    mapping = without_clashing_defaults(mapping, layout)
    assignments = assignments_of(mapping)
    _check_present(assignments, layout)
    if clash := find_clash(mapping, layout):
        first, second = clash
        raise Unsuitable(
            f"has {first} and {second} on one button: give one of them another, by name"
        )
    if lacking := _lacking(assignments, layout):
        remarks.append(f"it has no {', '.join(lacking)}")
    if layout.is_gamepad or origin.is_gamepad_preset:
        triggers = layout.triggers()
        remarks += _remark_on_suspected_triggers(assignments, triggers)
        mapping = with_motions(mapping, lambda control: _zero_at_rest(control, triggers))
    return FittedMapping(mapping, remarks)


def _sticks_suit_their_numbers(mapping: Mapping, layout: Layout) -> bool:
    """Return whether the preset's sticks and D-pad can be read by number, as the file's own are.

    They can't if one of those numbers is missing or is a trigger. The file can't have been fitted
    around them then, so they are read by name.
    """
    for assignment in assignments_of(mapping):
        for _, kind, index in assignment.terms:
            if assignment.is_button or not name_of(index):
                continue
            if not layout.switches(kind, int(index)):
                return False
            if kind == "axis" and int(index) in layout.triggers():
                return False
    return True


def _remark_on_numbers(mapping: Mapping, layout: Layout) -> list[str]:
    """Warn of a file that gives numbers, if this device's are not those of an Xbox pad."""
    if not layout.is_gamepad:
        return ["SDL does not know it as a gamepad, so every control is read by its number"]
    main_buttons = [button for button in PadButton if button <= PadButton.START]
    if all(layout.switches("button", button) == {f"b{int(button)}"} for button in main_buttons):
        return []
    estop = label("button", mapping.buttons["estop"])
    return [
        "the file gives numbers, so the buttons go by number and not by an Xbox pad's labels "
        f"(the E-stop is {estop})"
    ]


def _check_present(assignments: list[Assignment], layout: Layout) -> None:
    """Refuse a device that lacks a number, the speed lever, the dead-man switch or the E-stop."""
    if not layout.is_gamepad and any(assignment.has_names for assignment in assignments):
        raise Unsuitable(
            "is not a gamepad that SDL knows: describe it in SDL_GAMECONTROLLERCONFIG, or give "
            "its controls by number"
        )
    for assignment in assignments:
        is_vital = assignment.section == "buttons" and assignment.key in ("dead_man", "estop")
        for _, kind, index in assignment.terms:
            is_needed = is_vital or assignment.section == "speed" or not name_of(index)
            if is_needed and not layout.switches(kind, index):
                raise Unsuitable(
                    f"lacks {label(kind, index)}, which the mapping has for {assignment}"
                )


def _lacking(assignments: list[Assignment], layout: Layout) -> list[str]:
    """Return the names that this pad does not have. Those controls read 0."""
    terms = [term for assignment in assignments for term in assignment.terms]
    names = [label(kind, index) for _, kind, index in terms if not layout.switches(kind, index)]
    return list(dict.fromkeys(names))


def _unbalanced_triggers(terms: tuple[Term, ...], triggers: dict[int, Trigger]) -> list[Term]:
    """Return the numbered triggers of a sum, unless they cancel each other at rest."""
    numbered = [
        (sign, kind, index)
        for sign, kind, index in terms
        if kind == "axis" and not name_of(index) and index in triggers
    ]
    value_at_rest = sum(sign * triggers[index].rest for sign, _, index in numbered)
    return numbered if value_at_rest else []


def _zero_at_rest(control: Control, triggers: dict[int, Trigger]) -> Control:
    """Return a control that reads 0 when its triggers rest, where their axes read -1 or 1."""
    unbalanced = _unbalanced_triggers(control.terms, triggers)
    terms = [
        (sign, kind, index)
        for sign, kind, index in control.terms
        if name_of(index) or (sign, kind, index) not in unbalanced  # A name equals its number.
    ]
    for sign, kind, index in unbalanced:
        name, rest = triggers[index]
        if name is not None:  # An unnamed axis may be a deflected stick, so it is left out.
            terms.append((sign if rest < 0 else -sign, kind, PadAxis[name.upper()]))
    return replace(control, terms=tuple(terms))


def _remark_on_suspected_triggers(
    assignments: list[Assignment], triggers: dict[int, Trigger]
) -> list[str]:
    """Report each axis that is left out because it may be a trigger at rest."""
    suspects = set()
    for assignment in assignments:
        if assignment.section == "speed":  # A lever may rest at an end.
            continue
        for _, _, index in _unbalanced_triggers(assignment.terms, triggers):
            if triggers[index].name is None:
                suspects.add(index)
    return [
        f"axis {index} is not used, since it was at its end as a resting trigger is (if it is a "
        "stick, let go of it and plug the pad in again)"
        for index in sorted(suspects)
    ]
