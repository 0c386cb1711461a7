"""Placing and scaling the canvas and the gun to suit an arm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.lab.canvas import Canvas
from armwright.lab.setup import Gun, LabSetup
from armwright.mechanics import Arm
from armwright.parsing import InputError

_SAMPLES = 600  # Random postures, from which the search starts.
_CANDIDATES = 120
_WIDTHS = (0.5, 0.4, 0.3, 0.2, 0.12, 0.07)  # Of the canvas, as shares of the arm's reach.
_OVERRUN = 1.15  # Rows start and end beyond the canvas's edges.
_TOLERANCE = 1e-3  # A share of the reach, or radians of tilt.
_STEEPEST = np.radians(60)


@dataclass(frozen=True)
class Fit:
    """`changes` are by dotted key, where None removes a key. `notices` say what falls short."""

    changes: dict[str, Any]
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Place:
    """A canvas's width, and the joints that hold the gun at its middle and across it."""

    width: float
    start: Array
    postures: Array


def fit_canvas(setup: LabSetup) -> Fit:
    """Find a flat canvas that the set-up's arm can spray all over, and a gun at its scale.

    The canvas has the proportions and the pixels of the default one. The arm starts over its
    middle. A stroke that crosses it in 20 s gets the coat that it would on the default canvas.

    Raises:
        InputError: The arm can't carry its gun across any level canvas.

    Example:
        fit = fit_canvas(load_setup(None, {"arm": "two-link"}))
        setup = load_setup(None, {"arm": "two-link"} | fit.changes)
    """
    search = _Search(setup.arm, setup.start)
    place = search.place(facing=1) or search.place(facing=-1) or search.place(facing=0)
    if place is None:
        raise search.refusal()
    return Fit(_changes(setup.arm, place), tuple(_notices(setup.arm, place)))


class _Search:
    def __init__(self, arm: Arm, usual: Array) -> None:
        self._arm = arm
        self._usual = usual
        self._is_sliding = np.array(arm.joint_types) == "prismatic"
        links = float(np.linalg.norm(arm.pose(usual)[:3, 3])) or 1.0
        span = np.where(self._is_sliding, links, np.pi)
        lower, upper = arm.range.T
        lower = np.where(np.isfinite(lower), lower, np.minimum(usual, upper) - span)
        upper = np.where(np.isfinite(upper), upper, np.maximum(usual, lower) + span)
        shares = np.random.default_rng(0).uniform(size=(_SAMPLES, len(usual)))
        self._samples = np.vstack([usual, lower + shares * (upper - lower)])
        tips = arm.pose(self._samples)[:, :3, 3]
        self._reach = float(np.ptp(tips, axis=0).max()) / 2 or 1.0
        # A step of 1 in any joint moves the tip by about the reach.
        self._units = np.where(self._is_sliding, self._reach, 1.0)

    def place(self, facing: int) -> _Place | None:
        """Find the widest canvas. The tool's Z stays up (1) or down (-1), or is left free (0)."""
        starts, is_facing = self._solve(self._samples, None, facing)
        starts = starts[is_facing & (abs(self._uprightness(starts)) > np.cos(_STEEPEST))]
        starts = starts[np.argsort(self._awkwardness(starts), kind="stable")][:_CANDIDATES]
        if not len(starts):
            return None
        grid = np.array([[x, y, 0] for x in np.linspace(-1, 1, 7) for y in np.linspace(-1, 1, 5)])
        middles = self._arm.pose(starts)[:, :3, 3]
        sides = np.sign(self._uprightness(starts))
        for share in _WIDTHS:
            width = _rounded(share * self._reach, 2)
            offsets = grid * _OVERRUN * [width / 2, width / 4, 0]
            guesses = np.repeat(starts, len(grid), axis=0)
            q, is_solved = self._solve(guesses, (middles[:, None] + offsets).reshape(-1, 3), facing)
            is_solved &= self._uprightness(q) * np.repeat(sides, len(grid)) > np.cos(_STEEPEST)
            # A joint that has swung far has left the start's branch, through a singularity.
            is_solved &= abs((q - guesses) / self._units).max(axis=1) < 1.2
            postures = q.reshape(len(starts), len(grid), -1)
            for i in np.flatnonzero(is_solved.reshape(len(starts), -1).all(axis=1)):
                return _Place(width, starts[i], postures[i])
        return None

    def refusal(self) -> InputError:
        if abs(self._uprightness(self._samples)).max() < np.cos(_STEEPEST):
            return InputError(
                f"the gun of '{self._arm.name}' can't face a canvas: it sprays along the tool's "
                "-Z, which never points up or down",
                "Turn the tool or the base in the arm's file.",
            )
        return InputError(
            f"'{self._arm.name}' can't carry its gun across a level canvas while it faces it",
            "Use an arm that moves its tool in both x and y, or turn the tool in the arm's file.",
        )

    def _uprightness(self, q: Array) -> Array:
        """The cosine of the angle between the tool's Z and the world's."""
        return self._arm.pose(q)[:, 2, 2]

    def _awkwardness(self, q: Array) -> Array:
        """Low for a posture that is near the usual one, with its tip in front of the base."""
        tips = self._arm.pose(q)[:, :3, 3] / self._reach
        distance = np.linalg.norm((q - self._usual) / self._units, axis=1)
        return distance + 3 * abs(np.arctan2(tips[:, 1], tips[:, 0])) + 10 * (tips[:, 2] < -1e-9)

    def _solve(self, q: Array, tips: Array | None, facing: int) -> tuple[Array, Array]:
        """Move each posture to its tip by damped least squares. Return them, and which arrived.

        The gun is round about its axis, so unlike in inverse kinematics the turn about it is free.
        """
        for _ in range(30):
            poses = self._arm.pose(q)
            jacobians = self._arm.jacobian(q) * self._units
            errors = np.zeros((len(q), 6))
            rows = np.zeros_like(jacobians)
            if tips is not None:
                errors[:, :3] = (tips - poses[:, :3, 3]) / self._reach
                rows[:, :3] = jacobians[:, :3] / self._reach
            if facing:
                errors[:, 3:] = [0, 0, facing] - poses[:, :3, 2]
                rows[:, 3:] = np.cross(jacobians[:, 3:], poses[:, :3, 2:3], axis=1)
            damped = rows @ rows.mT + 1e-3 * np.eye(6)
            steps = (rows.mT @ np.linalg.solve(damped, errors[..., None]))[..., 0]
            steps /= np.maximum(abs(steps).max(axis=1, keepdims=True) / 0.3, 1)
            q = np.clip(q + steps * self._units, *self._arm.range.T)
        return q, np.linalg.norm(errors, axis=1) < _TOLERANCE


def _changes(arm: Arm, place: _Place) -> dict[str, Any]:
    scale = place.width / Canvas.size[0]
    size = scale * np.array(Canvas.size)
    pose = arm.pose(place.start)
    stand_off = scale * Gun.stand_off
    spot = pose[:3, 3] - stand_off * pose[:3, 2]
    digits = 3 - int(np.floor(np.log10(place.width)))
    return {
        "start": np.clip(place.start.round(5), *arm.range.T).tolist(),
        "canvas.size": [_rounded(length) for length in size],
        "canvas.position": (spot[:2] - size / 2).round(digits).tolist(),
        "canvas.offset": round(float(spot[2]), digits),
        "canvas.resolution": _rounded(Canvas.resolution / scale),
        "canvas.shape": None,
        "canvas.radius": None,
        "canvas.axis": None,
        "gun.sizes": [_rounded(scale * length) for length in Gun.sizes],
        "gun.stand_off": _rounded(stand_off),
        "gun.strength": _rounded(scale**2),
    }


def _notices(arm: Arm, place: _Place) -> list[str]:
    notices = []
    uprightness = arm.pose(place.postures)[:, 2, 2]
    tilt = np.degrees(np.arccos(abs(uprightness).min().clip(0, 1)))
    if tilt > 1:
        notices.append(
            f"the gun can't stay square to the canvas, and tilts by up to {tilt:.0f} deg"
        )
    if uprightness[0] < 0:
        notices.append("the gun can't point down, so the canvas is above it")
    return notices


def _rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")
