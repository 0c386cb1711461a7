"""What a move asks of the joints at one time."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from armwright.tuples import WithExtraField
from armwright.type_aliases import Array


class _JointReference(NamedTuple):
    q: Array
    qd: Array
    qdd: Array


class Reference(WithExtraField, _JointReference):
    """The position, velocity and acceleration that a move asks for. It unpacks into those three.

    A law gets one on every tick, and `Move.at` gives one for any time. For many times, each
    of the three has a row for each.

    Attributes:
        q: The joint positions in rad, of shape (n,).
        qd: The joint velocities in rad/s, of shape (n,).
        qdd: The joint accelerations in rad/s², of shape (n,).
        press: The force with which the tool is to press, in N along the world's axes, of shape
            (3,). It is zero unless a job's step has a `press`.

    Example:
        >>> import armwright as aw
        >>> q, qd, qdd = aw.Move([0, 0], [1, 2], duration=2).at(1.0)
        >>> q
        array([0.5, 1. ])
    """

    _extra_field = "press"
    press: Array = np.broadcast_to(0.0, 3)

    def __new__(cls, q: Array, qd: Array, qdd: Array, *, press: Array | None = None) -> Self:
        reference = super().__new__(cls, q, qd, qdd)
        if press is not None:
            vars(reference)["press"] = press
        return reference
