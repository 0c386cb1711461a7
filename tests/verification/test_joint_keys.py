"""A study's `joints` and `plant.joints`, scales for each joint, and payloads with a centre."""

import pickle
import re

import numpy as np
import pytest

import armwright as aw
from armwright.app.file_kinds import looks_like
from armwright.mechanics.arm import description_of
from armwright.simulation.simulator import runner_of
from armwright.verification.campaign.campaign import space_of
from armwright.verification.case import variant
from armwright.verification.study import read_study
from armwright.verification.tuning.tuned_text import tuned_text

PLAIN = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.3 s, settle: 0.05 s}
controller: {type: computed-torque, omega: 30 rad/s}
"""
DRIVEN = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.3 s, settle: 0.05 s}
controller: {type: setpoint}
joints:
  shoulder:
    gear_ratio: 50
    rotor_inertia: 1e-4
    motor: {rated_torque: 0.5 Nm}
    drive: {type: cascade, position_gain: 30, velocity_gain: 100, integral_time: 50 ms}
  elbow:  # The light one.
    gear_ratio: 50
    rotor_inertia: 2e-5
    motor: {rated_torque: 0.1 Nm}
    drive: {type: cascade, position_gain: 30, velocity_gain: 12, integral_time: 50 ms}
"""
ODD_NAMES = """\
version: 1
convention: standard
joints:
  - {name: Arm.1, a: 0.4, mass: 2, com: [-0.2, 0, 0], max_torque: 40}
  - {name: Upper Wrist, a: 0.3, mass: 1, com: [-0.1, 0, 0], max_torque: 20}
"""
MOVE = aw.Move([0, 0.5], [0.2, 0.7], duration=0.3, settle=0.05)
STATE = (np.array([0.3, 0.8]), np.array([0.05, -0.4]), np.array([1.0, 2.0]))


@pytest.fixture
def study(write):
    def read(text, changes=None):
        return read_study(write("study.yaml", text), changes or {})

    return read


def described(case, name):
    return description_of(case.setup.arm).joints[name]


def test_joints_amend_the_arm_as_an_arm_file_does(study, write):
    row = "name: elbow, mass: 2 kg, damping: 0.3, max_torque: 9, stribeck: {extra: 1, speed: 0.5}"
    in_a_file = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: two-link\njoints: [{{{row}}}]"))
    setup = study(PLAIN + f"joints: [{{{row}}}]").base.setup
    for arm in (setup.arm, setup.model(), setup.true_arm()):
        assert arm.inverse_dynamics(*STATE) == pytest.approx(in_a_file.inverse_dynamics(*STATE))
        assert list(arm.max_torque) == [40, 9]
    level = 0.4 + np.exp(-((0.4 / 0.5) ** 2))
    assert in_a_file.friction_torque(STATE[1])[1] == pytest.approx(-0.3 * 0.4 - level)


def test_plant_joints_leave_the_model_alone(study, two_link):
    setup = study(PLAIN + "plant: {joints: {elbow: {mass: 2 kg, friction: 0}}}").base.setup
    amended = study(PLAIN + "joints: {elbow: {mass: 2 kg, friction: 0}}").base.setup.arm
    assert setup.model().inverse_dynamics(*STATE) == pytest.approx(
        two_link.inverse_dynamics(*STATE)
    )
    assert setup.true_arm().inverse_dynamics(*STATE) == pytest.approx(
        amended.inverse_dynamics(*STATE)
    )


def test_a_plant_value_wins_while_the_described_one_varies(study):
    text = DRIVEN + "plant: {joints: {elbow: {drive: {position_gain: 30}, gear: {backlash: 1e-3}}}}"
    varied = {"drive.position_gain": 5.0, "gear.efficiency": 0.5, "gear_ratio": 100.0}
    setup = study(text).base.setup.with_values({f"joints.elbow.{k}": v for k, v in varied.items()})
    elbow = setup.true_joints()[1]
    assert elbow.drive.position_gain == 30
    assert (elbow.gear.backlash, elbow.gear.efficiency) == (1e-3, 0.5)
    assert elbow.armature == pytest.approx(0.2)


def test_a_change_keeps_the_other_keys_unless_they_conflict(study):
    read = study(DRIVEN, {"joints.elbow": "{drive: {position_gain: 9}, armature: 0.07}"})
    elbow = described(read.base, "elbow")
    assert (elbow.drive.position_gain, elbow.drive.velocity_gain, elbow.armature) == (9, 12, 0.07)
    servo = variant(read.base, {"joints.elbow.drive": "{type: servo, stiffness: 20}"}, read.folder)
    assert described(servo, "elbow").drive.stiffness == 20
    assert variant(read.base, {"plant.payload": 1}, read.folder).setup.arm is read.base.setup.arm


def test_names_with_capitals_dots_and_spaces(study, write):
    write("odd.yaml", ODD_NAMES)
    text = PLAIN.replace("two-link", "odd.yaml") + (
        "joints: [{name: Arm.1, damping: 0.2}]\n"
        "vary:\n"
        "  joints.arm.1.mass: {from: 1, to: 3}\n"
        "  plant.joints: {upper_wrist: {friction: {from: 0, to: 1}}}\n"
        "  plant.mass_scale.Arm.1: {from: 0.9, to: 1.1}\n"
    )
    read = study(text, {"joints.Arm.1.max_torque": "30 Nm"})
    assert (read.base.setup.arm.damping[0], read.base.setup.arm.max_torque[0]) == (0.2, 30)
    assert space_of(read).labels == [
        "joints.Arm.1.mass",
        "plant.joints.Upper Wrist.friction",
        "plant.mass_scale.Arm.1",
    ]


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("joints: {elbw: {mass: 1}}", "study.yaml:5: joints.elbw: unknown joint"),
        ("joints: {elbow: {mas: 1}}", "study.yaml:5: joints.elbow.mas: unknown key"),
        ("joints: {elbow: 3}", "study.yaml:5: joints.elbow: expected keys"),
        ("joints: {elbow: {mass: 1}, elbow.mass: 2}", "given twice"),
        ("plant: {joints: {elbow: {range: [0, 1]}}}", "Move it to `joints.elbow.range`"),
        ("plant: {joints: {elbow: {follows: {joint: shoulder}}}}", "can't differ"),
        ("plant: {joints: {elbow: {gear: {efficiency: 1.2}}}}", "5: plant.joints.elbow.gear.eff"),
        ("plant: {payload: {com: [0, 0, 1]}}", "plant.payload.mass"),
        ("plant: {mass_scale: [1, 0]}", "plant.mass_scale[1]"),
        ("requirements: {rms_torque: 80 %}", "'shoulder' has none"),
        ("vary: {joints.elbow.max_velocity: {from: 5, to: 6}}", "Give a list"),
    ],
)
def test_mistakes_are_refused_at_their_place(study, addition, words):
    with pytest.raises(aw.InputError, match=re.escape(words)):
        space_of(study(PLAIN + addition))


def test_a_study_with_joints_is_not_taken_for_an_arm(write):
    assert not looks_like("arm", write("study.yaml", DRIVEN))
    with pytest.raises(aw.InputError, match="an arm's description"):
        aw.verify(write("arm.yaml", "version: 1\nfrom: two-link\njoints: [{name: elbow}]"))


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("joints.elbow.gear.efficiency", 1.2, "1 or less"),
        ("plant.joints.elbow.mass", -1.0, "zero or more"),
        ("joints.elbow.stribeck.extra", 1.0, "needs both"),
        ("joints.elbow.motor.voltage", 24.0, "also needs"),
        ("joints.elbow.gear.backlash", 1e-3, "its motor no inertia"),
        ("joints.elbow.drive.stiffness", 1.0, "can't vary"),
    ],
)
def test_a_batch_has_the_bounds_of_a_file(two_link, key, value, words):
    simulator = aw.Simulator(two_link, MOVE, aw.Controller(aw.PD, {"omega": 20.0}))
    with pytest.raises(aw.InputError, match=words):
        simulator.run_batch({key: [value]})


def test_each_link_and_the_payload_against_pinocchio(two_link, tmp_path):
    pinocchio = pytest.importorskip("pinocchio")
    payload = {"mass": 0.7, "com": [0.05, 0.1, 0.02], "inertia": [0.01, 0.02, 0.025]}
    plant = aw.Plant(payload=payload, mass_scale={"elbow": 1.3})
    controller = aw.Controller(aw.PD, {"omega": 20.0}, payload="known")
    setup = runner_of(aw.Simulator(two_link, MOVE, controller, plant=plant)).setup
    two_link.save(tmp_path / "arm.urdf")
    for arm, scale in ((setup.true_arm(), 1.3), (setup.model(), 1.0)):
        model = pinocchio.buildModelFromUrdf(str(tmp_path / "arm.urdf"))
        model.gravity.linear = np.array(description_of(two_link).gravity)
        link = model.inertias[2]
        body = pinocchio.Inertia(0.7, np.array(payload["com"]), np.diag(payload["inertia"]))
        at_the_tool = model.frames[model.getFrameId("tool")].placement.act(body)
        heavier = pinocchio.Inertia(scale * link.mass, link.lever, scale * link.inertia)
        model.inertias[2] = heavier + at_the_tool
        q = pinocchio.integrate(model, pinocchio.neutral(model), STATE[0])
        expected = pinocchio.rnea(model, model.createData(), q, *STATE[1:])
        assert arm.inverse_dynamics(*STATE, friction=False) == pytest.approx(expected)


def test_a_mass_keeps_the_rest_of_a_payload(study):
    text = PLAIN + "plant: {payload: {mass: 1 kg, com: [0, 0.1, 0]}}\n"
    for key in ("plant.payload", "plant.payload.mass"):
        plant = study(text, {key: "2 kg"}).base.setup.plant
        assert (plant.payload, list(plant.payload_com)) == (2, [0, 0.1, 0])
        (case,) = space_of(study(text + f"vary: {{{key}: {{from: 0, to: 1}}}}")).cases
        assert (case.setup.plant.payload, case.setup.plant.payload_com[1]) == (0.5, 0.1)
    plant = study(PLAIN + "plant: {payload: 1}", {"plant.payload.com": [0, 0, 1]}).base.setup.plant
    assert (plant.payload, plant.payload_com[2]) == (1, 1)


@pytest.mark.parametrize(
    "values",
    [
        {"joints.elbow.drive.position_gain": 12.5, "plant.joints.shoulder.mass": 3.0},
        {"joints.elbow.drive": "{type: servo, stiffness: 20}", "joints.elbow.armature": 0.1},
        {"plant.payload": 0.25, "plant.mass_scale.elbow": 1.25},
    ],
)
@pytest.mark.parametrize("as_a_list", [False, True])
def test_a_tuned_study_reads_as_its_set_values_do(study, values, as_a_list):
    text = DRIVEN + "plant: {payload: {mass: 1, com: [0, 0.1, 0]}, mass_scale: 1.1}\n"
    if as_a_list:
        text = re.sub(r"\n  (shoulder|elbow):", r"\n  - name: \1", text)
    tuned = tuned_text(study(text), values)
    written, expected = study(tuned).base.setup, study(text, values).base.setup
    assert written.true_joints()[1].drive == expected.true_joints()[1].drive
    assert written.numbers().keys() == expected.numbers().keys()
    assert all(np.all(written[key] == value) for key, value in expected.numbers().items())
    assert "# The light one." in tuned or "joints.elbow.drive" in values


def rows_equal_single_runs(read, points, metric):
    """Return the space's margins on a metric, after comparing them with runs of its `--set`."""
    space = pickle.loads(pickle.dumps(space_of(read)))
    points = np.column_stack([points, np.zeros(len(points))])
    margins = space.evaluate(points, with_stability=False, jobs=1).requirement_margins[:, 0]
    for point, margin in zip(points, margins, strict=True):
        case = variant(read.base, space.settings(point), read.folder)
        run = case.simulator(case.integrator, ()).run()
        limits = np.array(list(case.limits[metric].values()))
        assert run.compiled
        assert margin == pytest.approx(np.min(1 - run.metrics[metric] / limits), rel=1e-7)
    return margins


@pytest.mark.slow
def test_a_campaign_over_gears_and_masses_equals_its_single_runs(study):
    read = study(
        DRIVEN + "requirements: {rms_torque: 100 %}\n"
        "vary:\n"
        "  plant.joints.elbow.gear.backlash: {from: 0, to: 5 arcmin}\n"
        "  joints.shoulder.gear.efficiency: {from: 70 %, to: 100 %}\n"
        "  joints.shoulder.gear_ratio: {from: 25, to: 60}\n"
        "  joints.elbow.mass: {from: 1 kg, to: 2 kg}\n"
        "  plant.mass_scale: {from: [0.9, 0.9], to: [1.1, 1.1]}\n"
    )
    points = np.array([[0, 0, 0, 0, 1, 0], [0.7, 1, 0.9, 0.2, 0.3, 0.8]])
    low_ratio, high_ratio = rows_equal_single_runs(read, points, "rms_torque")
    assert low_ratio < 0 < high_ratio


class Spring:
    def __init__(self, context):
        self.arm = context.arm

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        torque = 60 * (reference.q - measured.q) - 2 * measured.qd
        return torque + self.arm.inverse_dynamics(*reference), state


@pytest.mark.slow
@pytest.mark.parametrize("compile_law", [True, False])
def test_a_users_law_sees_the_described_numbers_alone(study, two_link, compile_law):
    columns = {
        "joints.elbow.mass": [1.0, 2.0],
        "joints.shoulder.friction": [0.0, 2.0],
        "plant.joints.elbow.damping": [0.0, 0.9],
        "plant.friction_scale.shoulder": [1.0, 1.5],
    }
    simulator = aw.Simulator(two_link, MOVE, aw.Controller(Spring), compile_law=compile_law)
    batch = simulator.run_batch(columns)
    arm = study(PLAIN + "joints: {elbow: {mass: 2}, shoulder: {friction: 2}}").base.setup.arm
    plant = aw.Plant(friction_scale=[1.5, 1.0], joints={"elbow.damping": 0.9})
    run = aw.simulate(arm, MOVE, aw.Controller(Spring), plant=plant, integrator=batch.integrator)
    assert batch.compiled == compile_law
    assert batch.metrics["tracking_error"][1] == pytest.approx(run.metrics["tracking_error"])


@pytest.mark.slow
def test_tune_finds_cascade_gains(write):
    text = DRIVEN.replace(
        "position_gain: 30, velocity_gain: 12", "position_gain: 2, velocity_gain: 1"
    )
    text += "requirements: {tracking_error: {elbow: 3 mrad}}\n"
    path = write(
        "study.yaml",
        text + "tune:\n"
        "  joints.elbow.drive.position_gain: {from: 2, to: 100}\n"
        "  joints.elbow.drive.velocity_gain: {from: 1, to: 400}\n",
    )
    assert not aw.verify(path).passed
    tuning = aw.tune(path)
    assert tuning.passed
    assert 0 < tuning.unstable < tuning.designs
    tuning.save(path.with_name("tuned.yaml"))
    assert aw.verify(path.with_name("tuned.yaml")).passed


def test_a_power_limit_takes_kilowatts_and_a_users_metric_keeps_its_name(study, write):
    write(
        "own.py",
        "class Own:\n"
        "    unit = 'torque'\n"
        "    def __init__(self, context): pass\n"
        "    def initial_state(self, sample): return 0 * sample.q\n"
        "    def step(self, state, sample): return state\n"
        "    def result(self, state): return state + 7\n",
    )
    text = PLAIN + "metrics: {rms_torque: own.py:Own}\n"
    case = study(text + "requirements: {rms_torque: 50 %, peak_power: 0.2 kW}").base
    assert case.limits["peak_power"]["elbow"] == 200
    assert case.limits["rms_torque"]["shoulder"] == 20
    assert list(case.run().metrics["rms_torque"]) == [7, 7]


def test_a_counterbalance_carries_the_described_mass_alone(study, write):
    write(
        "lifted.xml",
        '<mujoco><worldbody><body gravcomp="1"><joint name="lift" axis="0 1 0"/>'
        '<inertial pos="0.2 0 0" mass="2" diaginertia="0.01 0.02 0.02"/>'
        "</body></worldbody></mujoco>",
    )
    text = (
        "version: 1\narm: lifted.xml\nmove: {from: 0, to: 0.1, duration: 0.1 s}\n"
        "controller: {type: pd, omega: 20}\njoints: {lift: {mass: 3}}\n"
        "plant: {mass_scale: [1.5], joints: {lift: {mass: 4}}}\n"
    )
    setup = study(text).base.setup
    assert setup.model().gravity_torque([0.0]) == pytest.approx([0.0])
    assert setup.true_arm().gravity_torque([0.0]) == pytest.approx([-(1.5 * 4 - 3) * 9.81 * 0.2])


def test_a_set_value_fixes_a_varied_joint_key(study):
    text = DRIVEN + (
        "vary:\n"
        "  joints: {elbow: {mass: {from: 1, to: 2}}}\n"
        "  joints.elbow.gear: [{backlash: 1e-3}, {efficiency: 0.5}]\n"
        "  plant.payload: {from: 0, to: 1}\n"
    )
    changes = {"joints.elbow": "{mass: 1.5, gear: {backlash: 2e-3}}"}
    assert space_of(study(text, changes)).labels == ["plant.payload"]
