"""What the gate found."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import Element

from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import write_output
from armwright.reports import junit
from armwright.runtime.config import Config

if TYPE_CHECKING:
    from armwright.runtime.gate.probe import Probe

VERSION = 1
_SHOWN = {
    "m": (1000, " mm"),
    "rad": (180 / math.pi, " deg"),
    "s": (1000, " ms"),
    "share": (100, " %"),
    "": (1, ""),
}


class Finding(NamedTuple):
    """One check on one driver. `detail` says what was seen."""

    value: float
    passed: bool
    detail: str


@dataclass(frozen=True)
class GateCheck:
    """`value` and `detail` are those of the worse of the `drivers`. Units are SI.

    `unit` is m, rad, s, share, or empty for a count. `relation` is "<=" or ">", of value to limit.
    """

    name: str
    value: float
    limit: float
    passed: bool
    unit: str
    relation: str
    detail: str
    drivers: dict[str, Finding]

    def _shown(self, value: float) -> str:
        scale, unit = _SHOWN[self.unit]
        return (
            f"{float(f'{round(scale * value, 4):.4g}'):g}{unit}" if math.isfinite(value) else "none"
        )

    @property
    def _bound(self) -> str:
        return f"{self.relation} {self._shown(self.limit)}"


@dataclass(frozen=True, eq=False)
class GateResult:
    checks: dict[str, GateCheck]
    notices: tuple[str, ...]
    _config: Config = field(repr=False)
    _probes: dict[str, list[Probe]] = field(repr=False)
    _inputs: InputFiles = field(default_factory=InputFiles, repr=False)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks.values())

    def __bool__(self) -> bool:
        return self.passed

    @property
    def summary(self) -> str:
        if failed := [name for name, check in self.checks.items() if not check.passed]:
            return f"{len(failed)} of {len(self.checks)} checks fail: {', '.join(failed)}."
        return f"All {len(self.checks)} checks pass on both simulated drivers."

    def to_dict(self) -> dict[str, Any]:
        checks = [
            vars(check)
            | {"drivers": {name: found._asdict() for name, found in check.drivers.items()}}
            for check in self.checks.values()
        ]
        head = {"version": VERSION, "passed": self.passed, "arm": self._config.arm.name}
        return json_ready(head | {"checks": checks, "notices": self.notices})

    def write_report(self, path: str | os.PathLike[str]) -> None:
        from armwright.runtime.gate.report import render

        write_output(Path(path), render(self).encode(), inputs=self._inputs)

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        root = Element("testsuites", name=f"readiness gate: {self._config.arm.name}")
        for driver in self._probes:
            found = [(check, check.drivers[driver]) for check in self.checks.values()]
            tests = [
                (c.name, f"{c._shown(f.value)}, limit {c._bound}: {f.detail}", not f.passed)
                for c, f in found
            ]
            junit.add_suite(root, driver, tests)
        write_output(Path(path), junit.counted(root), inputs=self._inputs)
