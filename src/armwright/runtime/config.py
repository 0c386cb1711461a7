"""The teleoperation file (`arm.yaml`), read and validated in full before anything moves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.description.reader import locate, read_description
from armwright.errors import InputError, Place
from armwright.files.input_record import records_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.runtime.drivers.driver_types import DriverChoice, check_line_rate, read_driver
from armwright.runtime.gate.settings import GateSettings, read_gate
from armwright.runtime.joystick.mapping import Mapping as JoystickMapping
from armwright.runtime.joystick.mapping import read_joystick
from armwright.runtime.limits import Limits, read_limits, typical_position
from armwright.runtime.problems import Problems, is_meant_for
from armwright.runtime.ros.settings import RosSettings, read_ros
from armwright.runtime.safety import Safety, read_safety
from armwright.runtime.surroundings import with_obstacles
from armwright.settings.changes import given_changes
from armwright.type_aliases import Array, FilePath

VERSION = 1
MODES = ("joint", "end_effector")
_DEFAULT_FILE = Path(__file__).parent / "default" / "arm.yaml"
_KEYS = (
    "version",
    "arm",
    "obstacles",
    "limits",
    "safety",
    "modes",
    "gripper",
    "joystick",
    "driver",
    "ros",
    "gate",
)


@dataclass(frozen=True)
class Modes:
    """The `modes` section of a teleoperation file.

    Attributes:
        enabled: "joint", "end_effector" or both. The arm starts in the first.
        linear_speed: The tool's highest speed, in m/s.
        angular_speed: The tool's highest angular speed, in rad/s.
    """

    enabled: tuple[str, ...]
    linear_speed: float
    angular_speed: float


class ConfigSource(NamedTuple):
    """The text of a teleoperation file, and the overrides that were applied by dotted key."""

    text: str
    changes: Mapping[str, Entry]


@dataclass(frozen=True, eq=False)
class Config:
    """A validated teleoperation file (`arm.yaml`). Get one from `load_config`.

    Attributes:
        path: The file that it was read from.
        arm: The arm's model, which holds the file's obstacles too.
        gripper: The name of the gripper's joint, or None.
        limits: The soft range, and the velocity, acceleration and clearance limits.
        safety: The supervisor's rate, its time-outs, and what the joints do without power.
        modes: The modes that are enabled, and the tool's highest speeds.
        driver: The driver's type, delay and settings.
        joystick: Which control does what, or None if the file has `joystick: none`.
        ros: The ROS node's name, topics and messages.
        gate: The poses that the readiness gate visits, and the limits that it judges by.

    Example:
        >>> from armwright.runtime import load_config
        >>> config = load_config()
        >>> config.driver.type, config.safety.rate, config.period
        ('sim', 100.0, 0.01)
    """

    path: Path
    arm: Arm
    gripper: str | None
    limits: Limits
    safety: Safety
    modes: Modes
    driver: DriverChoice
    joystick: JoystickMapping | None = field(repr=False)
    ros: RosSettings = field(repr=False)
    gate: GateSettings = field(repr=False)
    _source: ConfigSource = field(repr=False)

    @property
    def period(self) -> float:
        """The time from one tick of the supervisor to the next, in seconds."""
        return 1 / self.safety.rate


def source_of(config: Config) -> ConfigSource:
    """Return what a configuration was read from, for reports and recordings."""
    return config._source  # noqa: SLF001


def tool_joint_mask(config: Config) -> Array:
    """Return a boolean for each joint, which says whether it moves the tool."""
    return np.asarray(config.arm.jacobian(config.gate.start).any(axis=0))


@records_inputs
def load_config(path: FilePath | None = None, set: Mapping[str, object] | None = None) -> Config:
    """Read a teleoperation file (`arm.yaml`), and validate all of it.

    Args:
        path: The file. The default is the rover arm, simulated, with no obstacles.
        set: Changes by dotted key, as `--set` takes them. Text is read as it would be in the file.

    Returns:
        The configuration, with the changes made.

    Raises:
        InputError: The file or a change is wrong. The error gives the place and a fix.

    Example:
        >>> from armwright.runtime import load_config
        >>> config = load_config(set={"safety.watchdog": "300 ms"})
        >>> config.safety.watchdog
        0.3
    """
    path = _DEFAULT_FILE if path is None else Path(path)
    text = decode(read_bytes(path, MEGABYTE), str(path))
    changes = given_changes(set or {})
    keys = _read_sections(_read_document(text, path).changed(changes))
    arm = with_obstacles(_read_arm(keys["arm"], path.parent), keys["obstacles"], path.parent)
    gripper = _read_gripper(keys["gripper"], arm)
    modes = _read_modes(keys["modes"])
    limits = read_limits(keys["limits"], arm, gripper)
    driver = read_driver(keys["driver"], arm, path.parent)
    safety = read_safety(keys["safety"], arm, limits, driver.delay)
    check_line_rate(driver, safety.rate, keys["safety"].child("rate"))
    return Config(
        path=path,
        arm=arm,
        gripper=gripper,
        limits=limits,
        safety=safety,
        modes=modes,
        driver=driver,
        joystick=read_joystick(keys["joystick"], arm, gripper),
        ros=read_ros(keys["ros"]),
        gate=read_gate(keys["gate"], arm),
        _source=ConfigSource(text, changes),
    )


def find_problems(path: FilePath) -> list[InputError]:
    """Return all the errors of a teleoperation file in line order, or none if the file loads.

    A file that is not YAML has one error. Keys that depend on a wrong value are checked only once
    that value is fixed. Most keys depend on `arm`, for example.
    """
    path = Path(path)
    try:
        load_config(path)
        return []
    except InputError as error:
        first = error
    problems = Problems()
    try:
        document = _read_document(decode(read_bytes(path, MEGABYTE), str(path)), path)
    except InputError:
        return [first]
    if first.key == "version" and document.child("version"):  # A newer file has other keys.
        return [first]
    problems.read(document, _read_sections)
    problems.read(document.child("modes"), _read_modes)
    problems.read(document.child("ros"), read_ros)
    arm = problems.read(document.child("arm"), lambda entry: _read_arm(entry, path.parent))
    if arm:
        _check_against_the_arm(problems, document, arm, path.parent)
    by_place = {(error.line, error.key): error for error in (*problems.found, first)}
    return sorted(by_place.values(), key=lambda error: error.line or 0)


def _check_against_the_arm(problems: Problems, document: Entry, arm: Arm, folder: Path) -> None:
    """Add the problems of each section whose meaning depends on the arm."""
    section = document.child
    problems.read(section("obstacles"), lambda entry: with_obstacles(arm, entry, folder))
    earlier_problems = len(problems.found)
    gripper = problems.read(section("gripper"), lambda entry: _read_gripper(entry, arm))
    has_gripper_key = any(is_meant_for(key, "gripper") for key in document.mapping())
    # Continue with the joint that is most likely the gripper.
    if has_gripper_key and gripper is None:
        gripper = next(iter(_joints_apart_from_the_tool(arm)), None)
    limits = problems.read(section("limits"), lambda entry: read_limits(entry, arm, gripper))
    driver = problems.read(
        section("driver"), lambda entry: read_driver(entry, arm, folder), decided_by="driver.type"
    )
    # Defaults have replaced wrong values, so further errors could mislead.
    if len(problems.found) > earlier_problems:
        limits = None
        driver = None
    delay = driver.delay if driver else 0.0
    safety = problems.read(section("safety"), lambda entry: read_safety(entry, arm, limits, delay))
    if driver and safety:
        rate = section("safety").child("rate")
        problems.read(rate, lambda entry: check_line_rate(driver, safety.rate, entry))
    problems.read(
        section("joystick"),
        lambda entry: read_joystick(entry, arm, gripper),
        decided_by="joystick.mapping",
    )
    problems.read(section("gate"), lambda entry: read_gate(entry, arm))


def as_config(config: Config | FilePath | None) -> Config:
    """Return a configuration as it is, or load it from a path. None gives the default."""
    return config if isinstance(config, Config) else load_config(config)


def _read_document(text: str, path: Path) -> Entry:
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_yaml(text, str(path))
    if document is None or not isinstance(document.value, dict) or not document.child("arm"):
        raise _wrong_kind(path, "names no `arm`")
    if document.child("move") or document.child("controller"):
        raise _wrong_kind(path, "is a study")
    return document


def _read_sections(document: Entry) -> dict[str, Entry]:
    return versioned_fields(document, _KEYS, VERSION)


def _read_arm(entry: Entry, folder: Path) -> Arm:
    return Arm(read_description(locate(entry.text(), folder, entry.place)))


def _read_gripper(section: Entry, arm: Arm) -> str | None:
    joint = section.fields(("joint",))["joint"]
    if not section:
        return None
    gripper = joint.required("finger").choice(arm.joint_names, what="joint")
    if gripper not in _joints_apart_from_the_tool(arm):
        raise joint.error(
            f"'{gripper}' moves the tool frame '{arm.tool}', so it can't be the gripper",
            "Name a finger's joint, or give the arm's own file a `tool` on the hand.",
        )
    return gripper


def _joints_apart_from_the_tool(arm: Arm) -> list[str]:
    """Return the joints that do not move the tool, such as fingers."""
    jacobian = arm.jacobian(typical_position(arm))
    return [name for joint, name in enumerate(arm.joint_names) if not jacobian[:, joint].any()]


def _wrong_kind(path: Path, problem: str) -> Exception:
    return Place(str(path), 1).error(
        f"this file {problem}, so it is not a teleoperation file",
        "Start from the arm.yaml that `armwright example teleop` writes, and name your arm's "
        "description in it.",
    )


def _read_modes(section: Entry) -> Modes:
    enabled, linear, angular = section.fields(("enabled", "linear_speed", "angular_speed")).values()
    listed = [enabled] if isinstance(enabled.value, str) else enabled.items()
    if enabled and not listed:
        raise enabled.error("lists no mode", "Write [joint, end_effector], or one of them.")
    modes = [item.choice(MODES, what="mode") for item in listed]
    return Modes(
        enabled=tuple(dict.fromkeys(modes)) or MODES,
        linear_speed=linear.positive(units.JOINT_KINDS["prismatic"]["velocity"], 0.2),
        angular_speed=angular.positive(units.JOINT_KINDS["revolute"]["velocity"], 0.8),
    )
