"""Refusing a curve that leaves a joint's range, as it can between two poses that are in range."""

from __future__ import annotations

import numpy as np

from armwright.description.model import RANGE_SLACK
from armwright.errors import InputError, Place
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion.move import Move
from armwright.motion.peaks import position_extremes
from armwright.motion.plan import path_of
from armwright.motion.profiles import RECORDED
from armwright.motion.tool_line import OTHER_PROFILE


def check_path_in_range(move: Move, arm: Arm) -> None:
    """Refuse a planned move whose curve leaves a range.

    A straight move is not checked here, since checking its ends is enough.
    """
    path = path_of(move)
    if path is None:
        return
    extremes = path.extremes
    for j, joint in enumerate(description_of(arm).free_joints):
        for i, pose in enumerate(move.via):
            joint.check_in_range(float(pose[j]), Place(key=f"move.via[{i}]"))
        lower, upper = joint.range
        if extremes.low[j] < lower - RANGE_SLACK:
            raise _range_error(move, arm, j, is_below=True)
        if extremes.high[j] > upper + RANGE_SLACK:
            raise _range_error(move, arm, j, is_below=False)


def position_unit(arm: Arm, j: int) -> str:
    """Return the SI unit of joint j's position."""
    return "rad" if arm.joint_types[j] == "revolute" else "m"


def _range_error(move: Move, arm: Arm, j: int, *, is_below: bool) -> InputError:
    """Say how far and when joint j leaves its range, with the fix for this kind of move."""
    extremes = position_extremes(move)
    lower, upper = arm.range[j]
    if is_below:
        value = extremes.low[j]
        t = extremes.low_at[j]
    else:
        value = extremes.high[j]
        t = extremes.high_at[j]
    unit = position_unit(arm, j)
    beyond = abs(value - np.clip(value, lower, upper))
    problem = (
        f"leaves the range of '{arm.joint_names[j]}', {lower:g} to {upper:g} {unit}: it goes "
        f"{beyond:.3g} {unit} {'below' if is_below else 'above'} it at {t:.4g} s"
    )
    if move.profile == RECORDED:
        return InputError(
            f"the curve through the rows {problem}",
            "Keep the rows near that time further inside the range, or add rows there that slow "
            "the joint down gradually.",
            key="move.file",
        )
    if move.profile == "line":
        return InputError(
            f"the straight tool path {problem}",
            f"Add a via point that leads it round, {OTHER_PROFILE}.",
            key="move.profile",
        )
    return InputError(
        f"the curve between the points {problem}",
        "A smooth curve swings past its points. Move the points nearest to that limit further "
        "inside the range, or verify the stretches between them as moves of their own.",
        key="move.via",
    )
