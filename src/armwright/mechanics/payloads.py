"""The payloads that an arm carries, whose masses are parameters of its kernels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.model import Inertia
from armwright.mechanics.arm import Arm, model_of, require_dynamics, set_model, with_model
from armwright.mechanics.carried import carried_inertia
from armwright.mechanics.evaluation import Result
from armwright.mechanics.multibody import Load
from armwright.type_aliases import Array, Scalar

_POINT_KILOGRAM = tuple(np.diag([0.0, 0.0, 0.0, 1.0]).ravel().tolist())  # Its 4x4 moments.


def set_last_payload(arm: Arm, mass: Scalar) -> None:
    """Change a mass in place. This is for the arm that a law holds, whose payload is estimated."""
    model = model_of(arm)
    set_model(arm, model._replace(masses=(*model.masses[:-1], mass)))


def payload_torque(arm: Arm, q: Array, qd: Array, qdd: Array) -> Array:
    """Return what one kilogram at the tool adds to the inverse dynamics. Not compiled."""
    multibody = model_of(arm).multibody
    load = Load(multibody.tree.frame(None), _POINT_KILOGRAM)
    return multibody.regressor([load], traced(q), traced(qd), traced(qdd))[:, 0]


def payload_inertias(arm: Arm) -> Iterator[tuple[str, Inertia]]:
    """Yield the name of each payload's frame, with the payload's inertia in that frame."""
    model = model_of(arm)
    names = {frame: name for name, frame in model.tree.frames.items()}
    for load, mass in zip(model.loads, model.masses, strict=True):
        if load.frame is not None and mass and not load.is_parameter:
            yield names[load.frame], Inertia.from_moments(mass * np.reshape(load.moments, (4, 4)))
    carried = carried_inertia(arm)
    if carried.mass:
        yield names[model.tree.frame(None)], carried


def compiled_dynamics(
    arm: Arm, key: str, function: Callable[..., Result], *batches: Array
) -> Result:
    """Return `function(arm, *rows)` over batches, compiled once for any masses of the payloads.

    The cache key must identify the function.
    """
    model = model_of(arm)

    def with_masses(masses: Sequence[Scalar], *rows: Array) -> Result:
        return function(with_model(arm, model._replace(masses=tuple(masses))), *rows)

    require_dynamics(arm)
    full_key = (key, model.loads, arm.armature.tobytes())
    return model.evaluate(full_key, with_masses, model.masses, *batches)
