"""The names of the types that every package uses."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias  # noqa: TID251  (NumPy has no type for traced elements.)

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""An array of floats or, while tracing, of floats and traced values."""

Scalar: TypeAlias = float | Array
"""One number: a float or a traced value. NumPy gives some of these as arrays with no axes."""

Nest: TypeAlias = "Scalar | Sequence[Nest] | Mapping[str, Nest] | None"
"""Numbers and arrays in lists, tuples and dicts, as in the state of a law."""

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"
"""Data that can be written as JSON."""

FilePath: TypeAlias = str | os.PathLike[str]
"""A path as a user may give it."""

JointValues: TypeAlias = float | Sequence[float] | Array
"""One value for all joints, or a value for each."""
