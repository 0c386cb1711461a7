"""Which remedies suit a failure, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from armwright.verification.remedies import loop_changes, symptoms, task_changes
from armwright.verification.remedies.trials import Proposal, Trials
from armwright.verification.results import CaseResult

_OF_EFFORT = {"peak_torque", "saturation_time", "peak_acceleration", "peak_velocity", "speed"}


def proposals(trials: Trials) -> Iterator[Proposal]:
    """Changes to the controller come first, since they leave the task as it is."""
    case = trials.case
    if not symptoms.no_controller_can_cure(case):
        yield from _of_the_loop(case)
    elif case._case.setup.move.profile == "time-optimal":  # It is planned on the law's model.
        yield loop_changes.better_model(case)
    if "move_time" in case.failures:
        yield task_changes.faster_move(case)
    yield task_changes.looser_requirement(case)
    if obstacle := symptoms.path_obstacle(case):
        advice = f"Change the move's ends, or lead it around with move.via: {obstacle}."
        yield Proposal("Another path", [], advice)
    elif "move_time" not in case.failures and not symptoms.stands_still(case._case.setup.move):
        yield task_changes.slower_move(trials)
    if case._case.setup.plant.payload and (
        symptoms.overload(case) or symptoms.torque_shortage(case)
    ):
        yield task_changes.lighter_payload(case)


def _of_the_loop(case: CaseResult) -> Iterator[Proposal]:
    yield loop_changes.better_model(case)
    damping = loop_changes.more_damping(case)
    if damping.options:
        yield damping
    likely = loop_changes.more_bandwidth(case)
    unlikely = loop_changes.less_bandwidth(case)
    if symptoms.loop_failures(case) or set(case.failures) <= _OF_EFFORT:
        likely, unlikely = unlikely, likely
    yield likely
    yield replace(unlikely, only_if_it_cures=True)
    yield loop_changes.observer(case)
    yield loop_changes.less_delay(case)
