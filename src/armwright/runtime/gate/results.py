"""What the gate found."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import write_output
from armwright.reports import junit
from armwright.runtime.config import Config
from armwright.runtime.gate.checks import VERSION, GateCheck, format_bound, format_value
from armwright.runtime.gate.trial import GateTrial
from armwright.type_aliases import FilePath, Json


class GateRun(NamedTuple):
    """What a result keeps for writing its files.

    Attributes:
        config: The configuration that was checked.
        inputs: The files that were read, which no output may overwrite.
        trials: Each driver's featured trials, by the driver's name.
    """

    config: Config
    inputs: InputFiles
    trials: dict[str, dict[str, GateTrial]]


@dataclass(frozen=True, eq=False)
class GateResult:
    """What `run_gate` found. It is true if every check passed.

    Attributes:
        checks: Each check, by its name.
        notices: What else to know of the result. A notice never fails it.

    Example:
        >>> from armwright.runtime import run_gate
        >>> result = run_gate()
        >>> result.summary
        'All 17 checks pass on both simulated drivers.'
        >>> result.write_junit("gate.xml")
    """

    checks: dict[str, GateCheck]
    notices: tuple[str, ...]
    _run: GateRun = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether every check passed on both drivers."""
        return all(check.passed for check in self.checks.values())

    def __bool__(self) -> bool:
        return self.passed

    @property
    def summary(self) -> str:
        """One sentence that names the checks that failed, or else any with loosened limits."""
        if failed := [name for name, check in self.checks.items() if not check.passed]:
            return f"{len(failed)} of {len(self.checks)} checks fail: {', '.join(failed)}."
        passes = f"All {len(self.checks)} checks pass on both simulated drivers"
        if loosened := self._run.config.gate.loosened:
            return f"{passes}, with loosened limits on: {', '.join(loosened)}."
        return f"{passes}."

    def to_dict(self) -> dict[str, Json]:
        """Return what `armwright gate --json` prints. A number that is not finite becomes None."""
        checks = []
        for check in self.checks.values():
            drivers = {name: finding._asdict() for name, finding in check.drivers.items()}
            checks.append(vars(check) | {"drivers": drivers})
        return json_ready(
            {
                "version": VERSION,
                "passed": self.passed,
                "arm": self._run.config.arm.name,
                "checks": checks,
                "notices": self.notices,
            }
        )

    def write_report(self, path: FilePath) -> None:
        """Write the checks, plots and configuration as one HTML page, which needs no network.

        Args:
            path: The file to write.

        Raises:
            InputError: The file can't be written, or is one that the gate read.
        """
        from armwright.runtime.gate.report import render  # Plotly is slow to import.

        write_output(Path(path), render(self).encode(), inputs=self._run.inputs)

    def write_junit(self, path: FilePath) -> None:
        """Write JUnit XML, with a suite for each driver and a test for each check.

        Args:
            path: The file to write.

        Raises:
            InputError: The file can't be written, or is one that the gate read.
        """
        root = Element("testsuites", name=f"readiness gate: {self._run.config.arm.name}")
        for driver in self._run.trials:
            tests = []
            for check in self.checks.values():
                finding = check.drivers[driver]
                value = format_value(check, finding.value)
                text = f"{value}, limit {format_bound(check)}: {finding.detail}"
                tests.append((check.name, text, not finding.passed))
            junit.add_suite(root, driver, tests)
        write_output(Path(path), junit.finish_xml(root), inputs=self._run.inputs)
