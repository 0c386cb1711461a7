"""The `obstacles` of a teleoperation file, and what of the arm is not kept clear of them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from armwright.description.obstacles import Obstacle, merged_obstacles, read_obstacles
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.tree import WORLD
from armwright.parsing.entry import Entry


def with_obstacles(arm: Arm, entry: Entry, folder: Path) -> Arm:
    """Add a file's obstacles to an arm's. Each takes the place of one that has its name."""
    description = description_of(arm)
    added = read_obstacles(entry, description.link_names, folder)
    if added:
        obstacles = merged_obstacles(description.obstacles, added)
        arm = Arm(replace(description, obstacles=obstacles))
    if obstacles_of(arm):
        _check_can_be_guarded(arm, entry)
    return arm


def obstacles_of(arm: Arm) -> tuple[Obstacle, ...]:
    """Return the obstacles of an arm, with those of its teleoperation file."""
    return description_of(arm).obstacles


def without_obstacles(arm: Arm) -> Arm:
    """Return the same arm in free space."""
    return Arm(replace(description_of(arm), obstacles=())) if obstacles_of(arm) else arm


def unguarded_text(arm: Arm) -> str:
    """Return which moving links can hit an obstacle for lack of a shape, or "" if none can."""
    names = [
        link
        for link in model_of(arm).collider.shapeless_links
        if any(link not in obstacle.ignored_links for obstacle in obstacles_of(arm))
    ]
    if not names:
        return ""
    return (
        f"nothing keeps {', '.join(names)} clear of the obstacles, for lack of a shape or a mesh; "
        "an arm file can give each joint `collision` shapes"
    )


def _check_can_be_guarded(arm: Arm, entry: Entry) -> None:
    """Refuse now what would keep the supervisor from measuring the distances."""
    model = model_of(arm)
    if model.tree.frame(None).body == WORLD:
        raise entry.error(
            f"can't be kept clear of, since no joint moves the tool frame '{arm.tool}'",
            "Give the arm's own file a `tool` on the hand.",
        )
    _ = model.collider.scene  # This refuses a damaged mesh.
