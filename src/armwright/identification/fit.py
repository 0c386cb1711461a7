"""The results of identification, and the arm file that holds them."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from armwright.description.model import TENSOR_ENTRIES, Inertia
from armwright.description.reader import bundled_name
from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import path_from, write_output
from armwright.identification.parameters import DRIVE_NAMES, Parameters
from armwright.type_aliases import Array, FilePath, Json

VERSION = 1

LogErrors = dict[str, tuple[Array, Array]]
"""By the path of each log: each joint's RMS error, and the RMS of its logged torque."""


@dataclass(frozen=True)
class Estimate:
    """One parameter, as `identify` found it.

    Attributes:
        name: What it is, such as "payload" or "elbow friction".
        value: Its value in SI.
        uncertainty: The standard deviation of the value, in the same unit.
        is_excited: Whether the logs excite the parameter. If not, the value is essentially the one
            in the arm's file.

    Example:
        >>> from armwright.identification import Estimate
        >>> mass = Estimate("payload", value=0.402, uncertainty=0.003, is_excited=True)
        >>> print(f"{mass.name}: {mass.value} ± {mass.uncertainty} kg")
        payload: 0.402 ± 0.003 kg
    """

    name: str
    value: float
    uncertainty: float
    is_excited: bool

    def __post_init__(self) -> None:
        """Turn NumPy's scalars into Python's, which print plainly and can be written as JSON."""
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "uncertainty", float(self.uncertainty))
        object.__setattr__(self, "is_excited", bool(self.is_excited))


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """The result of `identify`.

    Attributes:
        payload: The mass at the tool in kg, beyond any that the arm's file states. It is None if
            the file lacks the links' masses.
        damping: Each joint's viscous friction, in N m s/rad.
        friction: Each joint's Coulomb friction, in N m.
        inertial: The base parameters, which are the combinations that motion can identify. Each
            includes the parameters that are linearly dependent on it.
        torque_lead: The time by which the logged torque runs ahead of the motion, in s.
        fit_errors: Two arrays of shape (n,) in N m, by the path of each fitted log: the RMS of
            the torque that the fit does not explain, and the RMS of the logged torque.
        check_errors: The same for the logs that were only predicted.
        notices: Warnings about the logs or the fit.

    Example:
        >>> import armwright as aw
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.5], duration=1.0, cycles=2)
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30})
        >>> aw.simulate(arm, move, controller, plant=aw.Plant(payload=0.4)).write_log("log.csv")
        >>> fit = aw.identify(arm, "log.csv")
        >>> [(estimate.name, round(estimate.value, 1)) for estimate in fit.friction]
        [('shoulder friction', 1.0), ('elbow friction', 0.4)]
        >>> fit.save("fitted.yaml")
        >>> aw.load_arm("fitted.yaml").joint_names
        ('shoulder', 'elbow')
    """

    payload: Estimate | None
    damping: tuple[Estimate, ...]
    friction: tuple[Estimate, ...]
    inertial: tuple[Estimate, ...]
    torque_lead: float
    fit_errors: LogErrors
    check_errors: LogErrors
    notices: tuple[str, ...]
    _parameters: Parameters = field(repr=False)
    _moments: list[Array] = field(repr=False)
    _drives: Array = field(repr=False)
    _inputs: InputFiles = field(default_factory=InputFiles, repr=False)

    @property
    def not_excited(self) -> tuple[str, ...]:
        """The names of the parameters that the logs do not excite."""
        estimates = (self.payload, *self.damping, *self.friction, *self.inertial)
        return tuple(found.name for found in estimates if found and not found.is_excited)

    def to_dict(self) -> dict[str, Json]:
        """Return the fit as plain data.

        Returns:
            What `armwright identify --json` prints.
        """
        return json_ready(
            {
                "version": VERSION,
                "joints": self._parameters.arm.joint_names,
                "payload": dataclasses.asdict(self.payload) if self.payload else None,
                "damping": list(map(dataclasses.asdict, self.damping)),
                "friction": list(map(dataclasses.asdict, self.friction)),
                "inertial": list(map(dataclasses.asdict, self.inertial)),
                "not_excited": self.not_excited,
                "torque_lead": self.torque_lead,
                "fit": _error_rows(self.fit_errors),
                "check": _error_rows(self.check_errors),
                "notices": self.notices,
            }
        )

    def save(self, path: FilePath) -> None:
        """Write an arm file that amends the original with the fitted values.

        The values are physically possible, and `load_arm` reads the file.

        Args:
            path: The YAML file to write.

        Raises:
            InputError: The path is one of the arm's own files or of the logs, which are never
                replaced, or it can't be written.
        """
        path = Path(path)
        description = self._parameters.description
        original = description.files[0]
        source = bundled_name(original) or path_from(path.resolve().parent, original).as_posix()
        lines = [
            "# Fitted to logs by `armwright identify`. Only sums of the links' values are "
            "measured.",
            "version: 1",
            f"from: {json.dumps(source)}",
        ]
        if self.payload and self.payload.is_excited:
            total = description.payload + self.payload.value
            lines.append(
                f"payload: {total:.6g}  # As it was in the logs. Remove it for the bare arm."
            )
        lines += ["joints:", *self._joint_lines(), ""]
        write_output(path, "\n".join(lines).encode(), inputs=self._inputs)

    def _joint_lines(self) -> list[str]:
        """Return the items of the arm file's `joints`."""
        drives = dict(zip(self._parameters.arm.joint_names, self._drives.tolist(), strict=True))
        no_drive = [0.0] * len(DRIVE_NAMES)  # A follower's drive is counted in its leader's.
        lines = []
        for link, moments in zip(self._parameters.links, self._moments, strict=True):
            name = link.joint.name if link.joint else ""
            body = Inertia.from_moments(moments)
            inertia = [float(body.tensor[entry]) for entry in TENSOR_ENTRIES]
            lines += [
                f"  - name: {json.dumps(name)}",
                "    whole_body: true",
                f"    mass: {_yaml_number(body.mass)}",
                f"    com: {_yaml_list(body.com.tolist())}",
                f"    inertia: {_yaml_list(inertia)}",
            ]
            for key, value in zip(DRIVE_NAMES, drives.get(name, no_drive), strict=True):
                lines.append(f"    {key}: {_yaml_number(value)}")
        return lines


def _error_rows(errors: LogErrors) -> list[Json]:
    return [
        {
            "log": path,
            "rms_error": _over_all_joints(error),
            "rms_torque": _over_all_joints(torque),
            "rms_error_by_joint": error.tolist(),
        }
        for path, (error, torque) in errors.items()
    ]


def _over_all_joints(rms_by_joint: Array) -> float:
    return float(np.sqrt(np.mean(rms_by_joint**2)))


def _yaml_number(value: float) -> str:
    """Write ten digits, with 0 for a rounding residue. Adding 0.0 takes the sign off -0.0."""
    return f"{round(value, 15) + 0.0:.10g}"


def _yaml_list(values: list[float]) -> str:
    return f"[{', '.join(map(_yaml_number, values))}]"
