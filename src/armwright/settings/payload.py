"""A payload that is given as a mass, or as `{mass, com, inertia}` in the tool's frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.description.joint_keys import MASS_KEYS, with_mass_keys
from armwright.errors import InputError, suggest
from armwright.mechanics import Arm
from armwright.mechanics.arm import model_of, with_model
from armwright.parsing.entry import Entry
from armwright.type_aliases import Scalar

_FIELDS = {"mass": "payload", "com": "payload_com", "inertia": "payload_inertia"}


class Payload(NamedTuple):
    """A mass, which may be traced, with its centre and its inertia if they are given."""

    mass: Scalar
    com: ArrayLike | None = None
    inertia: ArrayLike | None = None

    def on(self, arm: Arm) -> Arm:
        """Return the arm with this at its tool. A payload with no mass has no inertia either."""
        com = (0.0, 0.0, 0.0) if self.com is None else self.com
        loaded = arm.with_payload(self.mass, com, self.inertia)
        if self.inertia is None:
            return loaded
        model = model_of(loaded)
        is_there = (self.mass > 0) * 1.0
        return with_model(loaded, model._replace(masses=(*model.masses[:-1], is_there)))


def read_payload(entry: Entry) -> Payload:
    """Read the mapping `{mass, com, inertia}`."""
    keys = entry.fields(MASS_KEYS)
    keys["mass"].required("0.5 kg")
    body = with_mass_keys(None, keys)
    assert body is not None
    return Payload(
        mass=body.mass,
        com=body.com if keys["com"] else None,
        inertia=body.tensor if keys["inertia"] else None,
    )


def spread_payload(owner: object, given: object, key: str) -> None:
    """Put a `payload` that is a mapping into the three fields of a dataclass that is being made."""
    if not isinstance(given, Mapping):
        return
    if "mass" not in given:
        raise InputError("has no mass", 'Add one in kg, as in {"mass": 0.5}.', key=key)
    for name, value in given.items():
        if name not in _FIELDS:
            raise InputError(f"unknown key {name!r}", suggest(str(name), _FIELDS), key=key)
        object.__setattr__(owner, _FIELDS[name], value)


def checked_payload(payload: Payload, arm: Arm, key: str) -> Payload:
    """Return a payload whose centre and inertia are arrays, or refuse one that no body has."""
    try:
        payload.on(arm)
    except (InputError, TypeError) as error:
        problem = error.problem if isinstance(error, InputError) else "is not made of numbers"
        fix = error.fix if isinstance(error, InputError) else "Give them in SI."
        raise InputError(problem, fix, key=key) from None
    com, inertia = (
        None if value is None else np.array(value, dtype=np.float64)
        for value in (payload.com, payload.inertia)
    )
    return Payload(payload.mass, com, inertia)
