"""How a drive's own units relate to a joint's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm
from armwright.parsing import Entry, units
from armwright.verification.sections import joint_quantity


def rows(section: Entry, arm: Arm, keys: Sequence[str], example: str) -> list[dict[str, Entry]]:
    """Each joint's keys, from a mapping by name or by type."""
    section.required(f"{{{arm.joint_names[0]}: {example}}}")
    entries = section.by_joint(arm.joint_names, arm.joint_types)
    return [entry.required(example).fields(keys) for entry in entries]


def signs(table: list[dict[str, Entry]], key: str) -> Array:
    return np.array([float(row[key].choice(("1", "+1", "-1"), "1")) for row in table])


def sizes(table: list[dict[str, Entry]], arm: Arm, key: str, quantity: str, example: str) -> Array:
    kinds = (units.JOINT_KINDS[kind][quantity] for kind in arm.joint_types)
    return np.array(
        [
            row[key].required(example).size(kind, zero=False)
            for row, kind in zip(table, kinds, strict=True)
        ]
    )


def zeros(table: list[dict[str, Entry]], arm: Arm) -> Array:
    """Each joint's position where its drive reads zero."""
    return np.array(
        [joint_quantity(row["zero"], arm, j, "position") for j, row in enumerate(table)]
    )
