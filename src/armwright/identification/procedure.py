"""The steps from logs to a fit."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Gear
from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.identification.fit import Estimate, Fit, LogErrors
from armwright.identification.least_squares import Equations, rms
from armwright.identification.logs import Log, read_log
from armwright.identification.parameters import DRIVE_NAMES, Parameters, parameter_vector
from armwright.mechanics import Arm
from armwright.mechanics.arm import inputs_of
from armwright.type_aliases import Array, FilePath

# A parameter is not excited if its standard deviation exceeds this fraction of its scale.
_VAGUE = 0.25
_MOST_MISFIT = 2.0  # A payload is doubtful if the residual exceeds this multiple of the noise.
_SPIKE = 10.0  # A torque that is this many times the 99th percentile may be a glitch.
_MOST_UNEXPLAINED = 0.5  # The fraction of a joint's torque that a trustworthy fit may miss.
_USUAL_LINK_LENGTH = 0.2  # In metres. The fallback for an arm whose links have no length.


def identify(
    arm: Arm,
    logs: FilePath | Sequence[FilePath],
    check: FilePath | Sequence[FilePath] = (),
    *,
    cutoff: float | None = None,
) -> Fit:
    """Fit an arm's payload, friction and inertial parameters to logs of its motion.

    A payload can't be distinguished from a heavier last link. So it is fitted first, with the
    friction, on the links as the arm's file gives them. Then all parameters are fitted with it in
    place. The fitted bodies are physically possible, and what the logs do not show stays as in the
    file.

    Read the result's `notices` and `not_excited` before you trust it. `exciting_move` plans a
    move whose log shows the parameters well.

    Args:
        arm: The arm as its file describes it, which is where the fit starts.
        logs: The CSV file or files to fit. Each has a column of time, and columns of each joint's
            position and applied torque, such as `time,q1,q2,tau1,tau2`. Values are SI, unless a
            column's name gives a unit, as `q1 (deg)` does. Each needs some seconds of motion.
        check: Logs that are not fitted but predicted, to show how well the fit generalises.
        cutoff: The frequency above which signals are treated as noise, in rad/s. The default is
            8 Hz, which is about 50 rad/s.

    Returns:
        The estimates with their uncertainties, and the errors on each log. Its `save` writes an
        arm file with the fitted values.

    Raises:
        InputError: A log lacks a column, has a gap, is too short or too coarse, or has no torque.

    Example:
        A simulation stands in here for a real arm that carries 0.4 kg.

        >>> import armwright as aw
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.5], duration=1.0, cycles=2)
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30})
        >>> aw.simulate(arm, move, controller, plant=aw.Plant(payload=0.4)).write_log("log.csv")
        >>> fit = aw.identify(arm, "log.csv")
        >>> round(fit.payload.value, 2)
        0.4
    """
    is_cutoff_valid = cutoff is None or 0 < cutoff < math.inf
    if not isinstance(arm, Arm) or not _paths(logs) or not is_cutoff_valid:
        raise InputError(
            "identify takes an Arm, at least one log, and a positive cutoff", "Give those."
        )
    parameters = Parameters(arm)
    fit_logs = [read_log(path, arm, cutoff) for path in _paths(logs)]
    check_logs = [read_log(path, arm, cutoff) for path in _paths(check)]
    equations = _equations(parameters, fit_logs)

    payload = _fit_payload(parameters, equations)
    carried = parameters.per_kilogram * payload.trusted_mass
    start_moments = _starting_moments(parameters, equations)
    moments, drives = equations.fit_physical(payload.start, start_moments, fixed=carried)
    values = parameter_vector(moments, drives) + carried
    estimates = _base_estimates(parameters, equations, values)

    notices = [
        f"{log.path}: the columns {', '.join(log.unused_columns)} are not used"
        for log in fit_logs + check_logs
        if log.unused_columns
    ]
    if payload.notice:
        notices.append(payload.notice)
    notices += _twice_counted_friction(parameters)
    for log in fit_logs:
        notices += _doubts(log, parameters, values)
    damping = tuple(estimates.pop(f"{joint} damping") for joint in arm.joint_names)
    friction = tuple(estimates.pop(f"{joint} friction") for joint in arm.joint_names)
    return Fit(
        payload=payload.estimate,
        damping=damping,
        friction=friction,
        inertial=tuple(estimates.values()),
        torque_lead=equations.torque_lead,
        fit_errors=_errors(fit_logs, parameters, values),
        check_errors=_errors(check_logs, parameters, values),
        notices=tuple(notices),
        _parameters=parameters,
        _moments=moments,
        _drives=drives.reshape(-1, len(DRIVE_NAMES)),
        _inputs=InputFiles([*inputs_of(arm), *_paths(logs), *_paths(check)]),
    )


def _paths(given: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _equations(parameters: Parameters, logs: list[Log]) -> Equations:
    """Join the equations of all the logs."""
    regressors, torques = zip(*(log.equations(parameters) for log in logs), strict=True)
    torque = np.concatenate(torques)
    if not torque.any():
        raise InputError(
            "the logged torque is zero throughout",
            "Log the applied torque.",
            file=str(logs[0].path),
        )
    return Equations(parameters, np.concatenate(regressors), torque)


class _PayloadFit(NamedTuple):
    """The first stage of the fit, which takes the links to be as the file gives them."""

    estimate: Estimate | None
    start: Array
    """The file's values, with the friction that goes with the payload."""
    notice: str | None = None

    @property
    def trusted_mass(self) -> float:
        return self.estimate.value if self.estimate and self.estimate.is_excited else 0.0


def _fit_payload(parameters: Parameters, equations: Equations) -> _PayloadFit:
    """Fit the payload and the friction alone."""
    if any(moments is None for moments in parameters.moments) or not parameters.per_kilogram.any():
        notice = "the arm's file lacks masses, so no payload can be told from its links"
        return _PayloadFit(None, parameters.given, notice)
    frictions = parameters.frictions
    friction_directions = np.eye(len(parameters.names))[:, frictions]
    friction_scales = equations.scales[frictions]
    effect = rms(parameters.typical_regressor @ parameters.per_kilogram) / equations.torque_size
    mass_scale = 1 / max(effect.max(), 1e-12)
    fit = equations.fit_linear(
        directions=np.column_stack([parameters.per_kilogram, friction_directions]),
        scales=np.append(mass_scale, friction_scales),
        start=parameters.given,
    )
    mass, *friction_steps = fit.steps
    mass_deviation, *friction_deviations = fit.deviations
    mass = max(mass, 0.0)
    if fit.misfit > _MOST_MISFIT:
        notice = (
            f"a payload and friction alone leave {fit.misfit:.3g} times the noise, so the "
            "links are not as the file gives them, or the log's signs or units are not, and the "
            "payload is in doubt"
        )
        estimate = Estimate("payload", mass, fit.misfit * mass_deviation, is_excited=False)
        return _PayloadFit(estimate, parameters.given, notice)
    is_excited = np.less(friction_deviations, _VAGUE * friction_scales)
    start = parameters.given.copy()
    start[frictions] = np.maximum(0, start[frictions] + np.where(is_excited, friction_steps, 0.0))
    return _PayloadFit(_estimate("payload", mass, mass_deviation, mass_scale), start)


def _starting_moments(parameters: Parameters, equations: Equations) -> list[Array]:
    """Return the file's bodies, made solid where they are points or rods, or are missing."""
    links = parameters.description.links
    count = len(parameters.links)
    total_length = sum(np.linalg.norm((link.before @ link.after)[:3, 3]) for link in links)
    length = total_length / count or _USUAL_LINK_LENGTH
    solid_kilogram = np.diag([length**2 / 4] * 3 + [1.0])
    guessed_mass = equations.torque_size.max() / (9.81 * length * count)
    bodies = []
    for moments in parameters.moments:
        if moments is not None and moments[3, 3] > 0:
            values, vectors = np.linalg.eigh(moments)
            possible = vectors * values.clip(0) @ vectors.T
            bodies.append(possible + solid_kilogram * moments[3, 3] * 1e-4)
        else:
            bodies.append(solid_kilogram * guessed_mass)
    return bodies


def _base_estimates(
    parameters: Parameters, equations: Equations, values: Array
) -> dict[str, Estimate]:
    """Return each base parameter of the fitted arm by name, including the dependent parameters."""
    base = parameters.base
    columns = parameters.typical_regressor.reshape(-1, len(values))
    folded, *_ = np.linalg.lstsq(columns[:, base], columns @ values)
    scales = equations.scales[base]
    deviations = equations.fit_linear(np.eye(len(values))[:, base], scales, values).deviations
    estimates = {}
    for index, value, deviation, scale in zip(base, folded, deviations, scales, strict=True):
        name = parameters.names[index]
        estimates[name] = _estimate(name, value, deviation, scale)
    return estimates


def _estimate(name: str, value: float, deviation: float, scale: float) -> Estimate:
    return Estimate(name, value, deviation, is_excited=deviation < _VAGUE * scale)


def _errors(logs: list[Log], parameters: Parameters, values: Array) -> LogErrors:
    return {str(log.path): (rms(log.residual(parameters, values)), rms(log.torque)) for log in logs}


def _twice_counted_friction(parameters: Parameters) -> Iterator[str]:
    """Yield a notice for each joint whose file has a kind of friction that the fit lacks."""
    for joint in parameters.description.free_joints:
        gear = joint.gear or Gear()
        has_losses = gear.efficiency != 1 or gear.back_efficiency not in (None, 1)
        if has_losses or joint.load_friction or joint.stribeck:
            yield (
                f"the fitted friction of '{joint.name}' includes the effect of its efficiency, "
                "load_friction or stribeck; the fitted arm keeps those keys too, so remove them "
                "there, or it counts them twice"
            )


def _doubts(log: Log, parameters: Parameters, values: Array) -> Iterator[str]:
    """Yield a notice for each sign that the log, rather than the arm's model, is wrong."""
    residual = log.residual(parameters, values)
    for j, joint in enumerate(parameters.arm.joint_names):
        torque = log.torque[:, j]
        peak_row = int(np.argmax(abs(torque)))
        if abs(torque[peak_row]) > _SPIKE * np.quantile(abs(torque), 0.99) > 0:
            yield (
                f"{log.path}: the torque of '{joint}' jumps to {torque[peak_row]:.4g}, "
                f"{peak_row * log.period:.4g} s in; if that is a glitch, it spoils the fit"
            )
        elif np.linalg.norm(residual[:, j]) > _MOST_UNEXPLAINED * np.linalg.norm(torque):
            yield (
                f"{log.path}: the fit misses more than half of the torque of '{joint}', so do not "
                "trust it; check that column's sign, unit and order"
            )
