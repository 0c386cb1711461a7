"""The `ros` section of a teleoperation file: the node's name, its topics and their messages."""

from __future__ import annotations

import re
from dataclasses import dataclass

from armwright.errors import match
from armwright.parsing.entry import Entry

_TOPIC = r"(~?/)?[A-Za-z]\w*(/[A-Za-z]\w*)*"
_TOPICS = {
    "cmd_ee": "/arm/cmd_ee",
    "cmd_joint": "/arm/cmd_joint",
    "joint_states": "/arm/joint_states",
    "estop": "/system/estop",
    "diagnostics": "/diagnostics",
}
# A default is dropped if the file uses its name for another topic. `joy` has no default, since a
# rover's Joy topics are mostly meant for its wheels.
_OPTIONAL_TOPICS = {
    "cmd_twist": "/arm/cmd_twist",
    "cmd_stored_pose": "/arm/cmd_stored_pose",
    "joy": None,
}


@dataclass(frozen=True)
class RosSettings:
    """The `ros` section of a teleoperation file.

    Attributes:
        node: The node's name.
        joint_message: The type of `cmd_joint`: "JointState" or "Float64MultiArray".
        joint_command: Whether a `Float64MultiArray` holds a "position" or a "velocity".
        orientation: Whether the orientation of a pose on `cmd_ee` counts.
        topics: Each topic's name by its key. A topic that is not in use is absent.
    """

    node: str
    joint_message: str
    joint_command: str
    orientation: bool
    topics: dict[str, str]


def read_ros(section: Entry) -> RosSettings:
    keys = section.fields(("node", "joint_message", "joint_command", "orientation", "topics"))
    return RosSettings(
        node=_read_name(keys["node"], "armwright", r"[A-Za-z]\w*"),
        joint_message=keys["joint_message"].choice(
            ("JointState", "Float64MultiArray"), "JointState"
        ),
        joint_command=keys["joint_command"].choice(("position", "velocity"), "position"),
        orientation=keys["orientation"].flag(True),
        topics=_read_topics(keys["topics"]),
    )


def _read_topics(section: Entry) -> dict[str, str]:
    """Return the name of each topic that is in use, by its key."""
    given = section.fields([*_TOPICS, *_OPTIONAL_TOPICS])
    topics = {key: _read_name(given[key], default, _TOPIC) for key, default in _TOPICS.items()}
    for key in _OPTIONAL_TOPICS:
        if not given[key] or match(given[key].text(), ["none"]):
            continue
        name = _read_name(given[key], f"/arm/{key}", _TOPIC)
        for other, its_name in topics.items():
            if name == its_name:
                raise given[key].error(
                    f"{name} is also the topic of `{other}`", "Give each topic a name of its own."
                )
        topics[key] = name
    for key, default in _OPTIONAL_TOPICS.items():
        if not given[key] and default is not None and default not in topics.values():
            topics[key] = default
    return topics


def _read_name(entry: Entry, default: str, pattern: str) -> str:
    text = entry.text(default)
    if not re.fullmatch(pattern, text, re.ASCII):
        raise entry.error("is not a name in ROS", f"Write one such as {default}.")
    return text
