"""Trials in words: what each row lacks, and the summary of a sizing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from armwright.description.model import Joint
from armwright.parsing import units
from armwright.verification.sizing.design import RATINGS, Choice, Design
from armwright.verification.sizing.results import Candidate, SizedJoint
from armwright.verification.sizing.search import PATIENCE
from armwright.verification.sizing.trial import Failure, Trial

_NEEDS = {"peak_torque": "peak torque", "rated_torque": "RMS torque", "max_speed": "speed"}
_MOST_IN_A_SUMMARY = 4


def candidate_of(
    choice: Choice, joint: Joint, j: int, trial: Trial, *, load_inertia: float, is_alone: bool
) -> Candidate:
    """Return a row's outcome on joint `j`. If it `is_alone`, other joints' failures don't count."""
    failures = [each for each in trial.failures if not is_alone or each.joint in (None, joint.name)]
    lacks = list(_low_ratings(choice, joint, trial.needs[j].tolist(), failures))
    peak, rms, speed = (1 - trial.needs[j] / choice.ratings).tolist()
    if not lacks:
        lacks = [in_words(failure, joint.name) for failure in failures]
    if not lacks and math.isnan(peak):
        lacks = ["no run was finished"]
    return Candidate(
        name=choice.row.name,
        price=choice.row.price,
        mass=choice.row.mass,
        gear_ratio=choice.gear_ratio,
        peak_margin=peak,
        rms_margin=rms,
        speed_margin=speed,
        inertia_ratio=load_inertia / choice.armature,
        lacks=tuple(lacks),
        is_verified=trial.is_verified,
    )


def _low_ratings(
    choice: Choice, joint: Joint, needs: list[float], failures: list[Failure]
) -> Iterator[str]:
    kinds = units.JOINT_KINDS[joint.type]
    low = [each.name for each in failures if each.kind == "rating" and each.joint == joint.name]
    for name, need, rating in zip(RATINGS, needs, choice.ratings, strict=True):
        if name in low:
            unit = kinds["velocity" if name == "max_speed" else "torque"].unit
            needed, given = _told_apart(need, rating)
            yield f"{_NEEDS[name]}: needs {needed} {unit}, has {given}"


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """Return two numbers with three digits, or with more if they would look the same."""
    for digits in range(3, 12):
        texts = [
            np.format_float_positional(value, digits, fractional=False, trim="-")
            for value in (first, second)
        ]
        if texts[0] != texts[1]:
            break
    return texts[0], texts[1]


def in_words(failure: Failure, own_joint: str | None = None) -> str:
    """Return a failure as a phrase. It names its joint, unless that is `own_joint`."""
    on_joint = "" if failure.joint in (None, own_joint) else f" on '{failure.joint}'"
    where = f" in {failure.where}" if failure.where else ""
    by = f" by {-100 * failure.margin:.3g} %" if -10 < failure.margin < 0 else ""
    if failure.kind == "rating":
        return f"exceeds the {failure.name} of the row{on_joint}{by}"
    if failure.kind == "requirement":
        return f"fails {failure.name}{on_joint}{by}{where}"
    if failure.kind == "fault":
        return f"has the fault {failure.name}{on_joint}{where}"
    if failure.kind == "unexpected pass":
        return f"should fail {failure.name}{where} and does not"
    return f"can't be simulated ({failure.name})"


def summary_of_a_pass(joints: Sequence[SizedJoint], design: Design) -> str:
    """Return what to buy."""
    pairs = zip(joints, design, strict=True)
    chosen = ", ".join(f"{joint.name}: {choice.row.name}" for joint, choice in pairs)
    mass = sum(choice.row.mass for choice in design)
    prices = [choice.row.price for choice in design if choice.row.price is not None]
    cost = f" and cost {sum(prices):.10g}" if len(prices) == len(design) else ""
    return f"The study passes with {chosen}. In all, the motors weigh {mass:.4g} kg{cost}."


def summary_of_a_failure(
    joints: Sequence[SizedJoint], design: Design, trial: Trial, *, gave_up: bool
) -> str:
    """Return which joints have no row, and what the design that came nearest fails."""
    sentences = ["No design was found that passes."]
    if without := [f"'{joint.name}'" for joint in joints if not joint.passing]:
        others = ", with the other joints as in the nearest design" if len(joints) > 1 else ""
        sentences = [f"No row passes on {' or '.join(without)}{others}."]
    pairs = zip(joints, design, strict=True)
    nearest = ", ".join(f"{joint.name}: {choice.row.name}" for joint, choice in pairs)
    failures = "; ".join(map(in_words, trial.failures[:_MOST_IN_A_SUMMARY]))
    sentences.append(f"The nearest design ({nearest}) {failures}.")
    if gave_up:
        sentences.append(
            f"The search stopped after {PATIENCE} more designs failed the study and came no "
            "nearer, so the cause may not be the motors."
        )
    return " ".join(sentences)
