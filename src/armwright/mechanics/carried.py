"""What the tool holds at one moment of a job, as the ten inertial parameters of a rigid body.

They are the upper triangle of its `Inertia.moments` in the tool's frame. Bodies add in this form,
and the dynamics are linear in it. So one kernel serves whatever is held, and nothing is all zeros.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import is_traced, traced
from armwright.description.model import Inertia, tensor_of
from armwright.mechanics.arm import Arm, model_of, set_model, with_model
from armwright.mechanics.multibody import Load
from armwright.type_aliases import Array, Scalar

PARAMETER_COUNT = 10

_ROWS, _COLUMNS = np.triu_indices(4)


def inertial_parameters(mass: Scalar, com: ArrayLike, inertia: ArrayLike | None) -> Array:
    """Return those of one body. Its mass and its centre may be traced, or have a row for each run.

    A body with no mass has no inertia either.
    """
    as_array = traced if is_traced(mass, com) else np.asarray
    weight = as_array(mass)[..., None]
    position = as_array(com)
    centre = np.concatenate([position, 0 * position[..., :1] + 1], axis=-1)
    parameters = weight * centre[..., _ROWS] * centre[..., _COLUMNS]
    if inertia is None:
        return parameters
    tensor = np.asarray(inertia, dtype=np.float64)
    about_centre = Inertia(tensor=tensor_of(tensor.tolist()) if tensor.ndim == 1 else tensor)
    return parameters + np.where(weight > 0, about_centre.moments()[_ROWS, _COLUMNS], 0.0)


def with_carried(arm: Arm, parameters: Array) -> Arm:
    """Return an arm whose tool holds a body. No payload may be added to it after this one."""
    model = model_of(arm)
    tool = model.tree.frame(None)
    loads = [
        Load(tool, tuple(_moments_of(unit).ravel().tolist()), is_parameter=True)
        for unit in np.eye(PARAMETER_COUNT)
    ]
    masses = (*model.masses, *parameters)
    return with_model(arm, model._replace(loads=(*model.loads, *loads), masses=masses))


def set_carried(arm: Arm, parameters: Array) -> None:
    """Change in place what an arm from `with_carried` holds. Any other arm stays as it is.

    This is for the arms that laws and metrics keep throughout a job.
    """
    model = model_of(arm)
    if model.loads and model.loads[-1].is_parameter:
        masses = (*model.masses[:-PARAMETER_COUNT], *parameters)
        set_model(arm, model._replace(masses=masses))


def carried_inertia(arm: Arm) -> Inertia:
    """Return what an arm with plain numbers holds, in the tool's frame."""
    model = model_of(arm)
    pairs = zip(model.loads, model.masses, strict=True)
    parameters = [value for load, value in pairs if load.is_parameter]
    return Inertia.from_moments(_moments_of(np.array(parameters))) if parameters else Inertia()


def _moments_of(parameters: Array) -> Array:
    moments = np.zeros((4, 4))
    moments[_ROWS, _COLUMNS] = parameters
    moments[_COLUMNS, _ROWS] = parameters
    return moments
