"""An orientation as roll, pitch and yaw, the same on every page."""

from __future__ import annotations

import math

from armwright.description import transforms
from armwright.type_aliases import Array

_DIGITS = 9  # Rounding errors must not decide the split between roll and yaw at gimbal lock.


def angles_text(pose: Array, decimals: int) -> str:
    """Return roll, pitch and yaw in degrees, such that R = Rz(yaw) Ry(pitch) Rx(roll).

    Args:
        pose: A 4x4 transform.
        decimals: How many to show of each angle.

    Example:
        angles_text(np.eye(4), 1)  # "roll 0.0°   pitch 0.0°   yaw 0.0°"
    """
    angles = transforms.rpy_of(pose.round(_DIGITS))
    texts = []
    for name, angle in zip(("roll", "pitch", "yaw"), angles, strict=True):
        degrees = round(math.degrees(angle), decimals)
        if degrees == -180:  # Half a turn must not flicker between its two signs.
            degrees = 180
        texts.append(f"{name} {degrees:z.{decimals}f}°")
    return "   ".join(texts)


def is_gimbal_locked(pose: Array) -> bool:
    """Return whether the pitch is ±90°, where roll and yaw turn about the same axis."""
    return not pose[:2, 0].round(_DIGITS).any()
