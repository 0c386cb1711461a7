"""Which remedies suit a failure, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from armwright.controllers.settings import is_built_in
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import (
    contact_changes,
    contact_symptoms,
    cycle_changes,
    drive_changes,
    drive_symptoms,
    intended_contacts,
    loop_changes,
    obstacle_causes,
    requirement_changes,
    symptoms,
    task_changes,
    timing_changes,
)
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.trials import Proposal, Trials


def proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield the remedies to try. Those of the controller come first, as they keep the task."""
    offered: list[list[Edits]] = []
    for proposal in _all_proposals(trials):
        if not proposal.options or proposal.options not in offered:
            offered.append(proposal.options)
            yield proposal


def _all_proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield them all. One that suits the contact may come again among the general ones."""
    case = trials.case
    setup = case_of(case).setup
    touch = intended_contacts.touch_advice(case, steps_have_moved=trials.steps_have_moved)
    is_planned = intended_contacts.planned_contact(case) is not None
    if touch and is_planned:
        yield Proposal("An intended contact", [], touch)
    if not symptoms.no_controller_can_cure(case):
        yield from _controller_proposals(trials)
    elif any(move.profile == "time-optimal" for move in setup.moves):
        yield loop_changes.better_model(case)  # Such a move is planned on the law's model.
    # A later touch would only come after the push, and pass for its detection.
    if len(case.failures) > 1 or not contact_symptoms.contact_sets_off_the_alarm(case):
        yield from _timing_proposals(trials)
    if (softer := contact_changes.softer_surface(case)).options:
        yield softer
    if touch and not is_planned:
        yield Proposal("An intended contact", [], touch)
    if mounted := obstacle_causes.mounted_link(case):
        yield Proposal("A mounted link" if touch else "An intended contact", [], mounted)
    lacks_torque = symptoms.overload(case) or symptoms.torque_shortage(case)
    is_too_hot = drive_symptoms.failed_joints(case, "rms_torque")
    is_too_heavy = bool(lacks_torque or is_too_hot or "lost_steps" in case.failures)
    if setup.plant.payload and is_too_heavy:
        yield task_changes.lighter_payload(case)
    lighter = task_changes.lighter_parts(case)
    if lighter.options and (is_too_heavy or not symptoms.no_controller_can_cure(case)):
        yield replace(lighter, only_if_it_cures=not is_too_heavy)
    if where_to_look := task_changes.stronger_motor(case):
        yield Proposal("Another motor or gear", [], where_to_look)


def _controller_proposals(trials: Trials) -> Iterator[Proposal]:
    case = trials.case
    yield from contact_changes.proposals(trials)
    if contact_symptoms.fails_only_on_forces(case):
        return
    commands_torque = case_of(case).setup.output == "torque"
    yield from _loop_proposals(case) if commands_torque else _drive_proposals(case)


def _timing_proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield the remedies that change the reference or a limit."""
    case = trials.case
    if "move_time" in case.failures:
        yield timing_changes.faster_move(case)
    if "cycle_time" in case.failures:
        yield cycle_changes.shorter_cycle(case)
    if (earlier := timing_changes.earlier_arrival(case)).options:
        yield earlier
    if symptoms.may_need_to_settle(case):
        settling = timing_changes.longer_settling(trials)
        if settling.options:
            yield settling
    is_too_slow = not {"move_time", "cycle_time"}.isdisjoint(case.failures)
    obstacle = symptoms.path_obstacle(case)
    swing = symptoms.planned_swing(case)
    fails_at_any_pace = bool(obstacle or swing or obstacle_causes.reference_too_close(case))
    if swing:
        advice = f"Move the points of the path, or stop at one in a step of a job: {swing}."
        yield Proposal("A path that stays short of its target", [], advice)
    has_a_move_to_slow = bool(timing_changes.steps_to_slow(case))
    can_slow_down = has_a_move_to_slow and not (fails_at_any_pace or is_too_slow)
    slows_first = "peak_tool_speed" in case.failures  # Such a limit is often one of safety.
    if can_slow_down and slows_first:
        yield timing_changes.slower_move(trials)
    yield requirement_changes.looser_requirement(case)
    if can_slow_down and not slows_first:
        slower = timing_changes.slower_move(trials)
        yield replace(slower, only_if_it_cures=contact_symptoms.fails_only_on_forces(case))
    if obstacle and case_of(case).setup.job is None:
        advice = f"Change the move's ends, or lead it around with move.via: {obstacle}."
        yield Proposal("Another path", [], advice)
    elif obstacle:
        advice = f"Change the step's ends, or lead it around with its `via`: {obstacle}."
        yield Proposal("Another path", [], advice)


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
    if _may_be_off_at_rest(case) and (encoders := drive_changes.link_encoders(case)).options:
        yield encoders


def _may_be_off_at_rest(case: CaseResult) -> bool:
    return "tool_final_error" in case.failures or drive_symptoms.error_floor(case) is not None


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
        if _may_be_off_at_rest(case):
            suited.append(drive_changes.link_encoders(case))
        higher = replace(higher, only_if_it_cures=bool(symptoms.torque_shortage(case)))
        suited += [higher, damping, replace(lower, only_if_it_cures=True)]
    if has_own_law:
        suited.append(replace(loop_changes.better_model(case), only_if_it_cures=True))
    if has_own_law or not symptoms.loop_failures(case):  # `setpoint` is outside the drives' loops.
        suited += [loop_changes.less_delay(case), drive_changes.faster_commands(case)]
    yield from (proposal for proposal in suited if proposal.options)
