"""The conversion between a motor drive's units and its joint's units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_quantity
from armwright.type_aliases import Array

JointTable = list[dict[str, Entry]]
"""A driver's `joints`: each joint's keys, in the arm's order."""


def read_table(
    section: Entry, arm: Arm, keys: Sequence[str], examples: Sequence[str]
) -> JointTable:
    """Read a mapping by joint name or type. `examples` has a row for each joint, for messages."""
    section.required(f"{{{arm.joint_names[0]}: {examples[0]}}}")
    entries = section.by_joint(arm.joint_names, arm.joint_types)
    return [
        entry.required(example).fields(keys)
        for entry, example in zip(entries, examples, strict=True)
    ]


def read_signs(table: JointTable, key: str) -> Array:
    """Return a column of 1 or -1 for each joint. The default is 1."""
    return np.array([float(row[key].choice(("1", "+1", "-1"), "1")) for row in table])


def read_sizes(
    table: JointTable, arm: Arm, key: str, quantity: str, examples: Mapping[str, str]
) -> Array:
    """Return a column of positive quantities. `examples` has a value for each type of joint."""
    sizes = []
    for row, kind in zip(table, arm.joint_types, strict=True):
        entry = row[key].required(examples[kind])
        sizes.append(entry.positive(units.JOINT_KINDS[kind][quantity]))
    return np.array(sizes)


def read_zeros(table: JointTable, arm: Arm) -> Array:
    """Return each joint's position where its drive reads zero."""
    return np.array(
        [joint_quantity(row["zero"], arm, joint, "position") for joint, row in enumerate(table)]
    )
