"""Which frame is the tool, when the file does not say."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from armwright.description.model import Description, Link
from armwright.type_aliases import Array

_FINGER_JOINT = re.compile(r"finger|gripper|jaw|claw|knuckle|thumb", re.IGNORECASE)
_FINGERTIP_LINK = re.compile(r"finger|moving.?(jaw|grip)|(jaw|gripper).?moving", re.IGNORECASE)
_MOST_JOINTS_IN_A_FINGER = 3
# Patterns for the usual names of a tool, with the most specific first.
_TOOL_NAMES = ("tcp", r"tool\d*", "ee|eef|end_?effector|tip|pinch|grasp", "attachment|flange")


def default_tool(arm: Description) -> str:
    """Return the frame at the end of the longest chain, excluding any gripper fingers.

    Of the frames fixed to that last body, one with a tool's usual name wins, then the farthest.
    """
    bodies = _Bodies(arm)
    last_body = bodies.end_of_longest_chain()

    def rank(name: str) -> tuple[list[bool], float]:
        has_name = [_has_word(name, pattern) for pattern in _TOOL_NAMES]
        distance = float(np.linalg.norm(bodies.X_BL[name][:3, 3]))
        return has_name, round(distance, 9)

    frames = [link.name for link in arm.links if bodies.body_of[link.name] is last_body]
    return max(reversed(frames), key=rank)


class _Bodies:
    """The tree of rigid bodies. A link with a joint stands for its body, and None for the base.

    Attributes:
        body_of: The body that each link is part of, by the link's name.
        X_BL: The pose of each link in its body, by the link's name.
    """

    def __init__(self, arm: Description) -> None:
        self.body_of: dict[str | None, Link | None] = {None: None}
        self.X_BL: dict[str | None, Array] = {None: np.eye(4)}
        self._children: dict[Link | None, list[Link]] = defaultdict(list)
        for link in arm.links:
            parent_body = self.body_of[link.parent]
            if link.joint:
                self._children[parent_body].append(link)
                self.body_of[link.name] = link
                self.X_BL[link.name] = np.eye(4)
            else:
                self.body_of[link.name] = parent_body
                self.X_BL[link.name] = self.X_BL[link.parent] @ link.before @ link.after

    def end_of_longest_chain(self) -> Link:
        """Follow the longest branch from the base, and return the last body before the fingers."""
        end = max(self._children[None], key=self._chain_length)
        depth = 1
        while branches := [body for body in self._children[end] if not self._is_finger(body)]:
            longest, *others = sorted(map(self._chain_length, branches), reverse=True)
            if longest in others and longest <= min(depth, _MOST_JOINTS_IN_A_FINGER):
                break  # Short branches of equal length are fingers, whatever their names.
            end = max(branches, key=self._chain_length)
            depth += 1
        return end

    def _chain_length(self, body: Link) -> int:
        """Return how many bodies are in the longest chain that starts with this one."""
        return 1 + max(map(self._chain_length, self._children[body]), default=0)

    def _is_finger(self, body: Link) -> bool:
        """Return whether the names of a body and of all beyond it say that it is a finger."""
        has_finger_joint = body.joint is not None and bool(_FINGER_JOINT.search(body.joint.name))
        children = self._children[body]
        if not children:
            return has_finger_joint or bool(_FINGERTIP_LINK.search(body.name))
        return has_finger_joint and all(map(self._is_finger, children))


def _has_word(name: str, pattern: str) -> bool:
    """Return whether a name holds a match of the pattern, with no letter on either side."""
    return bool(re.search(rf"(?<![a-z])({pattern})(?![a-z])", name, re.IGNORECASE))


def without_tip_ball(arm: Description) -> Description:
    """Return the arm without the ball of `tool.radius`, which is the last of the tool's shapes."""
    if not arm.tool_radius:
        return arm
    tool = arm.link(arm.tool)
    others = (tool.collision or ())[:-1]
    return replace(arm.with_links(replace(tool, collision=others or None)), tool_radius=0.0)
