"""The result of `size`: each joint's rows, the best first, and the arm file of the choice."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

from armwright.description.model import MAX_SIZE, Description
from armwright.errors import InputError, Place
from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.reading import is_file
from armwright.files.writing import check_output, write_output
from armwright.type_aliases import FilePath, Json
from armwright.verification.results import JSON_VERSION
from armwright.verification.sizing.arm_text import MARK, arm_text, is_unedited
from armwright.verification.sizing.design import Design

ARM_SUFFIXES = (".yaml", ".yml")


def check_arm_output(path: Path, inputs: InputFiles) -> None:
    """Refuse a path for a sized arm if a file of the user's own would be lost."""
    check_output(path, ARM_SUFFIXES, inputs)
    if not is_file(path):
        return
    try:
        with path.open("rb") as file:  # `read_bytes` would record it as an input.
            content = file.read(MAX_SIZE)
    except OSError as error:
        raise Place(str(path)).error(
            f"exists and can't be read ({error.strerror})", "Choose another name."
        ) from None
    if content and not is_unedited(content):
        is_marked = MARK.encode() in content
        why = "has been edited since `size` wrote it" if is_marked else "`size` did not write it"
        raise Place(str(path)).error(
            f"exists, and {why}", "Choose another name, or remove that file."
        )


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One row of a catalogue on one joint, with the other joints as they were chosen.

    A margin is 1 − need / rating, in the worst run. It is negative beyond the rating.

    Attributes:
        name: The row's name.
        price: Its price, or None if it has none.
        mass: Its mass in kg.
        gear_ratio: Its ratio, or else the joint's own.
        peak_margin: The margin of the peak torque.
        rms_margin: The margin of the RMS torque on the rated torque.
        speed_margin: The margin of the top speed.
        inertia_ratio: The load's greatest inertia along the move, over the rotor's at the joint.
        lacks: Each rating that is too low, or else each thing that the study fails with this row.
        is_verified: Whether the study itself was run with it. The other rows were only screened.
    """

    name: str
    price: float | None
    mass: float
    gear_ratio: float
    peak_margin: float
    rms_margin: float
    speed_margin: float
    inertia_ratio: float
    lacks: tuple[str, ...]
    is_verified: bool


@dataclass(frozen=True, kw_only=True)
class SizedJoint:
    """One joint's rows, and its holding torque. Torques are at the joint, in N m or N.

    Attributes:
        name: The joint's name.
        type: "revolute" or "prismatic".
        choice: The row to buy, or None if no design passes.
        passing: The rows that lack nothing, the best first.
        failing: The other rows, in the same order.
        holding_torque: The most that holds the heaviest payload still, in any pose, with the
            masses of the motors.
        bare_holding_torque: The same without the masses of the motors.
        rated_torque: What the choice gives continuously, or None if there is no choice.
        can_hold: Whether that is at least `holding_torque`, or None if there is no choice.
        replaced: What the arm's file gave for the joint and a row replaces, by key, in SI.
        max_velocity: The lesser of the arm's own and the choice's, or None if there is no choice.
    """

    name: str
    type: str
    choice: Candidate | None
    passing: tuple[Candidate, ...] = field(repr=False)
    failing: tuple[Candidate, ...] = field(repr=False)
    holding_torque: float
    bare_holding_torque: float
    rated_torque: float | None
    can_hold: bool | None
    replaced: dict[str, float]
    max_velocity: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Sizing:
    """The motors and gears that `size` chose. It is true if every joint has a row.

    Attributes:
        passed: Whether the arm with the chosen rows passed the whole study, within their ratings.
        summary: What was chosen, or why no design passes, in a few sentences.
        joints: Each joint's choice, its other rows and its holding torque, in the arm's order.
        notices: Remarks that do not change the verdict, such as a column that was not used.
        not_checked: What the study waived or could not check.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> study, catalog = write_example("sizing")
        >>> sizing = aw.size(study, catalog)
        >>> [round(joint.bare_holding_torque, 2) for joint in sizing.joints]
        [20.11, 4.41]
        >>> sizing.save("sized.yaml")
    """

    passed: bool
    summary: str
    joints: tuple[SizedJoint, ...] = field(repr=False)
    notices: tuple[str, ...]
    not_checked: tuple[str, ...]
    _original: Description = field(repr=False)
    _design: Design = field(repr=False)
    _inputs: InputFiles = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Json]:
        """Return what `armwright size --json` prints.

        Returns:
            The attributes as plain data in SI, in which a number that is not finite is None.
        """
        data = {
            "version": JSON_VERSION,
            "passed": self.passed,
            "summary": self.summary,
            "joints": [dataclasses.asdict(joint) for joint in self.joints],
            "not_checked": self.not_checked,
            "notices": self.notices,
        }
        return json_ready(data)

    def save(self, path: FilePath) -> None:
        """Write an arm file that amends the study's arm with the chosen rows and their masses.

        Args:
            path: The YAML file to write.

        Raises:
            InputError: If no design passed, if the path is an input or any file but an unedited
                sized arm, or if it can't be written.
        """
        if not self.passed:
            raise InputError("no design passes, so there is no arm to write", self.summary)
        path = Path(path)
        check_arm_output(path, self._inputs)
        write_output(path, arm_text(self._original, self._design, path).encode())
