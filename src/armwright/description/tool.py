"""Which frame is the tool, when the file does not say."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from armwright.description.model import Description, Link
from armwright.type_aliases import Array

_FINGER = re.compile(r"finger|gripper|jaw|claw|knuckle|thumb", re.IGNORECASE)
_FINGERTIP = re.compile(r"finger|moving.?(jaw|grip)|(jaw|gripper).?moving", re.IGNORECASE)
_TOOL_NAMES = ("tcp", r"tool\d*", "ee|eef|end_?effector|tip|pinch|grasp", "attachment|flange")


def default_tool(arm: Description) -> str:
    """The end of the longest chain, short of any gripper fingers.

    Of the frames fixed to that last body, one with a tool's usual name wins, then the farthest.
    """
    carrier: dict[str | None, tuple[Link | None, Array]] = {None: (None, np.eye(4))}
    moving: dict[Link | None, list[Link]] = defaultdict(list)
    for link in arm.links:
        body, X_BP = carrier[link.parent]
        if link.joint:
            moving[body].append(link)
        carrier[link.name] = (
            (link, np.eye(4)) if link.joint else (body, X_BP @ link.before @ link.after)
        )

    def length(link: Link) -> int:
        return 1 + max(map(length, moving[link]), default=0)

    def is_finger(link: Link) -> bool:
        named = link.joint is not None and _FINGER.search(link.joint.name)
        if not moving[link]:
            return bool(named or _FINGERTIP.search(link.name))
        return bool(named) and all(map(is_finger, moving[link]))

    end, depth = max(moving[None], key=length), 1
    while branches := [link for link in moving[end] if not is_finger(link)]:
        lengths = sorted(map(length, branches))
        if len(lengths) > 1 and lengths[-2] == lengths[-1] <= min(depth, 3):
            break  # Short branches of equal length are fingers, whatever their names.
        end, depth = max(branches, key=length), depth + 1

    def merit(name: str) -> tuple[list[bool], float]:
        usual = [re.search(rf"(?<![a-z])({n})(?![a-z])", name, re.IGNORECASE) for n in _TOOL_NAMES]
        return list(map(bool, usual)), round(float(np.linalg.norm(carrier[name][1][:3, 3])), 9)

    return max((link.name for link in arm.links[::-1] if carrier[link.name][0] is end), key=merit)
