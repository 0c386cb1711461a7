"""Checking the arguments of a `Model`, and filling in their defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.input_checks import finite_array
from armwright.linear.snapshot import array_shapes
from armwright.type_aliases import Array


def checked_arrays(t: Array, given: Mapping[str, ArrayLike | None]) -> dict[str, Array]:
    """Return every matrix and offset by name, each with a first axis for the times."""
    arrays = {name: finite_array(name, value) for name, value in given.items() if value is not None}
    for name in ("A", "B"):
        _check_is_matrix(name, arrays.get(name))
    states = arrays["A"].shape[-1]
    inputs = arrays["B"].shape[-1]
    C = arrays.setdefault("C", np.eye(states))
    _check_is_matrix("C", C)
    checked = {}
    for name, shape in array_shapes(states, inputs, outputs=C.shape[-2]).items():
        array = arrays.get(name, np.zeros(shape))
        over_time = (len(t), *shape)
        if array.shape not in (shape, over_time):
            raise InputError(f"{name} has shape {array.shape}", f"Give {over_time}, or {shape}.")
        checked[name] = np.broadcast_to(array, over_time)
    return checked


def checked_names(argument: str, given: Sequence[str], letter: str, size: int) -> tuple[str, ...]:
    """Return the names of some signals. By default, each is the letter and its index."""
    names = tuple(map(str, given)) or tuple(f"{letter}{i}" for i in range(size))
    if len(set(names)) != size or len(names) != size:
        raise InputError(f"{argument} is {names}", f"Give {size} different names.")
    return names


def checked_sample_time(t: Array, given: float) -> float:
    """Return a discrete model's sample time, and check that its times lie on that grid."""
    dt = float(finite_array("dt", given, ()))
    if dt <= 0 or abs((t - t[0]) / dt - np.round((t - t[0]) / dt)).max() > 1e-6:
        raise InputError(f"the times are not whole samples of dt = {dt:g} apart", "Mend t or dt.")
    return dt


def _check_is_matrix(name: str, array: Array | None) -> None:
    if array is None or array.ndim not in (2, 3):
        raise InputError(f"{name} is not a matrix, or one for each time", "Give it 2 or 3 axes.")
