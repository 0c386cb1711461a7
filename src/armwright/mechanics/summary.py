"""What an arm's model holds and what it leaves out, as plain data."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import numpy as np

from armwright.description import transforms
from armwright.description.drivetrain import Drive, Gear, Motor, OwnDrive, Stribeck
from armwright.description.model import Description
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Mesh
from armwright.description.torque_limits import torque_limit
from armwright.errors import InputError
from armwright.files.encoders import json_ready
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.overlaps import checked_links
from armwright.mechanics.tree import WORLD, Tree
from armwright.type_aliases import Json

VERSION = 1
_JOINT_KEYS = (
    "name",
    "type",
    "axis",
    "range",
    "max_torque",
    "max_velocity",
    "max_acceleration",
    "armature",
    "damping",
    "friction",
    "stiffness",
    "gear_ratio",
    "rotor_inertia",
    "load_friction",
)
_PART_KEYS = ("motor", "gear", "drive", "position_actuator", "stribeck")


def summary(arm: Arm) -> dict[str, Json]:
    """Return what `armwright inspect` prints. A limit that is not given is None.

    Every mesh is read, so that a damaged one shows among the warnings.
    """
    model = model_of(arm)
    description = model.tree.description
    masses = _body_masses(model.tree)
    joints = _joints(model.tree, masses)
    meshes = _meshes(description)
    warnings = [*arm.warnings, *_mesh_problems(meshes)]
    warnings += [f"collision checks leave out {what}" for what in model.collider.omitted]
    missing_meshes = [mesh.reference for mesh in meshes if mesh.is_missing]
    defect = model.multibody.defect
    return json_ready(
        {
            "version": VERSION,
            "name": arm.name,
            "files": list(map(str, description.files)),
            "tool": arm.tool,
            "tool_radius": description.tool_radius,
            "gravity": description.gravity,
            "joints": [joint for joint in joints if "follows" not in joint],
            "followers": [joint for joint in joints if "follows" in joint],
            "moving_mass": sum(mass for body, mass in masses.items() if body != WORLD),
            "frames": arm.frame_names,
            "poses": {name: pose.tolist() for name, pose in arm.poses.items()},
            "no_dynamics": str(defect.error()) if defect else None,
            "collision_not_checked": model.collider.not_checked,
            "collision_pairs": checked_links(arm),
            "obstacles": [obstacle_summary(obstacle) for obstacle in description.obstacles],
            "missing_meshes": list(dict.fromkeys(missing_meshes)),
            "warnings": list(dict.fromkeys(warnings)),
            "left_out": description.left_out,
        }
    )


def obstacle_summary(obstacle: Obstacle) -> dict[str, Json]:
    """Return an obstacle with the keys that a file gives it, in SI."""
    shape = obstacle.shape
    centre = shape.X_LS[:3, 3]
    keys: dict[str, object] = {"name": obstacle.name, "type": shape.type}
    if shape.type in ("capsule", "cylinder"):
        radius, half_length = shape.size
        half_axis = half_length * shape.X_LS[:3, 2]
        keys |= {"from": centre - half_axis, "to": centre + half_axis, "radius": radius}
    elif shape.type == "sphere":
        keys |= {"xyz": centre, "radius": shape.size[0]}
    else:
        if shape.mesh:
            keys |= {"file": shape.mesh.reference, "scale": shape.mesh.scale}
        elif shape.size:
            keys["size"] = [2 * half for half in shape.size]
        keys |= {"xyz": centre, "rpy": transforms.rpy_of(shape.X_LS)}
    keys["ignore"] = obstacle.ignored_links
    if obstacle.contact is not None:
        keys["contact"] = dataclasses.asdict(obstacle.contact)
    return json_ready({key: np.asarray(value).tolist() for key, value in keys.items()})


def obstacle_text(keys: Mapping[str, Json]) -> str:
    """Return the shape in an `obstacle_summary` in words, such as "sphere, radius 0.1"."""
    parts = [str(keys["type"])]
    for key, value in keys.items():
        items = value if isinstance(value, list) else [value]
        if key in ("name", "type") or (key in ("rpy", "ignore") and not any(items)):
            continue
        parts.append(f"{key} {_value_text(value)}")
    return ", ".join(parts)


def _value_text(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    if isinstance(value, dict):
        items = ", ".join(f"{key} {_value_text(item)}" for key, item in value.items())
        return f"{{{items}}}"
    return f"{round(value, 9):zg}" if isinstance(value, float) else str(value)


def _body_masses(tree: Tree) -> dict[int, float]:
    """Return the mass of each body that has one given, by the body's index."""
    masses: dict[int, float] = {}
    for link in tree.description.links:
        if link.inertia:
            body = tree.frames[link.name].body
            masses[body] = masses.get(body, 0.0) + link.inertia.mass
    return masses


def _joints(tree: Tree, masses: dict[int, float]) -> list[dict[str, object]]:
    free_joints = {joint.name: joint for joint in tree.description.free_joints}
    rows = []
    for index, body in enumerate(tree.bodies):
        joint = free_joints.get(body.joint.name, body.joint)
        row: dict[str, object] = {key: getattr(joint, key) for key in _JOINT_KEYS}
        row["max_torque"] = float(torque_limit(joint))
        row |= {key: _part(getattr(joint, key)) for key in _PART_KEYS}
        row["link"] = body.link.name
        row["mass"] = masses.get(index)
        if body.joint.follows:
            row["follows"] = dataclasses.asdict(body.joint.follows)
        rows.append(row)
    return rows


def _part(part: Motor | Gear | Drive | Stribeck | None) -> dict[str, object] | None:
    """Return the values of a part of a joint's drivetrain. A drive's begin with its type."""
    if part is None:
        return None
    if isinstance(part, OwnDrive):
        own_type = f"{part.file}:{part.class_name}"
        return {"type": own_type, "settings": dict(part.settings), "rate": part.rate}
    values = dataclasses.asdict(part)
    return values if isinstance(part, Motor | Gear | Stribeck) else {"type": part.type, **values}


def _meshes(description: Description) -> list[Mesh]:
    """Return each visual or collision mesh once."""
    meshes = []
    for link in description.links:
        shapes = [*link.visual, *(link.collision or ())]
        meshes += [shape.mesh for shape in shapes if shape.mesh]
    return list(dict.fromkeys(meshes))


def _mesh_problems(meshes: list[Mesh]) -> list[str]:
    """Read each mesh that is present, and return what is wrong with those that can't be read."""
    problems = []
    for mesh in meshes:
        try:
            if not mesh.is_missing:
                _ = mesh.triangles
        except InputError as error:
            problems.append(str(error).rstrip("."))
    return problems
