"""Which remedies suit a failure, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from armwright.controllers.settings import is_built_in
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import (
    drive_changes,
    drive_symptoms,
    loop_changes,
    symptoms,
    task_changes,
)
from armwright.verification.remedies.trials import Proposal, Trials


def proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield the remedies to try. Those of the controller come first, as they keep the task."""
    case = trials.case
    setup = case_of(case).setup
    if not symptoms.no_controller_can_cure(case):
        yield from _loop_proposals(case) if setup.output == "torque" else _drive_proposals(case)
    elif any(move.profile == "time-optimal" for move in setup.moves):
        yield loop_changes.better_model(case)  # Such a move is planned on the law's model.
    if setup.job is not None:
        return
    if "move_time" in case.failures:
        yield task_changes.faster_move(case)
    yield task_changes.looser_requirement(case)
    if obstacle := symptoms.path_obstacle(case):
        advice = f"Change the move's ends, or lead it around with move.via: {obstacle}."
        yield Proposal("Another path", [], advice)
    elif "move_time" not in case.failures and not symptoms.stands_still(setup.move):
        yield task_changes.slower_move(trials)
    lacks_torque = symptoms.overload(case) or symptoms.torque_shortage(case)
    is_too_heavy = "lost_steps" in case.failures or drive_symptoms.failed_joints(case, "rms_torque")
    if setup.plant.payload and (lacks_torque or is_too_heavy):
        yield task_changes.lighter_payload(case)
    if where_to_look := task_changes.stronger_motor(case):
        yield Proposal("Another motor or gear", [], where_to_look)


def _loop_proposals(case: CaseResult) -> Iterator[Proposal]:
    yield loop_changes.better_model(case)
    damping = loop_changes.more_damping(case)
    if damping.options:
        yield damping
    more = loop_changes.more_bandwidth(case)
    less = loop_changes.less_bandwidth(case)
    if symptoms.loop_failures(case) or symptoms.fails_only_on_effort(case):
        yield less
        yield replace(more, only_if_it_cures=True)
    else:
        yield more
        yield replace(less, only_if_it_cures=True)
    yield loop_changes.observer(case)
    yield loop_changes.less_delay(case)
    if drive_symptoms.error_floor(case) and (encoders := drive_changes.link_encoders(case)).options:
        yield encoders


def _drive_proposals(case: CaseResult) -> Iterator[Proposal]:
    """Yield the remedies for a law that leaves the feedback to the drives."""
    has_own_law = not is_built_in(case_of(case).setup.controller.law)
    higher = drive_changes.higher_gains(case)
    lower = drive_changes.lower_gains(case)
    damping = drive_changes.more_damping(case)
    if "lost_steps" in case.failures:  # A stepper has no gains.
        suited = []
    elif symptoms.loop_failures(case):
        suited = [drive_changes.lower_velocity_gain(case), damping, drive_changes.notch(case)]
        suited += [lower, replace(higher, only_if_it_cures=True)]
    elif symptoms.fails_only_on_effort(case):
        suited = [lower, damping]
    else:
        suited = [drive_changes.feedforward(case), drive_changes.integral_action(case)]
        if drive_symptoms.error_floor(case):
            suited.append(drive_changes.link_encoders(case))
        higher = replace(higher, only_if_it_cures=bool(symptoms.torque_shortage(case)))
        suited += [higher, damping, replace(lower, only_if_it_cures=True)]
    if has_own_law:
        suited.append(replace(loop_changes.better_model(case), only_if_it_cures=True))
    if has_own_law or not symptoms.loop_failures(case):  # `setpoint` is outside the drives' loops.
        suited += [loop_changes.less_delay(case), drive_changes.faster_commands(case)]
    yield from (proposal for proposal in suited if proposal.options)
