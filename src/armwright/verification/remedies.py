"""For a case that fails: what limits the design, and what each remedy does, by simulating it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from armwright.controllers import PD, FeedforwardPID, is_built_in
from armwright.motion import least_duration
from armwright.parsing import InputError
from armwright.simulation import Setup
from armwright.verification.matrix import worst_cells
from armwright.verification.requirements import MARGIN_METRICS, METRICS
from armwright.verification.results import CaseResult, StudyResult
from armwright.verification.stability import judged
from armwright.verification.study import variant

MOST_CASES = 10
_MOST_STEPS = 500_000  # Past this a run is not repeated for the sake of advice.
Changes = dict[str, str]


@dataclass(frozen=True)
class Remedy:
    name: str
    changes: Changes
    outcome: str
    cures: bool = False


@dataclass(frozen=True)
class Advice:
    case: str
    failures: tuple[str, ...]
    cause: str
    remedies: list[Remedy]


def advise(result: StudyResult) -> list[Advice]:
    """Surprises first, and then the failures that the study expects."""
    failed = sorted((case for case in result.cases if not case.passed), key=lambda c: c.as_expected)
    return [_advice(case, result._study.path.parent) for case in failed[:MOST_CASES]]


def crossover(case: CaseResult) -> float:
    """The highest of any joint along the move, in rad/s; NaN if the loop can't be
    differentiated."""
    return float(case.margins.metrics["crossover"].max()) if case.margins else math.nan


def _advice(case: CaseResult, folder: Path) -> Advice:
    setup, is_too_fast = case._case.setup, bool({"stability", *MARGIN_METRICS} & set(case.failures))

    def tried(name: str, options: list[Changes], otherwise: str) -> Remedy:
        return _best(case, name, options, folder) if options else Remedy(name, {}, otherwise)

    model = tried(
        "A better model",
        [c for c in [_better_model(setup, is_too_fast)] if c],
        "The law's model is the true arm already.",
    )
    if any(key.startswith("plant.") for key in model.changes):
        caveat = "This gives the arm its model's values, which flatters a heavier or stiffer one."
        model = replace(model, outcome=f"{model.outcome} {caveat}")
    options, why_none = _other_bandwidths(setup, is_too_fast, crossover(case))
    bandwidth = tried("Less bandwidth" if is_too_fast else "More bandwidth", options, why_none)
    observer = tried("An observer", _observers(setup), "It has one already.")
    slower = tried("A slower move", _slower(setup), "")
    remedies = [model, bandwidth, observer, _looser(case), slower]
    return Advice(case.name, case.failures, _cause(case, model, bandwidth), remedies)


def _cause(case: CaseResult, model: Remedy, bandwidth: Remedy) -> str:
    setup, metrics = case._case.setup, case.metrics
    saturated = [
        name
        for name, t in zip(setup.arm.joint_names, metrics["saturation_time"], strict=True)
        if t > 0
    ]
    if "reference" in case.failures:
        return (
            "The move limits it: it asks for more speed or acceleration than the arm is rated for."
        )
    if np.any(metrics.get("torque_reserve", np.zeros(1)) < 0) or set(case.failures) <= {
        "torque_reserve",
        "required_torque",
    }:
        return (
            "Torque limits it: the move itself needs more than is allowed, whatever the controller."
        )
    if "stability" in case.failures:
        lag = (
            "the joints' resonance"
            if setup.plant.flexibility
            else "its delay, its hold and its velocity filter"
        )
        return f"Stability limits it: the loop can't carry these gains through {lag}."
    if MARGIN_METRICS.keys() & case.failures and not model.cures:
        return "Robustness limits it: the loop crosses over too high for its lags or resonances."
    if model.cures:
        return "The model limits it: once the law knows the true arm, the case passes."
    if saturated:
        return (
            f"Torque limits it, at least in part: the demand is clipped on {', '.join(saturated)}."
        )
    if bandwidth.cures:
        return "Bandwidth limits it: the feedback is too slow for this move and these requirements."
    return "Neither the model nor the bandwidth alone explains it: the requirement is tight."


def _best(case: CaseResult, name: str, options: list[Changes], folder: Path) -> Remedy:
    """The first option that cures the case, or else the one that comes nearest."""
    if (
        not case.run.compiled
        or len(case.run.t) * case._case.setup.period / case.run.step > _MOST_STEPS
    ):
        return Remedy(name, options[0], "Not tried, since this case is slow to run.")
    found: list[tuple[float, Remedy]] = []
    for changes in options:
        try:
            other = variant(case._case, changes | {"simulation.engine": "native"}, folder)
            run = other.simulator(other.integrator, ()).run()
        except InputError as error:
            found.append((-math.inf, Remedy(name, changes, f"Can't be run: {error.problem}.")))
            continue
        trial = judged(replace(other, expect_failure=()), run)[0]
        cells = worst_cells(trial)
        names = (trial.failures or case.failures)[: 1 if run.has_stopped else None]
        values = ", ".join(
            f"{name} {cells[name].value}" if name in cells else name for name in names
        )
        outcome = (
            f"Still fails: {values}."
            if not trial.passed
            else "Passes."
            if case.faults
            else f"Passes: {values}."
        )
        remedy = Remedy(name, changes, outcome, trial.passed)
        if trial.passed:
            return remedy
        margins = np.nan_to_num([check.margin for check in trial.checks], nan=-1e3, neginf=-1e3)
        found.append((margins.clip(None, 0).sum() - 1e6 * len(trial.faults), remedy))
    return max(found, key=lambda pair: pair[0])[1]


def _better_model(setup: Setup, margins_fail: bool) -> Changes:
    """A model that knows the true friction and masses is tried as an arm that has the model's."""
    controller, plant = setup.controller, setup.plant
    wanted = {
        "controller.payload": "known" * (controller.payload not in ("known", plant.payload)),
        "controller.armature": "true" * (not controller.armature and not plant.flexibility),
        "controller.compensate": "bias"
        * (controller.law is PD and controller.settings.get("compensate", "bias") != "bias"),
        "plant.mass_scale": "1" * (plant.mass_scale != 1),
        "plant.friction_scale": "1" * (plant.friction_scale != 1),
    }
    if (
        controller.law is PD
        and "omega" in controller.settings
        and not controller.settings.get("scheduled")
    ):
        start, target = (
            np.diag(setup.model().mass_matrix(q)) for q in (setup.move.start, setup.move.target)
        )
        wanted["controller.scheduled"] = "true" * bool(np.max(abs(np.log(target / start))) > 0.4)
    if controller.law is FeedforwardPID and margins_fail:
        wanted["controller.inertia"] = "full" * (controller.settings.get("inertia") != "full")
    return {key: value for key, value in wanted.items() if value}


def _other_bandwidths(
    setup: Setup, is_too_fast: bool, crossing: float
) -> tuple[list[Changes], str]:
    settings, flexibility = setup.controller.settings, setup.plant.flexibility
    if not is_built_in(setup.controller.law):
        return [], "Not tried: only you know which of this law's settings set its bandwidth."
    factors = [0.7, 0.5, 0.3, 0.1] if is_too_fast else [1.25, 1.5, 2.0]
    if "R" in settings:  # The bandwidth goes as the fourth root of Q / R.
        return [
            {"controller.R": json.dumps((np.array(settings["R"]) / f**4).tolist())} for f in factors
        ], ""
    if "omega" not in settings:
        return [
            {
                "controller.kp": _listed(f * f * settings["kp"]),
                "controller.kd": _listed(f * settings["kd"]),
            }
            for f in factors
        ], ""
    if flexibility and not is_too_fast:
        most = float(np.min(flexibility.resonance)) / 3 / max(crossing, 1e-9)
        factors = sorted({min(factor, most) for factor in factors if most > 1.02})
    options = [{"controller.omega": _listed(factor * settings["omega"])} for factor in factors]
    return options, "There is no room: the crossover is at a third of the resonance, or above it."


def _observers(setup: Setup) -> list[Changes]:
    if setup.controller.observer is not None:
        return []
    omega = (
        np.max(setup.controller.settings.get("omega", 20.0))
        if is_built_in(setup.controller.law)
        else 20.0
    )
    return [{"controller.observer.bandwidth": f"{factor * omega:.3g} rad/s"} for factor in (1, 2)]


def _looser(case: CaseResult) -> Remedy:
    name = "A looser requirement"
    failed = [check for check in case.checks if not check.passed]
    if case.faults or any(math.isnan(check.value) for check in failed):
        return Remedy(name, {}, "No limit excuses a fault, or a metric with no value.")
    changes = {}
    for requirement in dict.fromkeys(check.requirement for check in failed):
        values = [check.value for check in failed if check.requirement == requirement]
        limit = 0.9 * min(values) if METRICS[requirement].is_lower_bound else 1.1 * max(values)
        if limit < 0:
            return Remedy(name, {}, f"No limit excuses a negative {requirement}.")
        unit = {"gain_margin": " dB", "crossover": " rad/s"}.get(requirement, "")
        changes[f"requirements.{requirement}"] = f"{limit:.3g}{unit}"
    return Remedy(
        name, changes, "Passes with a tenth to spare, if the task allows it. In SI.", True
    )


def _slower(setup: Setup) -> list[Changes]:
    move = setup.move
    if move.profile == "time-optimal":
        return [{"move.reserve": f"{1 - (1 - move.reserve) * f:.2g}"} for f in (0.8, 0.6)]
    if move.profile == "step":
        return [
            {"move.profile": "quintic", "move.duration": f"{move.settle / f:.3g} s"} for f in (4, 2)
        ]
    duration = max(move.duration, least_duration(move, setup.arm))
    return list(_longer(duration))


def _longer(duration: float) -> Iterator[Changes]:
    """The requirement on the move's time has to give way with it."""
    for factor in (1.25, 1.5, 2.0, 3.0):
        seconds = f"{factor * duration:.3g} s"
        yield {"move.duration": seconds, "requirements.move_time": seconds}


def _listed(values: np.typing.ArrayLike) -> str:
    texts = [f"{value:.4g}" for value in np.ravel(values)]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
