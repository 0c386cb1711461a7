"""Placing and scaling the canvas and the gun to suit an arm."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from armwright.errors import InputError
from armwright.lab.canvas import Canvas
from armwright.lab.gun import DIRECTIONS, Gun
from armwright.lab.setup import LabSetup, default_pose
from armwright.mechanics import Arm
from armwright.type_aliases import Array

_SAMPLES = 400  # Random postures, from which the search starts.
_CANDIDATES = 80  # The lowest-cost postures, which are tried as the middle of a canvas.
_WIDTHS = (0.5, 0.4, 0.3, 0.2)  # Of the canvas, as fractions of the arm's reach.
_LAST_WIDTHS = (0.1,)  # A gun that tilts is better than a canvas this small.
_OVERRUN = 1.15  # Rows start and end beyond the canvas's edges.
_BASE_CLEARANCE = 0.15  # The least gap from canvas to base, as a fraction of the reach.
_MAX_TILT = np.radians(45)
_MAX_SWING = 1.2  # A joint that moves farther than this may have passed a singularity.
_DOWN = np.array([0, 0, -1.0])
# Points across a canvas of width 1, about its middle.
_GRID = np.array([[x, y, 0] for x in np.linspace(-0.5, 0.5, 7) for y in (-0.25, 0, 0.25)])

# The settings of the damped least squares.
_ITERATIONS = 25
_DAMPING = 1e-3
_MAX_STEP = 0.3
_TOLERANCE = 1e-3  # A fraction of the reach, or radians of tilt.


@dataclass(frozen=True)
class CanvasFit:
    """A canvas and a gun that suit an arm.

    Attributes:
        changes: The set-up's new values by dotted key, where None removes a key.
        notices: What falls short, such as a gun that has to tilt.
    """

    changes: dict[str, object]
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Placement:
    """A canvas's width, the gun's direction and worst tilt, and the joints over the middle."""

    width: float
    direction: str
    tilt: float
    start: Array


def fit_canvas(setup: LabSetup) -> CanvasFit:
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
    search = _CanvasSearch(arm)
    directions = dict.fromkeys([_outward_direction(arm), *DIRECTIONS])
    for widths, is_square, direction in itertools.product(
        (_WIDTHS, _LAST_WIDTHS), (True, False), directions
    ):
        placement = search.find(direction, widths, is_square=is_square)
        if placement is None:
            continue
        notices = []
        tilt = np.degrees(placement.tilt)
        if tilt > 1:
            notices.append(
                f"the gun can't stay square to the canvas, and tilts up to {tilt:.0f} deg"
            )
        return CanvasFit(_setup_changes(arm, placement), tuple(notices))
    raise InputError(
        f"'{arm.name}' can't carry its tool across a level canvas",
        "Use an arm that moves its tool in both x and y, or turn its `base` in the arm's file.",
    )


def _outward_direction(arm: Arm) -> str:
    """Return the tool's axis that points most nearly away from the last joint that swings it."""
    jacobian = arm.jacobian(default_pose(arm), expressed_in="tool")
    linear, angular = np.split(jacobian.T, 2, axis=1)
    levers = np.cross(linear, angular)
    lengths = np.linalg.norm(levers, axis=1)
    swinging = levers[lengths > 0.01 * lengths.max()]
    if not len(swinging):
        return Gun.direction
    return max(DIRECTIONS, key=lambda name: swinging[-1] @ DIRECTIONS[name])


class _CanvasSearch:
    """Tries postures all over the arm's range as the middle of a canvas."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._home = default_pose(arm)
        is_sliding = np.array(arm.joint_types) == "prismatic"
        random = np.random.default_rng(0)
        lower, upper = self._sampled_range(is_sliding)
        samples = random.uniform(lower, upper, (_SAMPLES, len(lower)))
        self._reach = float(np.ptp(arm.pose(samples)[:, :3, 3], axis=0).max()) / 2 or 1.0
        # In these units, a unit step of any joint moves the tip by about the reach.
        self._joint_units = np.where(is_sliding, self._reach, 1.0)
        # Half of the samples are drawn toward the home posture. A gripper's joints stay in it.
        jacobians = arm.jacobian(samples)
        moves_tool = jacobians.any(axis=(0, 1))
        fractions = np.where(moves_tool, random.uniform(0, 2, (_SAMPLES, 1)).clip(0, 1), 0.0)
        self._samples = self._home + fractions * (samples - self._home)
        self._base = arm.pose(self._home, arm.frame_names[0])[:3, 3]
        self._has_fixed_base = not is_sliding[0]
        level_rates = jacobians[:, :2] * self._joint_units / self._reach
        self._moves_in_x_and_y = np.linalg.matrix_rank(level_rates, tol=1e-6).max() == 2

    def find(
        self, direction: str, widths: tuple[float, ...], *, is_square: bool
    ) -> _Placement | None:
        """Find the widest canvas under the gun, or return None if none of these widths fits.

        Args:
            direction: The tool's axis along which the gun sprays.
            widths: The widths to try, in turn, as fractions of the arm's reach.
            is_square: Whether the gun must point straight down.
        """
        if not self._moves_in_x_and_y:
            return None
        aim = np.array(DIRECTIONS[direction])
        held_down = aim if is_square else None
        starts, is_solved = self._solve(self._samples, tips=None, aim=held_down)
        starts = starts[is_solved & (self._tilts(starts, aim) < _MAX_TILT)]
        if not len(starts):
            return None
        starts = starts[np.argsort(self._awkwardness(starts), kind="stable")][:_CANDIDATES]
        middles = self._arm.pose(starts)[:, :3, 3]
        guesses = np.repeat(starts, len(_GRID), axis=0)
        for fraction in widths:
            width = _rounded(fraction * self._reach, digits=2)
            tips = middles[:, None] + _OVERRUN * width * _GRID
            q, is_solved = self._solve(guesses, tips=tips.reshape(-1, 3), aim=held_down)
            tilts = self._tilts(q, aim)
            swings = abs((q - guesses) / self._joint_units).max(axis=1)
            is_good = is_solved & (tilts < _MAX_TILT) & (swings < _MAX_SWING)
            for i, rows in enumerate(np.split(np.arange(len(q)), len(starts))):
                if is_good[rows].all() and self._is_clear(q[rows], tips[i]):
                    return _Placement(width, direction, float(tilts[rows].max()), starts[i])
        return None

    def _sampled_range(self, is_sliding: Array) -> tuple[Array, Array]:
        """Return the bounds of the random postures, which are finite even if the range is not."""
        arm = self._arm
        length = float(np.linalg.norm(arm.pose(self._home)[:3, 3])) or 1.0
        slide = np.nan_to_num(np.ptp(arm.range, axis=1), posinf=length)
        span = np.where(is_sliding, slide, np.pi)
        lower, upper = arm.range.T
        return np.maximum(lower, self._home - span), np.minimum(upper, self._home + span)

    def _tilts(self, q: Array, aim: Array) -> Array:
        """Return the angle between the spray and straight down, in each posture."""
        return np.arccos((self._arm.pose(q)[:, :3, :3] @ aim @ _DOWN).clip(-1, 1))

    def _awkwardness(self, q: Array) -> Array:
        """Return a cost that is low near home, far from joint limits, and ahead at mid-reach."""
        x, y, z = (self._arm.pose(q)[:, :3, 3] - self._base).T / self._reach
        lower, upper = self._arm.range.T
        from_home = np.linalg.norm((q - self._home) / self._joint_units, axis=1)
        to_limit = np.minimum(q - lower, upper - q) / self._joint_units
        near_ends = (0.4 - to_limit).clip(0).sum(axis=1)
        to_the_side = abs(np.arctan2(y, x))
        from_mid_reach = abs(np.hypot(x, y) - 0.6)
        below_base = (-z).clip(0)
        return from_home + 5 * near_ends + 2 * to_the_side + 10 * from_mid_reach + 20 * below_base

    def _is_clear(self, postures: Array, tips: Array) -> bool:
        """Return whether the canvas keeps off the base, and no links that have shapes touch."""
        gaps = np.maximum(tips.min(axis=0) - self._base, self._base - tips.max(axis=0))
        if self._has_fixed_base and gaps[:2].max() < _BASE_CLEARANCE * self._reach:
            return False
        return not np.any(self._arm.clearance(postures).distance <= 0)

    def _solve(self, q: Array, tips: Array | None, aim: Array | None) -> tuple[Array, Array]:
        """Move each posture by damped least squares. Return them, and which of them converged.

        The tool goes to its row of `tips`, and its axis `aim` points down. None leaves either
        free. Unlike in inverse kinematics, the turn about that axis is always free.
        """
        for _ in range(_ITERATIONS):
            poses = self._arm.pose(q)
            jacobians = self._arm.jacobian(q) * self._joint_units
            errors = np.zeros((len(q), 6))
            rates = np.zeros_like(jacobians)  # How fast each joint reduces each error.
            if tips is not None:
                errors[:, :3] = (tips - poses[:, :3, 3]) / self._reach
                rates[:, :3] = jacobians[:, :3] / self._reach
            if aim is not None:
                rays = poses[:, :3, :3] @ aim
                errors[:, 3:] = _DOWN - rays
                rates[:, 3:] = np.cross(jacobians[:, 3:], rays[..., None], axis=1)
            damped = rates @ rates.mT + _DAMPING * np.eye(6)
            steps = (rates.mT @ np.linalg.solve(damped, errors[..., None]))[..., 0]
            steps /= np.maximum(abs(steps).max(axis=1, keepdims=True) / _MAX_STEP, 1)
            q = np.clip(q + steps * self._joint_units, *self._arm.range.T)
        return q, np.linalg.norm(errors, axis=1) < _TOLERANCE


def _setup_changes(arm: Arm, placement: _Placement) -> dict[str, object]:
    """Scale the default canvas and gun to the placement's width, and put them under the tool."""
    scale = placement.width / Canvas.size[0]
    size = scale * np.array(Canvas.size)
    stand_off = scale * Gun.stand_off
    pose = arm.pose(placement.start)
    spot = pose[:3, 3] + stand_off * pose[:3, :3] @ DIRECTIONS[placement.direction]
    decimals = 3 - int(np.floor(np.log10(placement.width)))
    return {
        "start": np.clip(placement.start.round(5), *arm.range.T).tolist(),
        "canvas.size": [_rounded(length) for length in size],
        "canvas.position": (spot[:2] - size / 2).round(decimals).tolist(),
        "canvas.offset": round(float(spot[2]), decimals),
        "canvas.resolution": _rounded(Canvas.resolution / scale),
        "canvas.shape": None,
        "canvas.radius": None,
        "canvas.axis": None,
        "gun.sizes": [_rounded(scale * length) for length in Gun.sizes],
        "gun.stand_off": _rounded(stand_off),
        "gun.strength": _rounded(scale**2),
        "gun.direction": placement.direction,
    }


def _rounded(value: float, digits: int = 4) -> float:
    """Round to a number of significant digits."""
    return float(f"{value:.{digits}g}")
