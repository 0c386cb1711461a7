"""Remedies that change what the arm carries, or the motors that carry it."""

from __future__ import annotations

from armwright.errors import InputError
from armwright.mechanics.arm import description_of
from armwright.simulation.setup_keys import PARTS
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import drive_symptoms, symptoms
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.steps import suspect_steps
from armwright.verification.remedies.trials import Proposal
from armwright.verification.sizing import obstacles

_PAYLOAD_FRACTIONS = (0.75, 0.5, 0.25, 0.1)


def lighter_payload(case: CaseResult) -> Proposal:
    """Propose a lighter payload. A law that knew the payload knows the lighter one too."""
    setup = case_of(case).setup
    options = []
    for fraction in _PAYLOAD_FRACTIONS:
        edits: Edits = {"plant.payload": f"{fraction * setup.plant.payload:.3g} kg"}
        if setup.models_the_payload and setup.controller.payload != "known":
            edits["controller.payload"] = "known"
        options.append(edits)
    return Proposal("A lighter payload", options)


def lighter_parts(case: CaseResult) -> Proposal:
    """Propose less mass for each part that a failing step carries."""
    setup = case_of(case).setup
    held = dict.fromkeys(name for step in suspect_steps(case) for name in step.held)
    masses = {f"{PARTS}{name}.mass": float(setup[f"{PARTS}{name}.mass"]) for name in held}
    options: list[Edits] = [
        {key: f"{fraction * mass:.3g} kg" for key, mass in masses.items() if mass}
        for fraction in _PAYLOAD_FRACTIONS
    ]
    return Proposal("A lighter part", options if any(masses.values()) else [])


def stronger_motor(case: CaseResult) -> str | None:
    """Return where to look for another motor, if a joint's motor is too weak for its task."""
    if not any(map(drivetrains.has_motor, case_of(case).setup.true_joints())):
        return None
    is_too_hot = bool(drive_symptoms.failed_joints(case, "rms_torque"))
    is_too_weak = symptoms.overload(case) or symptoms.torque_shortage(case)
    if not is_too_weak and not (is_too_hot and not symptoms.loop_failures(case)):
        return None
    if not _can_be_sized(case_of(case)):
        return "To compare others, give each a case that sets the joint's motor or gear_ratio."
    return "To list those that would do, run: armwright size STUDY --catalog motors.csv"


def _can_be_sized(case: Case) -> bool:
    """Return whether `size` takes the case's arm and drives, and has no keys to refuse."""
    description = description_of(case.loaded_arm or case.setup.arm)
    try:
        obstacles.refuse_sized_arm(description, case.document.place)
        obstacles.refuse_unsizable_drives((*description.free_joints, *case.setup.true_joints()))
        obstacles.refuse_overrides(case.document, description, rows=())
    except InputError:
        return False
    return True
