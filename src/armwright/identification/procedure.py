"""From logs to a fit."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.identification.fit import Estimate, Fit
from armwright.identification.least_squares import Equations
from armwright.identification.logs import Log, read_log
from armwright.identification.parameters import JOINT_NAMES, Parameters, numbers_of
from armwright.mechanics import Arm
from armwright.mechanics.arm import inputs_of
from armwright.type_aliases import Array

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_VAGUE = 0.25  # A parameter whose deviation is more than this share of its scale is not excited.
_MISFIT, _SPIKE, _UNEXPLAINED = 2.0, 10.0, 0.5


def identify(arm: Arm, logs: Paths, check: Paths = (), *, cutoff: float | None = None) -> Fit:
    """Fit the payload, friction and inertial parameters to logs of time, position and torque.

    A payload can't be told from a heavier last link. So it is fitted first, with friction, on
    the links as the arm's file gives them; then all parameters are fitted with it in place.
    `check` names logs to predict. Signals above `cutoff` (rad/s; 8 Hz) are taken for noise.
    """
    if (
        not isinstance(arm, Arm)
        or not _paths(logs)
        or not (cutoff is None or 0 < cutoff < math.inf)
    ):
        raise InputError(
            "identify takes an Arm, at least one log, and a positive cutoff", "Give those."
        )
    parameters = Parameters(arm)
    fitted, others = ([read_log(p, parameters, cutoff) for p in _paths(x)] for x in (logs, check))
    columns, torque = map(
        np.concatenate, zip(*(log.equations(parameters) for log in fitted), strict=True)
    )
    if not torque.any():
        raise InputError(
            "the logged torque is zero throughout",
            "Log the applied torque.",
            file=str(fitted[0].path),
        )
    equations = Equations(parameters, columns, torque)
    notices = [
        f"{log.path}: the columns {', '.join(log.unused)} are not used"
        for log in fitted + others
        if log.unused
    ]
    payload, start = _payload(parameters, equations, notices)
    carried = parameters.payload * (payload.value if payload and payload.is_excited else 0.0)
    bodies, drives = equations.physical(start, _starting_bodies(parameters, equations), carried)
    values = np.append(numbers_of(np.array(bodies)), drives) + carried
    estimates = _base_estimates(parameters, equations, values)

    def errors(group: list[Log]) -> dict[str, tuple[Array, Array]]:
        return {str(log.path): _errors(log, parameters, values) for log in group}

    notices += [notice for log in fitted for notice in _doubts(log, parameters, values)]
    return Fit(
        payload=payload,
        damping=tuple(estimates.pop(f"{joint} damping") for joint in arm.joint_names),
        friction=tuple(estimates.pop(f"{joint} friction") for joint in arm.joint_names),
        inertial=tuple(estimates.values()),
        torque_lead=equations.lead,
        fit_errors=errors(fitted),
        check_errors=errors(others),
        notices=tuple(notices),
        _parameters=parameters,
        _bodies=bodies,
        _drives=drives.reshape(-1, len(JOINT_NAMES)),
        _inputs=InputFiles([*inputs_of(arm), *_paths(logs), *_paths(check)]),
    )


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _payload(
    parameters: Parameters, equations: Equations, notices: list[str]
) -> tuple[Estimate | None, Array]:
    """The payload, and the file's parameters with the friction that goes with it."""
    if any(J is None for J in parameters.moments) or not parameters.payload.any():
        notices.append("the arm's file lacks masses, so no payload can be told from its links")
        return None, parameters.given
    frictions = [i for i, name in enumerate(parameters.names) if name.endswith(JOINT_NAMES[1:])]
    directions = np.column_stack([parameters.payload, np.eye(len(parameters.names))[:, frictions]])
    effect = (
        np.sqrt(np.mean((parameters.typical @ parameters.payload) ** 2, axis=0)) / equations.size
    )
    scale = 1 / max(effect.max(), 1e-12)
    steps, deviations, misfit = equations.linear(
        directions, np.append(scale, equations.scale[frictions]), parameters.given
    )
    if misfit > _MISFIT:
        notices.append(
            f"a payload and friction alone leave {misfit:.3g} times the noise, so the "
            "links are not as the file gives them, or the log's signs or units are not, and the "
            "payload is in doubt"
        )
        return Estimate(
            "payload", max(steps[0], 0.0), misfit * deviations[0], False
        ), parameters.given
    start = parameters.given.copy()
    start[frictions] = np.maximum(
        0, start[frictions] + steps[1:] * (deviations[1:] < _VAGUE * equations.scale[frictions])
    )
    return Estimate(
        "payload", max(steps[0], 0.0), deviations[0], deviations[0] < _VAGUE * scale
    ), start


def _starting_bodies(parameters: Parameters, equations: Equations) -> list[Array]:
    """The file's bodies, made solid where they are points or rods, or missing."""
    links = parameters.description.links
    length = (
        sum(np.linalg.norm((x.before @ x.after)[:3, 3]) for x in links) / len(parameters.links)
        or 0.2
    )
    guess = equations.size.max() / (9.81 * length * len(parameters.links))
    bodies = []
    for J in parameters.moments:
        is_given = J is not None and J[3, 3] > 0
        mass = J[3, 3] if J is not None and is_given else guess
        blob = np.diag([*[length**2 / 4] * 3, 1.0]) * mass * (1e-4 if is_given else 1)
        values, vectors = np.linalg.eigh(J if J is not None and is_given else np.zeros((4, 4)))
        bodies.append(vectors * values.clip(0) @ vectors.T + blob)
    return bodies


def _base_estimates(
    parameters: Parameters, equations: Equations, values: Array
) -> dict[str, Estimate]:
    """Each base parameter of the fitted arm, with all that folds into it."""
    base, columns = parameters.base, parameters.typical.reshape(-1, len(values))
    folded = np.linalg.lstsq(columns[:, base], columns @ values)[0]
    scales = equations.scale[base]
    deviations = equations.linear(np.eye(len(values))[:, base], scales, values)[1]
    return {
        parameters.names[i]: Estimate(
            parameters.names[i], value, deviation, deviation < _VAGUE * scale
        )
        for i, value, deviation, scale in zip(
            base, folded.tolist(), deviations.tolist(), scales.tolist(), strict=True
        )
    }


def _errors(log: Log, parameters: Parameters, values: Array) -> tuple[Array, Array]:
    """By joint, the RMS of the logged torque less the predicted, and of the logged torque."""
    residual = _residual(log, parameters, values)
    error, size = (np.sqrt(np.mean(x**2, axis=0)) for x in (residual, log.torque))
    return error, size


def _residual(log: Log, parameters: Parameters, values: Array) -> Array:
    predicted = log.predicted(parameters, values) + parameters.known_torque(log.q, log.qd, log.qdd)
    return log.torque - log.filtered(predicted)  # Noisy accelerations are no fault of the fit.


def _doubts(log: Log, parameters: Parameters, values: Array) -> Iterator[str]:
    """What says that the log is wrong, and not the arm."""
    residual = _residual(log, parameters, values)
    for joint, error, torque in zip(
        parameters.arm.joint_names, residual.T, log.torque.T, strict=True
    ):
        spike = int(np.argmax(abs(torque)))
        if abs(torque[spike]) > _SPIKE * np.quantile(abs(torque), 0.99) > 0:
            yield (
                f"{log.path}: the torque of '{joint}' jumps to {torque[spike]:.4g}, "
                f"{spike * log.period:.4g} s in; if that is a glitch, it spoils the fit"
            )
        elif np.linalg.norm(error) > _UNEXPLAINED * np.linalg.norm(torque):
            yield (
                f"{log.path}: the fit misses more than half of the torque of '{joint}', so do not "
                "trust it; check that column's sign, unit and order"
            )
