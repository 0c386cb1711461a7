"""How a drive's own units relate to a joint's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_quantity
from armwright.type_aliases import Array


def rows(
    section: Entry, arm: Arm, keys: Sequence[str], examples: Sequence[str]
) -> list[dict[str, Entry]]:
    """Each joint's keys, from a mapping by name or by type. `examples` has a row for each joint."""
    section.required(f"{{{arm.joint_names[0]}: {examples[0]}}}")
    entries = section.by_joint(arm.joint_names, arm.joint_types)
    return [
        entry.required(example).fields(keys)
        for entry, example in zip(entries, examples, strict=True)
    ]


def signs(table: list[dict[str, Entry]], key: str) -> Array:
    return np.array([float(row[key].choice(("1", "+1", "-1"), "1")) for row in table])


def sizes(
    table: list[dict[str, Entry]], arm: Arm, key: str, quantity: str, examples: Mapping[str, str]
) -> Array:
    """`examples` has a value for each type of joint."""
    return np.array(
        [
            row[key].required(examples[kind]).size(units.JOINT_KINDS[kind][quantity], zero=False)
            for row, kind in zip(table, arm.joint_types, strict=True)
        ]
    )


def zeros(table: list[dict[str, Entry]], arm: Arm) -> Array:
    """Each joint's position where its drive reads zero."""
    return np.array(
        [joint_quantity(row["zero"], arm, j, "position") for j, row in enumerate(table)]
    )
