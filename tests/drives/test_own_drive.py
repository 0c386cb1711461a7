"""A drive that is a user's class."""

import copy
import pickle

import cloudpickle
import numpy as np
import pytest
from support.drives import GEARED, WEIGHT, Steady, SteadyVelocity, follow, pendulum, stay

import armwright as aw
from armwright.verification.campaign.code_bundle import pickle_with_code
from armwright.verification.study import read_study

SPRING = """import math, random, time
import numpy as np
CALLS = []

class Spring:
    def __init__(self, context, kp, kd=40):
        self.kp = kp
        self.kd = kd

    def initial_state(self, measured):
        return 0.0

    def step(self, state, measured, command):
        torque = self.kp * (command - measured.q) - self.kd * measured.qd
        return torque, state
"""
LAST_LINE = "return torque, state"
DRIVE = "drive: {type: mine.py:Spring, settings: {kp: 1000}}"

VELOCITY_PI = """
class VelocityPI:
    takes = ("position", "velocity")

    def __init__(self, context, gain, integral_time):
        assert context.command == "velocity"
        self.gain = gain
        self.rate = gain * context.period / integral_time

    def initial_state(self, measured):
        return {"integral": [measured.torque]}

    def step(self, state, measured, command):
        t, q, qd, torque = measured
        increment = self.rate * (command - qd)
        state["integral"][0] += increment
        return self.gain * (command - qd) + state["integral"][0] - increment / 2, state
"""

STUDY = """
version: 1
arm: pendulum.yaml
move: {from: [0], to: [0], duration: 0.5, settle: 0.5}
controller: {type: setpoint}
requirements: {final_error: 0.015}
"""


def driven(write, code=SPRING, keys=DRIVE, **options):
    write("mine.py", code)
    return pendulum(write, f"{GEARED}, {keys}", **options)


def ending_with(line):
    return SPRING.replace(LAST_LINE, line)


def stiffness_of(q):
    """Return that of a spring which carries the pendulum at q."""
    return WEIGHT * np.cos(q) / -q


def test_a_spring_sags_until_it_carries_the_load_and_prints_nothing(write, capsys):
    run = follow(driven(write, ending_with(f"print('step'); {LAST_LINE}\nprint('file')")), stay())
    assert run.compiled and not run.notices
    assert stiffness_of(run.q[-1, 0]) == pytest.approx(1000, rel=1e-6)
    assert capsys.readouterr().out == ""


def test_a_copy_of_the_cascade_gives_its_run(write):
    def run_of(drive):
        keys = f"motor: {{current_bandwidth: 300 Hz}}, drive: {{rate: 500 Hz, {drive}}}"
        controller = aw.Controller(SteadyVelocity, {"value": 0.5})
        arm = driven(write, VELOCITY_PI, keys)
        return aw.simulate(arm, stay(seconds=0.3), controller, aw.Loop(rate=250), step=0.0005)

    own = run_of("type: mine.py:VelocityPI, settings: {gain: 120, integral_time: 25 ms}")
    built_in = run_of("type: cascade, velocity_gain: 120, integral_time: 25 ms")
    assert own.q[-1, 0] > 0.1
    np.testing.assert_allclose(own.torque, built_in.torque, rtol=1e-9, atol=1e-9)


def test_one_that_takes_torque_makes_the_demand_and_knows_the_described_joint(write):
    code = """
class Spring:
    takes = "torque"
    def __init__(self, context, weights):
        self.gain = (2 * weights).sum() * context.armature * context.gear_ratio / context.max_torque
    def initial_state(self, measured):
        return None
    def step(self, state, measured, command):
        return self.gain * command + measured.t, state
"""
    keys = "max_torque: 6, drive: {type: mine.py:Spring, settings: {weights: [0.25, 0.25]}}"
    arm = driven(write, code, keys, gravity=0)
    plant = aw.Plant(joints={"hinge.armature": 0.6})
    run = aw.simulate(arm, stay(seconds=0.2), aw.Controller(Steady, {"value": 2.0}), plant=plant)
    np.testing.assert_allclose(run.demand[:-1, 0], 10 + run.t[:-1])
    np.testing.assert_allclose(run.torque, 6)
    np.testing.assert_allclose(run.command, 2)
    assert "depends on the time" in run.notices[0]
    assert run.qd[-1, 0] == pytest.approx(6 * 0.2 / (0.5 + 0.6))


@pytest.mark.parametrize("limit", ["", "max_torque: 50, "])
def test_a_torque_that_stops_being_finite_fails_the_run(write, limit):
    code = ending_with("return torque + 0.001 * np.sqrt(0.5 - measured.t), state")
    (fault,) = follow(driven(write, code, limit + DRIVE), stay()).faults
    assert "not finite" in fault.reason
    assert fault.time == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("line", "words", "number"),
    [
        ("return (torque if command > 0 else 0.0), state", "np.where", 15),
        ("return math.tanh(torque), state", "np.sin", 15),
        (f"try: float(torque)\n        except TypeError: pass\n        {LAST_LINE}", "np.sin", 15),
        (f"self.last = torque; {LAST_LINE}", "keeps `last`", 15),
        (f"CALLS.append(1); {LAST_LINE}", "keeps `CALLS`", 15),
        ("return torque + (random.random() < 1e-9), state", "random numbers", 15),
        ("return torque + np.random.default_rng().normal(), state", "other numbers", 13),
        ("return torque + time.perf_counter(), state", "other numbers", 13),
        ("return torque * isinstance(self.kp, int), state", "other numbers", 13),
        ("return torque", "does not return a pair", 13),
        ("return np.stack([torque, torque]), state", "shape (2,)", 13),
        ("return None, state", "'None' as its torque", 13),
        ("return torque, [state]", "another shape", 13),
        ("return torque, 'text'", "a str can't be carried", 13),
        ("return torque / measured.qd, state", "torque of nan", 13),
        ("return torqe, state", "NameError", 15),
        ("raise SystemExit", "SystemExit", 15),
        ("return torque state", "SyntaxError", 15),
        (f"{LAST_LINE}\n    takes = 'postion'", "Did you mean 'position'?", 6),
        (f"{LAST_LINE}\n    def step(self, state, measured): pass", "too few arguments", 16),
        (f"{LAST_LINE}\n    def __init__(self, c, kp): self.takes = 'torque'", "the class's", 16),
    ],
)
def test_a_class_that_would_be_wrong_is_refused_at_its_line(write, line, words, number):
    arm = driven(write, ending_with(line))
    with pytest.raises(aw.InputError) as caught:
        follow(arm, stay())
    assert words in str(caught.value)
    assert f"mine.py:{number}:" in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (":Spring", ":Sprung", "mine.py has no class 'Sprung'. Did you mean 'Spring'?"),
        ("kp: 1000", "kp: 1000, kdd: 1", "Spring has no setting 'kdd'. Did you mean 'kd'?"),
        ("kp: 1000", "kd: 1", "Spring needs the setting 'kp'"),
    ],
)
def test_a_wrong_name_is_refused_in_the_arms_file(write, old, new, words):
    with pytest.raises(aw.InputError, match=r"pendulum\.yaml:6:") as caught:
        follow(driven(write, keys=DRIVE.replace(old, new)), stay())
    assert words in str(caught.value)


def test_a_command_that_it_does_not_take_is_refused(write):
    with pytest.raises(aw.InputError, match="the drive Spring of 'hinge' takes position"):
        aw.simulate(driven(write), stay(), aw.Controller(aw.PD, {"omega": 10}))


def test_loading_an_arm_does_not_run_the_file(write, tmp_path):
    mark = tmp_path / "ran"
    arm = driven(write, f"open({str(mark)!r}, 'w').close()\n{SPRING}")
    copied = pickle.loads(pickle.dumps(copy.deepcopy(arm)))
    assert copied.gravity_torque([0.0]) == pytest.approx(WEIGHT)
    assert not mark.exists()
    aw.Simulator(copied, stay(), aw.Controller(aw.Setpoint))
    assert mark.exists()
    assert pickle.loads(pickle.dumps(copied)).joint_names == arm.joint_names


def test_its_files_are_inputs_and_are_read_afresh_and_go_to_a_worker(write, tmp_path):
    driven(write, ending_with("import gains; return gains.SCALE * torque, state"))
    path = write("study.yaml", STUDY)
    for scale in (1, 2):
        write("gains.py", f"SCALE = {scale}")
        study = read_study(path, {})
        assert {"mine.py", "gains.py"} <= {file.name for file in study.digests}
        run = study.base.run()
        assert stiffness_of(run.q[-1, 0]) == pytest.approx(1000 * scale, rel=1e-6)
    with pytest.raises(aw.InputError, match="one of the study's own files"):
        study.check_output(tmp_path / "gains.py")

    sent = pickle_with_code(study.base, [study.base])
    for name in ("mine.py", "gains.py"):
        (tmp_path / name).unlink()
    np.testing.assert_array_equal(cloudpickle.loads(sent).run().q, run.q)


@pytest.mark.parametrize("section", ["joints", "plant.joints"])
def test_a_setting_varies_in_a_batch_beside_one_that_the_plant_changes(write, section):
    arm = driven(write, SPRING.replace("self.kp = kp", "self.kp = abs(kp)"))
    plant = aw.Plant(joints={"hinge.drive.settings.kd": 60})
    controller = aw.Controller(aw.Setpoint)
    simulator = aw.Simulator(arm, stay(), controller, plant=plant, metrics=["final_error"])
    batch = simulator.run_batch({f"{section}.hinge.drive.settings.kp": [500, -2000]})
    assert stiffness_of(-batch.metrics["final_error"][:, 0]) == pytest.approx([500, 2000], rel=1e-4)


def test_a_setting_whose_value_is_needed_may_not_vary_in_a_batch(write):
    arm = driven(write, SPRING.replace("self.kp = kp", "self.kp = max(kp, 0)"))
    simulator = aw.Simulator(arm, stay(), aw.Controller(aw.Setpoint))
    with pytest.raises(aw.InputError, match=r"mine\.py:7: .* give kp a list of values"):
        simulator.run_batch({"joints.hinge.drive.settings.kp": [500, 2000]})


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ("{settings: {kd: null}}", {"kp": 1000}),
        ("{settings: {kp: 5}}", {"kp": 5, "kd": 9}),
        ("{type: other.py:Spring, settings: {kp: 5}}", {"kp": 5}),
    ],
)
def test_the_plant_may_have_other_settings_or_another_class(write, change, settings):
    driven(write, keys=DRIVE.replace("kp: 1000", "kp: 1000, kd: 9"))
    write("other.py", SPRING)
    path = write("study.yaml", f"{STUDY}plant: {{joints: {{hinge: {{drive: {change}}}}}}}")
    (joint,) = read_study(path, {}).base.setup.true_joints()
    assert joint.drive.settings == settings
    assert joint.drive.file.name == ("other.py" if "type" in change else "mine.py")


@pytest.mark.slow
def test_a_campaign_finds_the_softest_setting_and_the_loop_has_no_mode_at_rest(write):
    driven(write, SPRING.replace("return 0.0", "return None"))
    drive = "joints: {hinge: {drive: {type: mine.py:Spring}}}"
    vary = "vary: {joints.hinge.drive.settings.kp: {from: 500, to: 1000}}"
    result = aw.verify(write("study.yaml", f"{STUDY}{drive}\n{vary}\nsamples: 8"))
    assert result.cases[0].passed and not result.passed  # It sags by 0.0098, and by 0.0196.
    # Both poles of 0.8 s² + 40 s + 1000 decay at 25 /s, but for the drive's sampling.
    radius = result.to_dict()["cases"][0]["spectral_radius"]
    assert radius == pytest.approx(np.exp(-0.025), abs=5e-4)
