"""Remedies that change the controller or its loop."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from armwright.controllers import PD, Admittance, FeedforwardPID, Impedance, Setpoint
from armwright.controllers.settings import declared_settings, is_built_in
from armwright.settings.parameter import default_of, parameters_of
from armwright.simulation import Plant
from armwright.simulation.gears import is_flexible
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    round_significant,
)
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.replay import Edit, Edits
from armwright.verification.remedies.trials import Proposal

_MORE_BANDWIDTH = (1.25, 1.5, 2.0, 3.0)
_LESS_BANDWIDTH = (0.7, 0.5, 0.3, 0.1)
_DAMPING_RATIOS = (0.7, 1.0, 1.5)
_LEAST_DAMPING_GAIN = 1.05  # Damping is not raised by a smaller factor than this.
_LEAST_BANDWIDTH_GAIN = 1.02  # Nor is bandwidth.
_INERTIA_CHANGE = 0.4  # Gains are scheduled if an inertia's logarithm changes by more than this.
_USUAL_OMEGA = 20.0  # In rad/s, for a law that has no `omega` to size an observer by.
_IN_WORDS = {
    "plant.mass_scale": "masses",
    "plant.friction_scale": "friction",
    "plant.joints": "joints",
}
_UNKNOWN_SETTINGS = "Not tried: only you know which of this law's settings set its bandwidth."
_COMPLETE_MODEL = (
    "The law's model has all that it can have. It leaves out a gear's losses, twist and backlash, "
    "and a motor's lag."
)


def better_model(case: CaseResult) -> Proposal:
    """Propose a more accurate model for the law.

    To try a model with the true friction and masses, the trial gives the true arm the model's.
    """
    setup = case_of(case).setup
    of_the_law = _truer_law(setup, loop_fails=bool(symptoms.loop_failures(case)))
    of_the_plant: Edits = {}
    for key, as_modelled in _model_errors().items():
        if np.any(setup[key] != as_modelled):
            of_the_plant[key] = f"{as_modelled:g}"
    if setup.plant.joints:
        of_the_plant["plant.joints"] = None
    options = [of_the_law] if of_the_law else []
    if not of_the_plant and drivetrains.has_drivetrain(setup):
        return Proposal("A better model", options, _COMPLETE_MODEL)
    if not of_the_plant:
        return Proposal("A better model", options, "The law's model is the true arm already.")
    # A lighter arm would hide a lack of torque, which no model makes up for.
    if not symptoms.torque_shortage(case) and not symptoms.overload(case):
        options.append(of_the_law | of_the_plant)
    return Proposal("A better model", options, "No model lowers the torque that the arm needs.")


def _model_errors() -> dict[str, float]:
    """Return the numbers of the plant that no law's model has, each with its value for no error.

    The payload is not among them, since a law can be told of it.
    """
    errors = {}
    for name, parameter in reversed(list(parameters_of(Plant).items())):
        default = default_of(Plant, name)
        if isinstance(default, float) and not parameter.is_in_model and name != "payload":
            errors[f"plant.{name}"] = default
    return errors


def change_to_the_true_arm(edited_keys: Collection[str]) -> str | None:
    """Say what a trial of a better model does to the true arm, if it changes it."""
    keys = (*_model_errors(), "plant.joints")
    changed = [_IN_WORDS.get(key, key) for key in keys if key in edited_keys]
    return f"the true arm is given its model's {' and '.join(changed)}" if changed else None


def more_damping(case: CaseResult) -> Proposal:
    """Propose more damping at the same stiffness, up to a little past critical damping."""
    setup = case_of(case).setup
    settings = setup.controller.settings
    if not is_built_in(setup.controller.law) or "zeta" not in declared_settings(
        setup.controller.law
    ):
        return Proposal("More damping", [])
    if "kd" in settings:
        key = "controller.kd"
        present = settings["kd"]
        inertia = np.diag(setup.model().mass_matrix(setup.move.start))
        critical = 2 * np.sqrt(settings["kp"] * inertia)
    else:
        key = "controller.zeta"
        present = settings.get("zeta", 1.0)
        critical = 1.0
    options: list[Edits] = [
        {key: one_or_each(np.maximum(present, ratio * critical))}
        for ratio in _DAMPING_RATIOS
        if np.any(ratio * critical > _LEAST_DAMPING_GAIN * present)
    ]
    is_well_damped = bool(np.all(present >= _DAMPING_RATIOS[0] * critical))
    return Proposal("More damping", options, only_if_it_cures=is_well_damped)


def less_bandwidth(case: CaseResult) -> Proposal:
    """Propose lower gains at the same damping ratio."""
    setup = case_of(case).setup
    if setup.controller.law is Impedance:  # With still less, the tool would hardly follow its path.
        return Proposal("Lower stiffness", _scaled_bandwidths(setup, _LESS_BANDWIDTH[:-1]))
    return Proposal("Less bandwidth", _scaled_bandwidths(setup, _LESS_BANDWIDTH), _UNKNOWN_SETTINGS)


def more_bandwidth(case: CaseResult) -> Proposal:
    """Propose higher gains. The crossover stays below a third of a flexible joint's resonance."""
    setup = case_of(case).setup
    name = "Higher stiffness" if setup.controller.law is Impedance else "More bandwidth"
    factors: tuple[float, ...] = _MORE_BANDWIDTH
    if setup.plant.flexibility and is_built_in(setup.controller.law):
        crossover = symptoms.crossover(case)
        highest_crossover = np.min(setup.plant.flexibility.resonance) / 3
        most = highest_crossover / crossover if crossover > 0 else math.inf
        if most <= _LEAST_BANDWIDTH_GAIN:
            no_room = "There is no room: the crossover is at a third of the resonance, or above it."
            return Proposal(name, [], no_room)
        factors = tuple(sorted({min(factor, most) for factor in factors}))
    return Proposal(name, _scaled_bandwidths(setup, factors), _UNKNOWN_SETTINGS)


def observer(case: CaseResult) -> Proposal:
    """Propose an observer, or another bandwidth for the one that the law has."""
    controller = case_of(case).setup.controller
    if controller.observer is None and controller.law is Impedance:
        why = "Not tried: an observer cancels the very forces that an impedance is to yield to."
        return Proposal("An observer", [], why)
    if controller.observer is None:
        name = "An observer"
        settings = controller.settings if is_built_in(controller.law) else {}
        omega = np.max(settings.get("omega", _USUAL_OMEGA))
        bandwidths = [omega, 2 * omega]
    elif symptoms.loop_failures(case):
        name = "A slower observer"
        bandwidths = [controller.observer / 2, controller.observer / 5]
    else:
        name = "A faster observer"
        bandwidths = [2 * controller.observer, 4 * controller.observer]
    key = "controller.observer.bandwidth"
    return Proposal(name, [{key: one_or_each(bandwidth, " rad/s")} for bandwidth in bandwidths])


def less_delay(case: CaseResult) -> Proposal:
    """Propose a shorter delay. One tick stays, since no real loop has less."""
    setup = case_of(case).setup
    shorter = {max(setup.delay_ticks // 2, 1), max(setup.delay_ticks // 4, 1), 1}
    options: list[Edits] = [
        {"loop.delay": f"{1000 * ticks * setup.period:.12g} ms"}
        for ticks in sorted(shorter, reverse=True)
        if ticks < setup.delay_ticks
    ]
    return Proposal("Less delay", options, only_if_it_cures=True)


def _truer_law(setup: Setup, loop_fails: bool) -> Edits:
    """Return the edits that add the unmodelled effects to the law's model."""
    controller = setup.controller
    settings = controller.settings
    changes: Edits = {}
    if not setup.models_the_payload:
        changes["controller.payload"] = "known"
    has_springs = setup.plant.flexibility or any(map(is_flexible, setup.true_joints()))
    if not controller.armature and not has_springs:
        changes["controller.armature"] = "true"
    if controller.law is PD and settings.get("compensate", "bias") != "bias":
        changes["controller.compensate"] = "bias"
    if controller.law is PD and "omega" in settings and not settings.get("scheduled"):
        at_start = np.diag(setup.model().mass_matrix(setup.move.start))
        targets = np.array([move.target for move in setup.moves])
        at_targets = np.diagonal(setup.model().mass_matrix(targets), axis1=1, axis2=2)
        if np.max(abs(np.log(at_targets / at_start))) > _INERTIA_CHANGE:
            changes["controller.scheduled"] = "true"
    is_coupled = len(setup.arm.joint_names) > 1
    is_diagonal = controller.law is FeedforwardPID and settings.get("inertia") != "full"
    if loop_fails and is_coupled and is_diagonal:
        changes["controller.inertia"] = "full"
    return changes


def _scaled_bandwidths(setup: Setup, factors: tuple[float, ...]) -> list[Edits]:
    """Return the edits that scale a built-in law's bandwidth by each of the factors."""
    settings = setup.controller.settings
    if not is_built_in(setup.controller.law) or setup.controller.law in (Setpoint, Admittance):
        return []
    if setup.controller.law is Impedance:
        return [_scaled_stiffness(settings["stiffness"], factor**2) for factor in factors]
    if "R" in settings:  # The bandwidth goes as the fourth root of Q / R.
        weights = [np.array(settings["R"]) / factor**4 for factor in factors]
        return [{"controller.R": _nested(weight)} for weight in weights]
    if "omega" in settings:
        return [{"controller.omega": one_or_each(factor * settings["omega"])} for factor in factors]
    return [
        {
            "controller.kp": one_or_each(factor**2 * settings["kp"]),
            "controller.kd": one_or_each(factor * settings["kd"]),
        }
        for factor in factors
    ]


def _scaled_stiffness(stiffness: Mapping[str, Array], factor: float) -> Edits:
    """Return the edit that multiplies an impedance's stiffness, linear and angular."""
    units = {"linear": " N/m", "angular": " N m/rad"}
    parts = {
        name: one_or_each(factor * np.asarray(values), units[name])
        for name, values in stiffness.items()
        if name == "linear" or np.any(values)
    }
    return {"controller.stiffness": parts}


def one_or_each(values: ArrayLike, unit: str = "") -> Edit:
    """Return one rounded value if all joints or axes share it, and otherwise a list of them."""
    texts = [f"{value:.4g}{unit}" for value in np.ravel(values)]
    return texts[0] if len(set(texts)) == 1 else texts


def _nested(values: Array) -> Edit:
    """Return a number, a vector or a matrix as rounded values in lists."""
    if values.ndim == 0:
        return repr(round_significant(float(values), 4))
    return [_nested(item) for item in values]
