"""Advice for an arm with drives: it suits them, and its cures replay."""

import shlex

import pytest
from support.drives import CASCADE, GEARED, WEIGHT, pendulum
from support.studies import run

import armwright as aw
from armwright.verification.case_result import case_of
from armwright.verification.judged_study import study_of
from armwright.verification.remedies.advice import advise, first_cure, hardware_lines
from armwright.verification.remedies.causes import find_cause
from armwright.verification.remedies.drive_changes import faster_rates
from armwright.verification.remedies.proposals import proposals
from armwright.verification.remedies.trials import Trials

CURVE = "speed_torque: [[0, 0.4 Nm], [1000 rpm, 0.4 Nm], [3000 rpm, 0.1 Nm]]"
DRIVEN = f"{GEARED}, motor: {{{CURVE}, rated_torque: 0.05 Nm}}, drive: {{{CASCADE}}}"
STUDY = """\
version: 1
arm: pendulum.yaml
move: {from: [0], to: [1], duration: 1 s, settle: 2 s}
controller: {type: setpoint}
"""


@pytest.fixture
def verify(write):
    def verify(keys, rest, changes=None):
        pendulum(write, keys)
        return aw.verify(write("study.yaml", STUDY + rest), changes)

    return verify


def trials_of(result):
    return Trials(study_of(result), result.cases[0])


def replayed_cure(result):
    """Return the first cure, once its options have made the study pass on the command line."""
    cure = first_cure(result, result.cases[0])
    assert run("verify", study_of(result).path, *shlex.split(cure.options)).exit_code == 0
    return cure


def test_every_option_can_be_read_and_none_is_for_a_torque_law(verify):
    rest = "loop: {rate: 250 Hz, delay: 8 ms}\nrequirements: {tracking_error: 0.1 mrad}"
    result = verify(DRIVEN, rest)
    trials = trials_of(result)
    options = [edits for proposal in proposals(trials) for edits in proposal.options]
    for edits in options:
        trials.read(edits)
    sections = {key.partition(".")[0] for edits in options for key in edits}
    assert sections == {"joints", "loop", "requirements", "move"}
    assert faster_rates(case_of(result.cases[0]).setup) == [500, 1000]


def test_a_motor_that_is_too_slow_is_named_and_the_move_is_slowed(verify):
    rest = "requirements: {speed_torque_reserve: 10 %}"
    result = verify(DRIVEN, rest, {"move.duration": "0.5 s"})
    assert find_cause(trials_of(result)).endswith("rpm, where it has none.")
    assert "armwright size" in hardware_lines(result.cases[0])[0]
    remedies = [proposal.name for proposal in proposals(trials_of(result))]
    assert remedies[-2:] == ["A slower move", "Another motor or gear"]


@pytest.mark.parametrize("rest", ["joints: {hinge: {gear_ratio: 100}}", "plant: {armature: 0.1}"])
def test_a_study_that_size_would_refuse_is_not_sent_there(verify, rest):
    result = verify(
        DRIVEN, rest + "\nrequirements: {speed_torque_reserve: 10 %}", {"move.duration": "0.5 s"}
    )
    assert "give each a case" in hardware_lines(result.cases[0])[0]


def test_the_rated_torque_is_not_loosened_and_no_gain_is_tried_against_the_weight(verify):
    (advice,) = advise(verify(DRIVEN, "requirements: {rms_torque: 100 %}"))
    assert advice.cause.startswith("Heat limits it")
    looser, slower, other = advice.remedies
    assert "whose limit is 5 N m" in looser.outcome
    assert not looser.cures and not slower.cures
    assert "armwright size" in other.outcome


@pytest.mark.slow
def test_feedforward_cures_a_lag_even_if_only_the_true_drive_lacks_it(verify):
    rest = (
        "plant: {joints: {hinge: {drive: {feedforward: 0}}}}\nrequirements: {tracking_error: 0.01}"
    )
    result = verify(DRIVEN, rest)
    assert replayed_cure(result).edits == {"plant.joints.hinge.drive.feedforward": "100 %"}
    assert find_cause(trials_of(result)).startswith("Feedforward limits it")


@pytest.mark.slow
@pytest.mark.parametrize("gain", [8, 3000])
def test_an_unstable_cascade_gets_a_gain_that_replays(verify, gain):
    result = verify(
        f"{GEARED}, drive: {{{CASCADE}}}", "", {"joints.hinge.drive.velocity_gain": gain}
    )
    assert result.cases[0].failures == ("stability",)
    assert list(replayed_cure(result).edits) == ["joints.hinge.drive.velocity_gain"]


@pytest.mark.slow
def test_the_floor_of_a_final_error_is_the_sum_of_its_closed_forms(verify):
    keys = f"{GEARED}, gear: {{stiffness: 2000, backlash: 2 mrad}}"
    keys += ", drive: {type: servo, stiffness: 1000, damping: 40}"
    result = verify(keys, "requirements: {final_error: 3 mrad}", {"move.from": [1], "move.to": [0]})
    assert result.cases[0].metrics["final_error"][0] == pytest.approx(WEIGHT * 1.5e-3 + 1e-3, 1e-3)
    assert find_cause(trials_of(result)) == (
        "Statics limit it: at rest under 9.81 N m, 'hinge' is off by up to 9.81 mrad of servo sag "
        "and 4.9 mrad of gear twist and 1 mrad of backlash, and no feedback from the motor can "
        "see the gear's part."
    )


@pytest.mark.slow
def test_lost_steps_are_cured_by_a_slower_move(verify):
    keys = "gear_ratio: 10, rotor_inertia: 1e-4, damping: 5"
    keys += ", drive: {type: stepper, holding_torque: 1.8}"
    result = verify(keys, "", {"move.duration": "0.6 s"})
    assert result.cases[0].failures == ("lost_steps",)
    assert replayed_cure(result).name == "A slower move"
    overloaded = verify(keys, "", {"move.duration": "0.6 s", "plant.payload": 3})
    assert find_cause(trials_of(overloaded)).endswith(
        "hold the arm still, and its limit is 18 N m."
    )
