"""What a move asks of the joints at one time."""

from __future__ import annotations

from typing import NamedTuple

from armwright.type_aliases import Array


class Reference(NamedTuple):
    """The position, velocity and acceleration that a move asks for.

    A law gets one on every tick, and `Move.at` gives one for any time. For many times, each
    attribute has a row for each.

    Attributes:
        q: The joint positions in rad, of shape (n,).
        qd: The joint velocities in rad/s, of shape (n,).
        qdd: The joint accelerations in rad/s², of shape (n,).

    Example:
        >>> import armwright as aw
        >>> q, qd, qdd = aw.Move([0, 0], [1, 2], duration=2).at(1.0)
        >>> q
        array([0.5, 1. ])
    """

    q: Array
    qd: Array
    qdd: Array
