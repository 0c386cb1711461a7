"""Joint values for the poses that an arm file gives as targets for the tool."""

from __future__ import annotations

from dataclasses import replace

from armwright.description.model import Description
from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.mechanics.model import ArmModel
from armwright.mechanics.tool_target import ToolTarget, first_guess, solve_target


def with_solved_poses(description: Description, inputs: InputFiles) -> Description:
    """Return a description whose `poses` hold all of its `tool_poses` too."""
    unsolved = [name for name in description.tool_poses if name not in description.poses]
    if not unsolved:
        return description
    model = ArmModel.of_description(description, inputs)
    joints = [joint.name for joint in description.free_joints]
    for name in sorted(unsolved, key=lambda name: name != "home"):  # The others start from it.
        given = description.tool_poses[name]
        guess = first_guess(description)
        for j, joint in enumerate(joints):
            guess[j] = given.near.get(joint, guess[j])
        try:
            q = solve_target(model, ToolTarget(given.pose), guess)
        except InputError as error:
            raise given.place.error(f"this pose {error.problem}", error.fix) from None
        values = dict(zip(joints, q.tolist(), strict=True))
        description = replace(description, poses={**description.poses, name: values})
    return description
