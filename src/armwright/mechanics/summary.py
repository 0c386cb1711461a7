"""What an arm's model holds and what it leaves out, as plain data."""

from __future__ import annotations

import dataclasses
from typing import Any

from armwright.errors import InputError
from armwright.files.encoders import json_ready
from armwright.mechanics.arm import Arm
from armwright.mechanics.tree import WORLD

VERSION = 1
_JOINT_KEYS = (
    *("name", "type", "axis", "range", "max_torque", "max_velocity", "max_acceleration"),
    *("armature", "damping", "friction", "stiffness"),
)


def summary(arm: Arm) -> dict[str, Any]:
    """A limit that is not given is None. Every mesh is read, so that a damaged one shows."""
    description, tree, collider = arm._description, arm._model.tree, arm._collider
    free = {joint.name: joint for joint in description.free_joints}
    masses: dict[int, float] = {}
    for link in description.links:
        if link.inertia:
            body = tree.frames[link.name].body
            masses[body] = masses.get(body, 0.0) + link.inertia.mass
    joints = [
        {key: getattr(free.get(body.joint.name, body.joint), key) for key in _JOINT_KEYS}
        | {"link": body.link.name, "mass": masses.get(index)}
        | ({"follows": dataclasses.asdict(body.joint.follows)} if body.joint.follows else {})
        for index, body in enumerate(tree.bodies)
    ]
    shapes = [shape for x in description.links for shape in (*x.visual, *(x.collision or ()))]
    meshes = list(dict.fromkeys(shape.mesh for shape in shapes if shape.mesh))
    warnings = list(arm.warnings)
    for mesh in meshes:
        try:
            _ = mesh.is_missing or mesh.triangles
        except InputError as error:
            warnings.append(str(error).rstrip("."))
    warnings += [f"collision checks leave out {what}" for what in collider.omitted]
    obstacle = arm._model.obstacle
    return json_ready(
        {
            "version": VERSION,
            "name": arm.name,
            "files": list(map(str, description.files)),
            "tool": arm.tool,
            "gravity": description.gravity,
            "joints": [joint for joint in joints if "follows" not in joint],
            "followers": [joint for joint in joints if "follows" in joint],
            "moving_mass": sum(mass for body, mass in masses.items() if body != WORLD),
            "frames": arm.frame_names,
            "poses": {name: pose.tolist() for name, pose in arm.poses.items()},
            "no_dynamics": obstacle and str(obstacle[0].error(*obstacle[1:])),
            "collision_not_checked": collider.obstacle,
            "collision_pairs": [] if collider.obstacle else collider.checked_links(),
            "missing_meshes": list(dict.fromkeys(m.reference for m in meshes if m.is_missing)),
            "warnings": list(dict.fromkeys(warnings)),
            "left_out": description.left_out,
        }
    )
