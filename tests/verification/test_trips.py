"""The hardware test plan's trips clear normal running, and keep within the arm's limits."""

import numpy as np
import pytest

import armwright as aw
from armwright.verification.report.hardware_plan import hardware_plan
from armwright.verification.report.trip_thresholds import trips

ARM = """\
version: 1
convention: standard
joints:
  - {name: turn, a: 0.3, mass: 2, range: [-1, 1.5], max_velocity: 2.178, max_torque: 29.99}
  - {name: lift, type: prismatic, mass: 1, range: [-0.1, 0.3], max_velocity: 1, max_torque: 100}
"""

STUDY = """\
version: 1
arm: arm.yaml
move: {from: [0, 0], to: [1, 0.2], duration: 1 s, settle: 0.5 s}
controller: {type: computed-torque, omega: 10}
"""

STEP = {"move.profile": "step", "move.to": [0.1, 0.02]}


@pytest.fixture
def verify(write):
    write("arm.yaml", ARM)
    return lambda changes: aw.verify(write("study.yaml", STUDY), changes)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"move.to": [0, 0]},
        {"move.to": [1, 0]},
        {"move.to": [0, 0], "requirements.tracking_error": 0},
        {"move.duration": "0.5 s"},
        {"controller.omega": 3000},
        {"plant.payload": "50 kg"},
        {"requirements.tracking_error": 100},
        STEP,
        STEP | {"controller.omega": 3000},
    ],
    ids=str,
)
def test_trips_as_printed_are_neither_zero_nor_beyond_the_limits(verify, changes):
    rows = hardware_plan(verify(changes))["safety"].rows
    error, speed, torque = np.array([[float(x.split()[0]) for x in row[2:]] for row in rows]).T
    assert (error >= [5, 0.5]).all() and (error <= [1250, 200]).all()
    assert (speed >= [0.05, 0.005]).all() and (speed <= [2.178, 1]).all()
    assert list(torque) == [29.9, 100]


@pytest.mark.parametrize(
    "changes",
    [
        {"move.to": [0, 0], "loop.noise": [2e-3, 2e-4], "loop.velocity_filter": 0.05},
        {"move.to": [0.2, 0], "loop.encoder": [0.01, 1e-3], "loop.velocity_filter": 0.05},
        STEP,
        {"cases": "[{name: slow, set: {move.duration: 3 s}}, {name: fast}]"},
    ],
    ids=str,
)
def test_what_the_encoders_show_in_a_passing_case_sets_off_no_trip(verify, changes):
    result = verify(changes)
    found = trips(result.cases)
    assert result.passed and not found.notes
    for case in result.cases:
        loop = case._case.setup.loop
        gain = loop.velocity_filter or 1
        speed = np.zeros(2)
        for difference in np.diff(case.run.measured, axis=0):
            speed += gain * (difference * loop.rate - speed)
            assert (abs(speed) < found.speed).all()
        assert (abs(case.run.measured - case.run.reference) < found.following_error).all()
        assert (found.following_error > 2 * loop.encoder).all()


def test_a_trip_that_the_limit_holds_inside_the_noise_has_a_note(verify):
    (note,) = trips(verify({"loop.encoder": [0.01, 0]}).cases).notes
    assert note.startswith("The measured speed of turn can set off its trip")


def test_an_unstable_run_does_not_widen_the_trips(verify):
    found = trips(verify({"controller.omega": 3000, "requirements.tracking_error": 0.004}).cases)
    assert list(found.following_error) == [0.008, 0.008]
    assert found.speed[1] == pytest.approx(1.2 * 1.875 * 0.2)


def test_the_plan_asks_no_move_of_an_arm_that_stands_still(verify, tmp_path):
    verify({"move.to": [0, 0]}).write_report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "Hold the pose" in text and "Make the move" not in text
