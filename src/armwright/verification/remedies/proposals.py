"""Which remedies suit a failure, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import loop_changes, symptoms, task_changes
from armwright.verification.remedies.trials import Proposal, Trials

# Lower gains are the likelier cure for these.
_EFFORT_FAILURES = {"peak_torque", "saturation_time", "peak_acceleration", "peak_velocity", "speed"}


def proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield the remedies to try. Those of the controller come first, as they keep the task."""
    case = trials.case
    setup = case_of(case).setup
    if not symptoms.no_controller_can_cure(case):
        yield from _loop_proposals(case)
    elif setup.move.profile == "time-optimal":  # It is planned on the law's model.
        yield loop_changes.better_model(case)
    if "move_time" in case.failures:
        yield task_changes.faster_move(case)
    yield task_changes.looser_requirement(case)
    if obstacle := symptoms.path_obstacle(case):
        advice = f"Change the move's ends, or lead it around with move.via: {obstacle}."
        yield Proposal("Another path", [], advice)
    elif "move_time" not in case.failures and not symptoms.stands_still(setup.move):
        yield task_changes.slower_move(trials)
    if setup.plant.payload and (symptoms.overload(case) or symptoms.torque_shortage(case)):
        yield task_changes.lighter_payload(case)


def _loop_proposals(case: CaseResult) -> Iterator[Proposal]:
    yield loop_changes.better_model(case)
    damping = loop_changes.more_damping(case)
    if damping.options:
        yield damping
    more = loop_changes.more_bandwidth(case)
    less = loop_changes.less_bandwidth(case)
    if symptoms.loop_failures(case) or set(case.failures) <= _EFFORT_FAILURES:
        yield less
        yield replace(more, only_if_it_cures=True)
    else:
        yield more
        yield replace(less, only_if_it_cures=True)
    yield loop_changes.observer(case)
    yield loop_changes.less_delay(case)
