"""The keys under `vary` or `tune`, each with its range or its list.

A run's position on an axis is given by unit coordinates: numbers from 0 to 1, one for each of the
axis's dimensions.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import Number
from armwright.errors import InputError, folded, match, quoted
from armwright.mechanics.arm import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml, unquoted_entry
from armwright.settings.joint_rows import split_at_joint
from armwright.settings.joint_values import joint_quantities
from armwright.settings.parameter import Parameter
from armwright.simulation.joint_columns import LEAST_BACKLASH, SCALES, is_only_play, scale_items
from armwright.simulation.setting_keys import setting_names
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import PARAMETERS, PARTS, SETTING, is_joint_key, study_key
from armwright.simulation.world_keys import FORCES
from armwright.type_aliases import Array
from armwright.verification.case import Case, variant
from armwright.verification.changes import VARIABLE_SECTIONS, section_of
from armwright.verification.joint_changes import JOINT_SECTIONS, PAYLOADS, is_under_joints
from armwright.verification.study import Study
from armwright.verification.waypoints import has_tool_targets

_GROUPS = (
    *(study_key(key).rpartition(".")[0] for key in PARAMETERS),
    "controller.settings",
)
"""The keys whose value is a mapping of more keys, rather than a range."""
_SETUP_KEYS = {study_key(key): key for key in PARAMETERS if study_key(key) not in PARAMETERS}
"""The study keys that have a different name in a `Setup`."""
_INDEXED_FORCE = re.compile(r"plant\.forces\[(?P<index>[0-9]{1,9})\]\.(?P<name>.+)")
POSES = ("move.from", "move.to", "move.by")
_CAPITALISED = {"controller.q": "controller.Q", "controller.r": "controller.R"}
_LISTS_ONLY = [
    study_key(key)
    for key, parameter in PARAMETERS.items()
    if parameter.is_whole or not parameter.can_vary
]
"""The keys of a study that take a list of values, and no range."""


@dataclass(frozen=True, eq=False)
class Choices:
    """A key that takes each of some listed values, which may be of any kind."""

    key: str
    entry: Entry

    @property
    def labels(self) -> list[str]:
        """The name of its one dimension."""
        return [self.key]

    @property
    def count(self) -> int:
        return len(self.entry.items())

    def index(self, unit_coordinates: Array) -> Array:
        """Return which of the values each run has."""
        return np.minimum(unit_coordinates[..., 0] * self.count, self.count - 1).astype(int)

    def setting(self, unit_coordinates: Array) -> str:
        """Return the `--set` value of one run."""
        item = self.entry.items()[int(self.index(unit_coordinates))]
        if is_under_joints(self.key) and not isinstance(item.value, str):
            return as_yaml(item)
        return json.dumps(item.value) if item.is_quoted else str(item)


@dataclass(frozen=True, eq=False)
class Range:
    """A key that takes values between two ends, in SI.

    Ends that are single values make one dimension. Lists make one for each item that differs.
    """

    key: str
    entry: Entry
    setup_key: str
    """The name of the number in a `Setup`."""
    low: Array
    high: Array
    labels: list[str]
    """The names of its dimensions."""
    digits: int
    """Values are rounded to this many digits of the span, so that they print and parse exactly."""
    is_frequency: bool = False
    """Whether its values need a unit, since they could be Hz or rad/s."""

    def values(self, unit_coordinates: Array) -> Array:
        """Return the value of each run. The ends are exact."""
        runs_shape = unit_coordinates.shape[:-1]
        values = np.tile(self.low.ravel(), (*runs_shape, 1))
        for dimension, item in enumerate(np.flatnonzero(self.low != self.high)):
            low = self.low.flat[item]
            high = self.high.flat[item]
            coordinate = unit_coordinates[..., dimension]
            decimals = int(self.digits - 1 - np.floor(np.log10(abs(high - low))))
            rounded = np.round(low + coordinate * (high - low), decimals)
            inside = rounded.clip(min(low, high), max(low, high))
            values[..., item] = np.where(
                coordinate == 0, low, np.where(coordinate == 1, high, inside)
            )
        return values.reshape(runs_shape + self.low.shape)

    def change(self, unit_coordinates: Array) -> float | list[float] | Entry:
        """Return the key's value for one run: SI numbers, or an entry if the key needs a unit."""
        value = self.values(unit_coordinates)
        if self.setup_key.endswith(("move.relative_band", ".notch.relative_width")):
            return unquoted_entry(self.key, f"{100 * value:.15g} %")
        if self.is_frequency:
            texts = [f"{omega!r} rad/s" for omega in value.ravel().tolist()]
            return unquoted_entry(self.key, texts if value.ndim else texts[0])
        return value.tolist()

    def setting(self, unit_coordinates: Array) -> float | list[float] | str:
        """Return the `--set` value of one run."""
        change = self.change(unit_coordinates)
        return as_yaml(change) if isinstance(change, Entry) else change


Axis = Choices | Range


def read_axes(section: Entry, study: Study, digits: int) -> list[Axis]:
    """Read `vary` or `tune`. Every key and value is read as the study itself would read it."""
    entries: dict[str, Entry] = {}
    for key, entry in _dotted_keys(section, ""):
        key = _with_joint_spelt(key, study.base.setup)
        if key in entries and entry.place.line is not None:  # `--set` may replace the file's.
            raise entry.error(f"{key} is given twice", "Remove one of the two.")
        entries[key] = entry
    if not entries:
        return []
    ends = {key: _ends(key, entry) for key, entry in entries.items()}
    low_case = variant(study.base, {key: low for key, (low, _) in ends.items()}, study.folder)
    high_case = variant(study.base, {key: high for key, (_, high) in ends.items()}, study.folder)
    axes: list[Axis] = []
    for key, entry in entries.items():
        if isinstance(entry.value, list):
            axes.append(Choices(key, entry))
        else:
            axes.append(_read_range(key, entry, (low_case, high_case), digits))
    return axes


def needs_a_list(key: str, entry: Entry) -> InputError:
    """Return the error for a range on a key that must be the same in all runs of a batch."""
    return entry.error(
        f"{key} can't take a range here, since each of its values needs the simulation to be "
        "compiled again or the move to be planned again",
        "Give a list of values, such as [A, B, C].",
    )


def _dotted_keys(section: Entry, prefix: str) -> Iterator[tuple[str, Entry]]:
    """Yield each key with its entry. Keys may be written dotted, or nested as in the study."""
    for name, entry in section.mapping().items():
        # Only the names of a user's setting and of a joint keep their letter case.
        head, settings, user_setting = (prefix + name).partition("controller.settings.")
        key = folded(head) + settings + user_setting
        if of_joints := _section_by_joint(key):
            key = ".".join([of_joints, *(prefix + name).split(".")[of_joints.count(".") + 1 :]])
        key = _CAPITALISED.get(key, key)
        if section_of(key) not in VARIABLE_SECTIONS:
            problem = f"{quoted(key)} can't be varied"
            raise entry.unknown(section_of(key), VARIABLE_SECTIONS, problem)
        if isinstance(entry.value, dict) and _is_a_group(key, entry):
            yield from _dotted_keys(entry, f"{key}.")
        else:
            yield key, entry


def _section_by_joint(key: str) -> str | None:
    """Return how a key begins, if the name of a joint comes next."""
    return next((each for each in (*JOINT_SECTIONS, *SCALES) if key.startswith(f"{each}.")), None)


def _is_a_group(key: str, entry: Entry) -> bool:
    """Return whether a mapping holds more keys, and not the ends of a range."""
    if key in (*_GROUPS, *JOINT_SECTIONS):
        return True
    may_be_a_group = key in (*PAYLOADS, *SCALES) or _section_by_joint(key) is not None
    may_be_a_group |= section_of(key) in ("job", "obstacles")
    may_be_a_group |= key == "controller.stiffness" or f"{key}.".startswith(FORCES)
    may_be_a_group |= key in POSES and bool(entry.child("xyz") or entry.child("rpy"))
    if key.startswith(FORCES) and key.removeprefix(FORCES).isdigit():  # It has `from` as a key.
        return True
    return may_be_a_group and bool(entry.value) and not (entry.child("from") or entry.child("to"))


def _with_joint_spelt(key: str, setup: Setup) -> str:
    """Return a key with its joint's name as the arm spells it."""
    section = _section_by_joint(key)
    joints = tuple(description_of(setup.arm).joints)
    found = split_at_joint(key.removeprefix(f"{section}."), joints) if section else None
    if found is None:
        return key
    name, path = found
    own_keys, settings, user_setting = path.partition("settings.")
    return f"{section}.{name}.{folded(own_keys)}{settings}{user_setting}".removesuffix(".")


def _ends(key: str, entry: Entry) -> tuple[Entry, Entry]:
    """Return the two ends of a range. For a list, its first value stands for both."""
    if isinstance(entry.value, list) and entry.value:
        return entry.value[0], entry.value[0]
    if not isinstance(entry.value, dict):
        raise entry.error(
            f"{entry} is not a range or a list", "Write {from: A, to: B}, or [A, B, C]."
        )
    if key in _LISTS_ONLY:
        raise needs_a_list(key, entry)
    ends = entry.fields(("from", "to"))
    return ends["from"].required("1"), ends["to"].required("1")


def _read_range(key: str, entry: Entry, end_cases: tuple[Case, Case], digits: int) -> Range:
    """Read a range from the two cases that have the key at its low and at its high end."""
    setup = end_cases[0].setup
    ends = _ends(key, entry)
    setup_key = _setup_key(key, setup)
    moves = [case.document.child("move") for case in end_cases]
    if key in POSES and any(has_tool_targets(move, setup.arm) for move in moves):
        raise needs_a_list(key, entry)  # Joint values are not linear in a target for the tool.
    if key == "move.by":
        low, high = (joint_quantities(end, setup.arm, "position", 0.0) for end in ends)
    elif setup_key in scale_items(setup):
        scale, j = scale_items(setup)[setup_key]
        low, high = (np.array(case.setup[scale][j]) for case in end_cases)
    elif all(setup_key in case.setup.numbers() for case in end_cases) and _are_numbers(key, ends):
        low, high = (np.asarray(case.setup[setup_key], dtype=np.float64) for case in end_cases)
    else:
        raise needs_a_list(key, entry)
    if all(end.unit is not None for end in ends):  # Each end is one value for all the joints.
        low = np.array(low.flat[0])
        high = np.array(high.flat[0])
    if low.shape != high.shape or (low == high).all():
        problem = "the same" if low.shape == high.shape else "of different shapes"
        raise entry.error(f"its two ends are {problem}", "Give a range, or set the key itself.")
    if is_only_play(setup, key):
        low, high = (np.array(max(float(end), LEAST_BACKLASH)) for end in (low, high))
    declared = setup.declaration(setup_key)
    return Range(
        key,
        entry,
        setup_key,
        low=low,
        high=high,
        labels=_labels(key, low != high, _item_names(key, declared, setup)),
        digits=digits,
        is_frequency=_needs_a_unit(setup_key, declared),
    )


def _are_numbers(key: str, ends: tuple[Entry, Entry]) -> bool:
    """Return False for the ends of a payload or of a joint's friction that are mappings."""
    is_one_number = key in PAYLOADS or is_under_joints(key)
    return not is_one_number or all(isinstance(end.value, str) for end in ends)


def _needs_a_unit(setup_key: str, declared: Parameter | Number | None) -> bool:
    """Return whether a key is a frequency that a study can't give as a bare number."""
    if declared is None or declared.unit is not units.FREQUENCY:
        return False
    is_per_joint = isinstance(declared, Parameter) and declared.per_joint
    return not (setup_key.startswith(SETTING) and is_per_joint)


def _item_names(key: str, declared: Parameter | Number | None, setup: Setup) -> tuple[str, ...]:
    """Return what the items of a key's list may stand for: the world's axes, or the joints."""
    if isinstance(declared, Parameter) and declared.per_axis:
        return ("x", "y", "z")
    return () if key.startswith(PARTS) else setup.arm.joint_names


def _labels(key: str, varies: Array, names: tuple[str, ...]) -> list[str]:
    """Return a label for each item that varies: by its name if the names fit, or by its index."""
    if varies.ndim == 0:
        return [key]
    has_names = varies.shape == (len(names),)
    return [f"{key}[{names[i] if has_names else i}]" for i in np.flatnonzero(varies)]


def _setup_key(key: str, setup: Setup) -> str:
    if key.removesuffix(".mass") in PAYLOADS:
        return key.removesuffix(".mass")
    if is_joint_key(key) and key.endswith(".notch.width") and setup.value(key) is None:
        return key.removesuffix("width") + "relative_width"
    name = key.removeprefix("controller.")
    settings = setting_names(setup.controller)
    setting = match(f"{name}.linear", settings) or match(name, settings)
    if setting and is_built_in(setup.controller.law):
        return f"controller.settings.{setting}"
    if indexed := _INDEXED_FORCE.fullmatch(key):
        return f"{FORCES}{int(indexed['index']) + 1}.{indexed['name']}"
    if key == "move.band" and setup.moves[0].band is None:
        return "move.relative_band"
    return _SETUP_KEYS.get(key) or match(key, setup.section_numbers()) or key
