"""Remarks on a sizing that do not change its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from armwright.description.model import Description
from armwright.errors import quoted
from armwright.simulation.reference_check import reference_fault
from armwright.verification.sizing.catalog import Row
from armwright.verification.sizing.design import (
    Choice,
    Design,
    mounts_of,
    with_choice,
)
from armwright.verification.sizing.results import SizedJoint
from armwright.verification.sizing.search import Search
from armwright.verification.sizing.trial import is_a_duty
from armwright.verification.study import Study


def of_the_arm(original: Description, rows: Sequence[Row]) -> Iterator[str]:
    """Point out a motor's mass that may count twice, and a ratio that may be for another type."""
    has_bare_ratio = any(row.gear_ratio and row.joint_type is None for row in rows)
    for joint, mount in zip(original.free_joints, mounts_of(original), strict=True):
        if joint.motor and mount:
            yield (
                f"'{joint.name}' has a motor already; if its mass is in that of the link "
                f"'{mount.link}', take it out, since the new motor's is added"
            )
        if joint.type == "prismatic" and has_bare_ratio:
            yield (
                f"on the prismatic joint '{joint.name}', a row's bare gear_ratio is in rad/m; "
                "write a rotary gear's as 50:1 to keep it off that joint"
            )


def of_unrequired_ratings(
    search: Search,
    choices: Sequence[Sequence[Choice]],
    design: Design,
    joints: Sequence[SizedJoint],
) -> Iterator[str]:
    """Point out each next cheaper row that only a rating rules out, since `verify` may pass it."""
    for j, joint in enumerate(joints):
        rank = choices[j].index(design[j])
        if joint.choice is None or rank == 0:
            continue
        cheaper = choices[j][rank - 1]
        failures = search.trial(with_choice(design, j, cheaper)).failures
        if all(failure.kind == "rating" for failure in failures):
            yield (
                f"with {quoted(cheaper.row.name)} on '{joint.name}' a motor exceeds its ratings, "
                "which `verify` may not notice; require `rms_torque: 100 %` and a "
                "`speed_torque_reserve`, so that it checks them too"
            )


def of_too_fast_moves(study: Study) -> Iterator[str]:
    """Point out a move that the arm's own limits forbid, whatever its motors."""
    for case in filter(is_a_duty, study.cases):
        fault = reference_fault(case.setup)
        if fault and fault.kind not in case.waived:
            yield f"no row can help, since the arm's own limits are kept: {fault.reason}"


def of_excused_cases(study: Study) -> Iterator[str]:
    """Point out each case that sets no need, since it expects a failure."""
    for case in study.cases:
        if not is_a_duty(case):
            yield (
                f"the case '{case.name}' expects a failure, so it must still fail, and it counts "
                "for neither the motors' margins nor the holding torque"
            )
