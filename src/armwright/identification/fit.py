"""What identification found, and the arm file that says so."""

from __future__ import annotations

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from armwright.description.model import Inertia
from armwright.description.reader import bundled_name
from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import path_from, write_output
from armwright.identification.parameters import JOINT_NAMES, Parameters
from armwright.type_aliases import Array

VERSION = 1


@dataclass(frozen=True)
class Estimate:
    """A value in SI with its standard deviation. If the log does not excite it, the value is
    little more than the arm file's own."""

    name: str
    value: float
    uncertainty: float
    is_excited: bool

    def __post_init__(self) -> None:
        for key, kind in (("value", float), ("uncertainty", float), ("is_excited", bool)):
            object.__setattr__(self, key, kind(getattr(self, key)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """`damping` and `friction` are by joint. `inertial` holds the base parameters: those that
    motion can tell apart, each with whatever acts just like it folded in. The errors are by log:
    for each joint, the RMS of what the fit does not explain, and of the logged torque.
    """

    payload: Estimate | None
    damping: tuple[Estimate, ...]
    friction: tuple[Estimate, ...]
    inertial: tuple[Estimate, ...]
    torque_lead: float
    """The time by which the logged torque runs ahead of the motion."""
    fit_errors: dict[str, tuple[Array, Array]]
    check_errors: dict[str, tuple[Array, Array]]
    notices: tuple[str, ...]
    _parameters: Parameters = field(repr=False)
    _bodies: list[Array] = field(repr=False)
    _drives: Array = field(repr=False)
    _inputs: InputFiles = field(default_factory=InputFiles, repr=False)

    @property
    def not_excited(self) -> tuple[str, ...]:
        every = (
            *[self.payload] * bool(self.payload),
            *self.damping,
            *self.friction,
            *self.inertial,
        )
        return tuple(found.name for found in every if found and not found.is_excited)

    def to_dict(self) -> dict[str, Any]:
        def errors(logs: dict[str, tuple[Array, Array]]) -> list[dict[str, Any]]:
            return [
                {
                    "log": name,
                    "rms_error": _rms(error),
                    "rms_torque": _rms(size),
                    "rms_error_by_joint": error.tolist(),
                }
                for name, (error, size) in logs.items()
            ]

        lists = {
            key: list(map(dataclasses.asdict, getattr(self, key)))
            for key in ("damping", "friction", "inertial")
        }
        return json_ready(
            {"version": VERSION, "joints": self._parameters.arm.joint_names}
            | {"payload": self.payload and dataclasses.asdict(self.payload), **lists}
            | {"not_excited": self.not_excited, "torque_lead": self.torque_lead}
            | {
                "fit": errors(self.fit_errors),
                "check": errors(self.check_errors),
                "notices": self.notices,
            }
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an arm file that amends the original with the fitted, physically possible
        values. The arm's own files and the logs are never replaced."""
        path, arm = Path(path), self._parameters.description
        source = (
            bundled_name(arm.files[0]) or path_from(path.resolve().parent, arm.files[0]).as_posix()
        )
        lines = [
            "# Fitted to logs by `armwright identify`. Only sums of the links' values are measured."
        ]
        lines += ["version: 1", f"from: {json.dumps(source)}"]
        if self.payload and self.payload.is_excited:
            total = arm.payload + self.payload.value
            lines.append(
                f"payload: {total:.6g}  # As it was in the logs. Remove it for the bare arm."
            )
        lines.append("joints:")
        drives = dict(zip(self._parameters.arm.joint_names, self._drives.tolist(), strict=True))
        for link, J in zip(self._parameters.links, self._bodies, strict=True):
            body, name = Inertia.of_moments(J), link.joint.name if link.joint else ""
            values = {"whole_body": True, "mass": body.mass, "com": body.com.tolist()}
            values["inertia"] = body.tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]].tolist()
            # A follower's drive is counted in its leader's.
            values |= dict(zip(JOINT_NAMES, drives.get(name, [0.0] * 3), strict=True))
            lines.append(f"  - name: {json.dumps(name)}")
            lines += [f"    {key}: {_text(value)}" for key, value in values.items()]
        write_output(path, "\n".join([*lines, ""]).encode(), inputs=self._inputs)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return "true" if value is True else f"{round(value, 15) + 0.0:.10g}"


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
