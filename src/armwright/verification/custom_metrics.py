"""A study's `metrics` section, which names classes of the user's own, and limits in their units."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from armwright.description.drivetrain import Stepper
from armwright.errors import match, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.simulation.custom_metrics import (
    REPLACEABLE_METRICS,
    check_metric_count,
    define_custom_metrics,
)
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.setup import Setup
from armwright.user_code.loader import class_file, load_class

_EXAMPLE = "effort.py:Effort"
_OTHER_CHECKS = (*FAULT_KINDS, "expect_failure")
"""What can fail a case besides its metrics."""
_OTHER_SI_UNITS = ("J", "W", "A", "V")
"""SI units that `units` does not know, since no other key uses them."""


def read_metrics(
    section: Entry, setup: Setup, folder: Path, built_in: Mapping[str, MetricDefinition]
) -> dict[str, MetricDefinition]:
    """Return the user's metrics by name. Each file runs afresh, and each class is tried out."""
    entries = {name: entry for name, entry in section.mapping().items() if not entry.is_null}
    check_metric_count(len(entries))
    classes: dict[str, type] = {}
    reserved = [name for name in built_in if name not in REPLACEABLE_METRICS]
    reserved += _OTHER_CHECKS
    if entries and not any(isinstance(joint.drive, Stepper) for joint in setup.true_joints()):
        reserved.remove("lost_steps")  # That fault can't occur.
    if not setup.surfaces:
        reserved.remove("no_contact")
    for name, entry in entries.items():
        if taken := match(name, [*reserved, *classes]):
            raise entry.error(f"there is already a check named '{taken}'", "Choose another name.")
        path = class_file(entry.required(_EXAMPLE), folder)
        if path is None:
            raise entry.error(
                f"{quoted(entry.text())} does not name a class",
                f"Write file.py:ClassName, such as {_EXAMPLE}. A limit goes under `requirements`.",
            )
        classes[name] = load_class(path, entry, what="metric")
    return define_custom_metrics(classes, setup)


def metric_files(section: Entry, folder: Path) -> list[Path]:
    """Return the Python files that the section names."""
    paths = [class_file(entry, folder) for entry in section.mapping().values() if entry]
    return [path for path in paths if path is not None]


def read_in_unit(entry: Entry, unit: str) -> float:
    """Return a limit in a metric's own unit, which may be any text.

    A bare number is SI everywhere in a study. So it is refused where the metric's unit is not SI,
    since it could then be meant in either.
    """
    if not unit:
        return entry.quantity(units.NUMBER)
    parts = units.split(entry.text())
    if parts is not None:
        number, typed_unit = parts
        if _spelling(typed_unit) == _spelling(unit):
            return Entry(repr(number), entry.place).quantity(units.NUMBER)
        is_si = unit in _OTHER_SI_UNITS or units.is_si(unit)
        if number != 0 and not typed_unit and not is_si:
            raise entry.error(
                f"{quoted(entry.text())} has no unit, and this metric's is {quoted(unit)}",
                f"Write it with its unit, as in '{entry.text()} {unit}'.",
            )
    return entry.quantity(units.Kind(f"a value in {unit}", unit))


def _spelling(unit: str) -> str:
    return " ".join(unit.replace("²", "^2").replace("³", "^3").split())
