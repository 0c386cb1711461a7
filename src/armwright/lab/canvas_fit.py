"""Placing and scaling the canvas and the gun to suit an arm."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.errors import InputError
from armwright.lab.canvas import Canvas
from armwright.lab.setup import DIRECTIONS, Gun, LabSetup
from armwright.mechanics import Arm
from armwright.type_aliases import Array

_SAMPLES = 400  # Random postures, from which the search starts.
_CANDIDATES = 80
_WIDTHS = (0.5, 0.4, 0.3, 0.2)  # Of the canvas, as shares of the arm's reach.
_LAST_WIDTHS = (0.1,)  # A gun that tilts is better than a canvas this small.
_OVERRUN = 1.15  # Rows start and end beyond the canvas's edges.
_TOLERANCE = 1e-3  # A share of the reach, or radians of tilt.
_STEEPEST = np.radians(45)
_WIDEST_SWING = 1.2  # A joint that moves farther than this may have passed a singularity.
_DOWN = np.array([0, 0, -1.0])
# Points across a canvas of width 1, about its middle.
_GRID = np.array([[x, y, 0] for x in np.linspace(-0.5, 0.5, 7) for y in (-0.25, 0, 0.25)])


@dataclass(frozen=True)
class Fit:
    """`changes` are by dotted key, where None removes a key. `notices` say what falls short."""

    changes: dict[str, Any]
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Place:
    """A canvas's width, the gun's direction and worst tilt, and the joints over the middle."""

    width: float
    direction: str
    tilt: float
    start: Array


def fit_canvas(setup: LabSetup) -> Fit:
    """Find a flat, level canvas that the set-up's arm can spray all over, and a gun at its scale.

    The canvas has the proportions and the pixels of the default one. The arm starts over its
    middle. A stroke that crosses it in 20 s gets the coat that it would on the default canvas.

    Raises:
        InputError: The arm can't carry its gun across any level canvas.

    Example:
        fit = fit_canvas(load_setup(None, {"arm": "two-link"}))
        setup = load_setup(None, {"arm": "two-link"} | fit.changes)
    """
    arm = setup.arm
    search = _Search(arm)
    directions = dict.fromkeys([_outward(arm, search.usual), *DIRECTIONS])
    for widths, is_square, direction in itertools.product(
        (_WIDTHS, _LAST_WIDTHS), (True, False), directions
    ):
        place = search.place(direction, widths, is_square=is_square)
        if place is None:
            continue
        notices = []
        if (tilt := np.degrees(place.tilt)) > 1:
            notices.append(
                f"the gun can't stay square to the canvas, and tilts up to {tilt:.0f} deg"
            )
        return Fit(_changes(arm, place), tuple(notices))
    raise InputError(
        f"'{arm.name}' can't carry its tool across a level canvas",
        "Use an arm that moves its tool in both x and y, or turn its `base` in the arm's file.",
    )


def _outward(arm: Arm, q: Array) -> str:
    """The tool's axis that points most nearly away from the last joint that swings it."""
    linear, angular = np.split(arm.jacobian(q, expressed_in="tool").T, 2, axis=1)
    levers = np.cross(linear, angular)
    lengths = np.linalg.norm(levers, axis=1)
    swinging = levers[lengths > 0.01 * lengths.max()]
    if not len(swinging):
        return Gun.direction
    return max(DIRECTIONS, key=lambda name: swinging[-1] @ DIRECTIONS[name])


class _Search:
    """Tries postures all over the arm's range as the middle of a canvas."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self.usual = arm.poses.get("home", np.clip(0, *arm.range.T))
        is_sliding = np.array(arm.joint_types) == "prismatic"
        length = float(np.linalg.norm(arm.pose(self.usual)[:3, 3])) or 1.0
        span = np.where(is_sliding, np.nan_to_num(np.ptp(arm.range, axis=1), posinf=length), np.pi)
        lower = np.maximum(arm.range[:, 0], self.usual - span)
        upper = np.minimum(arm.range[:, 1], self.usual + span)
        dice = np.random.default_rng(0)
        samples = dice.uniform(lower, upper, (_SAMPLES, len(span)))
        self._reach = float(np.ptp(arm.pose(samples)[:, :3, 3], axis=0).max()) / 2 or 1.0
        # A step of 1 in any joint moves the tip by about the reach.
        self._units = np.where(is_sliding, self._reach, 1.0)
        # Half of the samples are drawn toward the usual posture. A gripper's joints stay in it.
        shares = dice.uniform(0, 2, (_SAMPLES, 1)).clip(0, 1) * arm.jacobian(samples).any(
            axis=(0, 1)
        )
        self._samples = self.usual + shares * (samples - self.usual)
        self._base = arm.pose(self.usual, arm.frame_names[0])[:3, 3]
        level_rates = arm.jacobian(samples)[:, :2] * self._units / self._reach
        self._moves_level = np.linalg.matrix_rank(level_rates, tol=1e-6).max() == 2
        self._has_base = not is_sliding[0]

    def place(self, direction: str, widths: tuple[float, ...], *, is_square: bool) -> _Place | None:
        """Find the widest canvas under the gun. With `is_square`, the gun must not tilt."""
        if not self._moves_level:
            return None
        aim = np.array(DIRECTIONS[direction])
        held = aim if is_square else None
        starts, is_solved = self._solve(self._samples, None, held)
        starts = starts[is_solved & (self._tilts(starts, aim) < _STEEPEST)]
        if not len(starts):
            return None
        starts = starts[np.argsort(self._awkwardness(starts), kind="stable")][:_CANDIDATES]
        middles = self._arm.pose(starts)[:, :3, 3]
        guesses = np.repeat(starts, len(_GRID), axis=0)
        for share in widths:
            width = _rounded(share * self._reach, 2)
            tips = middles[:, None] + _OVERRUN * width * _GRID
            q, is_solved = self._solve(guesses, tips.reshape(-1, 3), held)
            tilts = self._tilts(q, aim)
            is_solved &= tilts < _STEEPEST
            is_solved &= abs((q - guesses) / self._units).max(axis=1) < _WIDEST_SWING
            for i, rows in enumerate(np.split(np.arange(len(q)), len(starts))):
                if is_solved[rows].all() and self._is_clear(q[rows], tips[i]):
                    return _Place(width, direction, float(tilts[rows].max()), starts[i])
        return None

    def _tilts(self, q: Array, aim: Array) -> Array:
        """The angle between the spray and straight down."""
        return np.arccos((self._arm.pose(q)[:, :3, :3] @ aim @ _DOWN).clip(-1, 1))

    def _awkwardness(self, q: Array) -> Array:
        """Low near the usual posture, far from the joints' ends, and ahead at mid-reach."""
        x, y, z = (self._arm.pose(q)[:, :3, 3] - self._base).T / self._reach
        distance = np.linalg.norm((q - self.usual) / self._units, axis=1)
        room = np.minimum(q - self._arm.range[:, 0], self._arm.range[:, 1] - q) / self._units
        cramp = (0.4 - room).clip(0).sum(axis=1)
        aside = abs(np.arctan2(y, x))
        stretch = abs(np.hypot(x, y) - 0.6)
        return distance + 5 * cramp + 2 * aside + 10 * stretch + 20 * (-z).clip(0)

    def _is_clear(self, postures: Array, tips: Array) -> bool:
        """The canvas must not lie over the base, and links that have shapes must not touch."""
        gaps = np.maximum(tips.min(axis=0) - self._base, self._base - tips.max(axis=0))
        if self._has_base and gaps[:2].max() < 0.15 * self._reach:
            return False
        return not (self._arm.clearance(postures).distance <= 0).any()

    def _solve(self, q: Array, tips: Array | None, aim: Array | None) -> tuple[Array, Array]:
        """Move each posture by damped least squares. Return them, and which of them arrived.

        The tool goes to its row of `tips`, and its axis `aim` points down. Unlike in inverse
        kinematics, the turn about that axis is free.
        """
        for _ in range(25):
            poses = self._arm.pose(q)
            jacobians = self._arm.jacobian(q) * self._units
            errors = np.zeros((len(q), 6))
            rows = np.zeros_like(jacobians)
            if tips is not None:
                errors[:, :3] = (tips - poses[:, :3, 3]) / self._reach
                rows[:, :3] = jacobians[:, :3] / self._reach
            if aim is not None:
                rays = poses[:, :3, :3] @ aim
                errors[:, 3:] = _DOWN - rays
                rows[:, 3:] = np.cross(jacobians[:, 3:], rays[..., None], axis=1)
            damped = rows @ rows.mT + 1e-3 * np.eye(6)
            steps = (rows.mT @ np.linalg.solve(damped, errors[..., None]))[..., 0]
            steps /= np.maximum(abs(steps).max(axis=1, keepdims=True) / 0.3, 1)
            q = np.clip(q + steps * self._units, *self._arm.range.T)
        return q, np.linalg.norm(errors, axis=1) < _TOLERANCE


def _changes(arm: Arm, place: _Place) -> dict[str, Any]:
    scale = place.width / Canvas.size[0]
    size = scale * np.array(Canvas.size)
    stand_off = scale * Gun.stand_off
    pose = arm.pose(place.start)
    spot = pose[:3, 3] + stand_off * pose[:3, :3] @ DIRECTIONS[place.direction]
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
        "gun.direction": place.direction,
    }


def _rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")
