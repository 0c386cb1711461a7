"""A mapping, fitted to the device that is plugged in."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from armwright.runtime.joystick.control import Control, Term
from armwright.runtime.joystick.layout import Layout, Trigger
from armwright.runtime.joystick.mapping import (
    Job,
    Mapping,
    by_number,
    find_clash,
    jobs_of,
    with_motions,
    without_clashing_defaults,
)
from armwright.runtime.joystick.names import PadAxis, PadButton, label, name_of


class Unsuitable(Exception):
    """The device can't be used with the mapping. The text follows the device's name."""


class Fit(NamedTuple):
    """The mapping to drive with, and what the operator should know of it."""

    mapping: Mapping
    remarks: list[str]


def fit(mapping: Mapping, layout: Layout) -> Fit:
    """Settle what each of a mapping's numbers and names reads on one device.

    Raises:
        Unsuitable: The device lacks a number, the dead-man switch or the E-stop; the mapping
            has names and SDL does not know the device; or one button would have two jobs.
    """
    remarks = []
    if mapping._is_numbered and mapping._is_for_gamepad:
        remarks += _remark_on_numbers(mapping, layout)
        if layout.line is None or _sticks_suit_their_numbers(mapping, layout):
            mapping = with_motions(mapping, lambda control: by_number(control, ("axis", "hat")))
    mapping = without_clashing_defaults(mapping, layout)
    jobs = jobs_of(mapping)
    _check_present(jobs, layout)
    if clash := find_clash(mapping, layout):
        raise Unsuitable(
            f"has {clash[0]} and {clash[1]} on one button: give one of them another, by name"
        )
    if lacking := _lacking(jobs, layout):
        remarks.append(f"it has no {', '.join(lacking)}")
    if layout.line is not None or mapping._is_for_gamepad:
        triggers = layout.triggers()
        remarks += _remark_on_suspects(jobs, triggers)
        mapping = with_motions(mapping, lambda control: _still_at_rest(control, triggers))
    return Fit(mapping, remarks)


def _sticks_suit_their_numbers(mapping: Mapping, layout: Layout) -> bool:
    """Whether the preset's sticks and D-pad can be read by number, as the file's own controls are.

    They can't if one of those numbers is missing or is a trigger. The file can't have been fitted
    around them then, so they are read by name.
    """
    for job in jobs_of(mapping):
        for _, kind, index in job.terms:
            if job.is_button or not name_of(index):
                continue
            if not layout.switches(kind, int(index)):
                return False
            if kind == "axis" and int(index) in layout.triggers():
                return False
    return True


def _remark_on_numbers(mapping: Mapping, layout: Layout) -> list[str]:
    if layout.line is None:
        return ["SDL does not know it as a gamepad, so every control is read by its number"]
    usual = [button for button in PadButton if button <= PadButton.START]
    if all(layout.switches("button", each) == {f"b{int(each)}"} for each in usual):
        return []
    estop = label("button", mapping.buttons["estop"])
    return [
        "the file gives numbers, so the buttons go by number and not by an Xbox pad's labels "
        f"(the E-stop is {estop})"
    ]


def _check_present(jobs: list[Job], layout: Layout) -> None:
    if layout.line is None and any(job.has_names for job in jobs):
        raise Unsuitable(
            "is not a gamepad that SDL knows: describe it in SDL_GAMECONTROLLERCONFIG, or give "
            "its controls by number"
        )
    for job in jobs:
        is_vital = job.section == "buttons" and job.key in ("dead_man", "estop")
        for _, kind, index in job.terms:
            is_needed = is_vital or job.section == "speed" or not name_of(index)
            if is_needed and not layout.switches(kind, index):
                raise Unsuitable(f"lacks {label(kind, index)}, which the mapping has for {job}")


def _lacking(jobs: list[Job], layout: Layout) -> list[str]:
    """Return the names that this pad does not have. They read 0."""
    terms = [term for job in jobs for term in job.terms]
    names = [label(kind, index) for _, kind, index in terms if not layout.switches(kind, index)]
    return list(dict.fromkeys(names))


def _resting_terms(terms: tuple[Term, ...], triggers: dict[int, Trigger]) -> list[Term]:
    """Return the numbered triggers of a sum, unless they cancel each other at rest."""
    found = [
        (sign, kind, index)
        for sign, kind, index in terms
        if kind == "axis" and not name_of(index) and index in triggers
    ]
    return found if sum(sign * triggers[index].rest for sign, _, index in found) else []


def _still_at_rest(control: Control, triggers: dict[int, Trigger]) -> Control:
    """Return a control that reads 0 when its triggers rest, where their axes read -1 or 1."""
    resting = _resting_terms(control.terms, triggers)
    terms = [term for term in control.terms if name_of(term[2]) or term not in resting]
    for sign, kind, index in resting:
        name, rest = triggers[index]
        if name is not None:  # One without a name may be a stick that is held, so it is left out.
            terms.append((sign if rest < 0 else -sign, kind, PadAxis[name.upper()]))
    return replace(control, terms=tuple(terms))


def _remark_on_suspects(jobs: list[Job], triggers: dict[int, Trigger]) -> list[str]:
    suspects = {
        index
        for job in jobs
        if job.section != "speed"
        for _, _, index in _resting_terms(job.terms, triggers)
        if triggers[index].name is None
    }
    return [
        f"axis {index} is not used, since it was at its end as a resting trigger is (if it is a "
        "stick, let go of it and plug the pad in again)"
        for index in sorted(suspects)
    ]
