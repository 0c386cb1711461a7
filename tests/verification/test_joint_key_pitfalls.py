"""Joints' keys that could pass a design wrongly, or be ignored, and how data sheets are typed."""

import math

import numpy as np
import pytest

import armwright as aw
from armwright.verification.campaign.campaign import space_of
from armwright.verification.study import read_study
from armwright.verification.tuning.tuned_text import tuned_text

PLAIN = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.3 s, settle: 0.05 s}
controller: {type: computed-torque, omega: 30 rad/s}
"""
SERVOS = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.3 s, settle: 0.05 s}
controller: {type: setpoint}
joints:
  shoulder: {drive: {type: servo, stiffness: 2000, damping: 80}}
  elbow: {drive: {type: servo, stiffness: 500, damping: 10}}
"""
TIME_OPTIMAL = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], profile: time-optimal}
controller: {type: computed-torque, omega: 30 rad/s, payload: known}
joints: {shoulder: {max_acceleration: 3}, elbow: {max_acceleration: 3}}
"""
SLIPS = """\
import numpy as np


class Slips:
    unit = "rad"

    def __init__(self, context):
        pass

    def initial_state(self, sample):
        return np.zeros(2)

    def step(self, state, sample):
        return np.maximum(state, abs(sample.q))

    def result(self, state):
        return state
"""
MOVE = aw.Move([0, 0.5], [0.2, 0.7], duration=0.3, settle=0.05)


@pytest.fixture
def study(write):
    def read(text, changes=None):
        return read_study(write("study.yaml", text), changes or {})

    return read


def test_a_range_that_retimes_the_move_only_near_its_end_is_refused(study):
    vary = """vary:
      joints.elbow.damping: {from: 0, to: 0.1}
      joints.shoulder.max_torque: {from: 22.5, to: 200}
    """
    with pytest.raises(aw.InputError, match="max_torque can't take a range"):
        space_of(study(TIME_OPTIMAL + vary))


def test_a_range_that_leaves_the_timing_alone_is_taken(study):
    space = space_of(study(TIME_OPTIMAL + "vary: {joints.shoulder.max_torque: {from: 60, to: 90}}"))
    assert space.labels == ["joints.shoulder.max_torque"]


@pytest.mark.parametrize(
    "rest, changes, winner",
    [
        (
            "plant: {joints: {elbow: {drive: {stiffness: 400}}}}",
            {"joints.elbow.drive.stiffness": 9},
            "plant.joints.elbow",
        ),
        (
            "plant: {joints: {elbow: {actuator: mx-64}}}\nvary: {joints: {Elbow.friction: [0, 1]}}",
            {},
            "plant.joints.elbow",
        ),
        (
            "plant: {armature: 0.1}\ntune: {joints.elbow.armature: {from: 0, to: 1}}",
            {},
            "plant.armature",
        ),
        (
            "plant: {armature: 0.1}\ncases: [{set: {joints.elbow.armature: 1}}]",
            {},
            "plant.armature",
        ),
        ("plant: {joints: {elbow: {mass: 2}}}", {"joints.elbow.drive.stiffness": 9}, None),
    ],
)
def test_a_key_that_the_plant_overrides_has_a_notice(study, rest, changes, winner):
    notices = [text for text in study(SERVOS + rest, changes).notices if "true arm" in text]
    assert [text.partition("since ")[2] for text in notices] == (
        [f"{winner} gives that value"] if winner else []
    )


def test_sensors_that_setpoint_does_not_read_have_a_notice(study):
    loop = "loop: {encoder: 10 mrad, noise: 1 mrad}"
    with_sensors = study(SERVOS + loop)
    assert [text.split()[0] for text in with_sensors.notices[:2]] == ["loop.encoder", "loop.noise"]
    assert np.array_equal(with_sensors.base.run().q, study(SERVOS).base.run().q)
    assert not any("setpoint" in text for text in study(PLAIN + loop).notices)


def test_one_joints_scale_changes_over_a_list(study):
    text = PLAIN + "plant: {mass_scale: [1.1, 1.2]}\n"
    change = {"plant.mass_scale.elbow": 1.5}
    in_a_case = study(text + "cases: [{set: {plant.mass_scale.elbow: 1.5}}]").cases[0]
    tuned = study(tuned_text(study(text), change)).base
    for case in (study(text, change).base, in_a_case, tuned):
        assert list(case.setup.plant.mass_scale) == [1.1, 1.5]
    space = space_of(study(text + "vary: {plant.mass_scale.elbow: {from: 1, to: 2}}"))
    assert list(space.cases[0].setup.plant.mass_scale) == [1.1, 1.5]


def test_one_direction_of_friction_amends_the_other(study):
    changes = {"joints.elbow.friction": 1, "plant.joints.elbow.friction.negative": 3}
    assert study(PLAIN, changes).base.setup.true_joints()[1].friction == (1, 3)


def test_a_batch_refuses_two_keys_for_one_number():
    law = aw.Controller(aw.ComputedTorque, {"omega": 30.0})
    simulator = aw.Simulator(aw.load_arm("two-link"), MOVE, law)
    with pytest.raises(aw.InputError, match=r"together with joints\.elbow\.rotor_inertia"):
        simulator.run_batch({"joints.elbow.armature": [0.1], "joints.elbow.rotor_inertia": [0.2]})


@pytest.mark.slow
def test_a_users_metric_may_be_named_lost_steps_unless_a_joint_has_a_stepper(write):
    write("slips.py", SLIPS)
    rest = (
        "metrics: {lost_steps: slips.py:Slips}\nrequirements: {lost_steps: 0.8 rad}\nsamples: 4\n"
    )
    vary = "vary: {move.to: {from: [0.2, 0.7], to: [0.2, 0.9]}}"
    campaign = aw.verify(write("study.yaml", PLAIN + rest + vary)).campaign
    assert campaign.failures == {"lost_steps": campaign.failed}
    assert campaign.worst["lost_steps"].check.value == pytest.approx(0.9, abs=0.02)
    stepper = {"joints.elbow.drive": {"type": "stepper", "holding_torque": 9}}
    with pytest.raises(aw.InputError, match="already a check named 'lost_steps'"):
        aw.verify(write("study.yaml", SERVOS + rest), stepper)


@pytest.mark.parametrize(
    "key, typed, fix",
    [
        ("friction", {"load_friction": "5 %"}, "Move it out, beside `friction`"),
        ("drive", {"type": "servo", "stiffness": 9, "encoder": "12 bit"}, "'4096 counts' for 12"),
        ("gear.efficiency", 1.2, "than 100 %. Give 100 % or less."),
        ("actuator", None, "can't be removed from the arm's file"),
        ("gear.stiffness", "16,000 Nm/rad", "Write '16000 Nm/rad' if it separates thousands"),
        ("gear.efficiency", "0,750", "Write a decimal point, as in '0.750'"),
        ("gear.stiffness", "1.6 x 10⁴ Nm/rad", "Write it as '1.6e4 Nm/rad'"),
        ("armature", "0.26 x10^-4 kg m²", "Write it as '0.26e-4 kg m²'"),
        ("gear_ratio", "100:1", "one of the joint: 100,"),
        ("gear_ratio", "1/50", "one of the joint: 50,"),
    ],
)
def test_a_data_sheets_form_gets_a_fix_that_keeps_its_value(study, key, typed, fix):
    with pytest.raises(aw.InputError) as caught:
        study(PLAIN, {f"joints.elbow.{key}": typed})
    assert fix in str(caught.value)


@pytest.mark.parametrize(
    "speed, play", [("r/min", "arc-min"), ("min-1", "arc min"), ("min⁻¹", "'"), ("1/min", "arcmin")]
)
def test_a_data_sheets_units_are_read(study, speed, play):
    keys = {
        "motor.speed_torque": [[f"3000 {speed}", 2]],
        "gear.backlash": f"3 {play}",
        "armature": 1,
    }
    changes = {f"joints.elbow.{key}": value for key, value in keys.items()}
    joint = study(PLAIN, changes).base.setup.true_joints()[1]
    assert joint.motor.speed_torque[0] == pytest.approx((100 * math.pi, 2))
    assert joint.gear.backlash == pytest.approx(math.radians(0.05))


def test_a_speed_in_python_is_in_si_however_high():
    law = aw.Controller(aw.ComputedTorque, {"omega": 30.0})
    plant = aw.Plant(joints={"elbow": {"motor": {"speed_torque": [[0, 1.0], [3000.0, 1.0]]}}})
    run = aw.simulate(aw.load_arm("two-link"), MOVE, law, plant=plant)
    assert abs(run.torque[:, 1]).max() == pytest.approx(1.0)


@pytest.mark.parametrize("section", ["joints", "plant.joints"])
def test_a_curve_that_is_likely_in_rpm_gets_a_notice(write, section):
    path = write("study.yaml", PLAIN + "requirements: {final_error: 1 mrad}")
    key = f"{section}.elbow.motor.speed_torque"
    (notice,) = read_study(path, {key: [[0, 2], [3000, 2]]}).notices
    assert "3000 rad/s, which is 28,648 rpm" in notice
    assert read_study(path, {key: [[0, 2], ["30000 rpm", 2]]}).notices == ()


def test_an_error_about_a_gear_points_to_where_it_was_given(write):
    with pytest.raises(aw.InputError, match="its motor no inertia") as refusal:
        read_study(write("study.yaml", PLAIN), {"plant.joints.elbow.gear.backlash": "1 arcmin"})
    assert refusal.value.file.startswith("--set plant.joints.elbow.gear.backlash")
    write("arm.yaml", "version: 1\nfrom: two-link\njoints: [{name: elbow, gear: {backlash: 1e-3}}]")
    with pytest.raises(aw.InputError, match=r"arm.yaml:3: .*its motor no inertia"):
        read_study(write("study.yaml", PLAIN), {"arm": "arm.yaml"})


def test_a_width_that_python_and_a_file_would_read_differently_is_refused(two_link):
    drive = {"type": "cascade", "velocity_gain": 9, "notch": {"frequency": 300, "width": 0.5}}
    plant = aw.Plant(joints={"elbow": {"drive": drive}})
    with pytest.raises(aw.InputError, match=r'Write "50 %" or "0\.5 rad/s"'):
        aw.Simulator(
            two_link, aw.Move([0, 0], [1, 1], 1.0), aw.Controller(aw.Setpoint), plant=plant
        )
