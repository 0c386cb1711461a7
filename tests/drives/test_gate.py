"""The simulated drivers and the gate, on arms with drives, motors and gears."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.drives import CASCADE, GEARED, WEIGHT, follow, pendulum

import armwright as aw
from armwright.app.drive.checksums import first_changed, load_with_digests
from armwright.app.workspace import Workspace
from armwright.runtime import Bench, ClearEStop, Jog, JointGoal, load_config, run_gate

TELEOP = """
version: 1
arm: pendulum.yaml
limits: {velocity: 0.5, acceleration: 2, clearance: unchecked}
modes: {enabled: joint}
safety: {unpowered: brake}
gate: {poses: [[0], [0.3]], orientation_error: 1 deg}
"""
JOINT = f"{GEARED}, range: [-1, 1], max_torque: 60"
SERVO = "drive: {type: servo, stiffness: 500, damping: 30}"
STEPPER = (
    "gear_ratio: 20, rotor_inertia: 1e-4, damping: 20, range: [-1, 1], "
    "drive: {{type: stepper, holding_torque: {}}}"
)
ENGINES = pytest.mark.parametrize("engine", ["sim", "mujoco"])


@pytest.fixture
def config(write):
    def config(keys, **changes):
        pendulum(write, keys)
        dotted = {key.replace("__", "."): value for key, value in changes.items()}
        return load_config(write("teleop.yaml", TELEOP), set=dotted)

    return config


def in_control(config):
    bench = Bench(config)
    bench.run(1.0, Jog())
    return bench


def failures(result):
    """The pendulum has no shapes, and so always fails `self_collision`."""
    return {name for name, check in result.checks.items() if not check.passed} - {"self_collision"}


@ENGINES
def test_a_servo_sags_and_reports_whole_counts(config, engine):
    keys = f"{JOINT}, {SERVO[:-1]}, encoder: 1 mrad}}"
    bench = in_control(config(keys, driver__type=engine, driver__payload=1))
    (q,) = bench.driver.q
    assert -500 * q == pytest.approx(1.5 * WEIGHT * math.cos(q), abs=500 * 0.0005)
    assert bench.status.q == pytest.approx([round(q, 3)], abs=1e-12) and q != round(q, 3)


@ENGINES
@pytest.mark.parametrize("drive", [f"drive: {{{CASCADE}}}", "motor: {current_bandwidth: 500 Hz}"])
def test_the_link_hangs_from_the_encoder_on_its_motor(config, engine, drive):
    keys = f"{JOINT}, {drive}, gear: {{stiffness: 4000, damping_ratio: 0.5, backlash: 4 mrad}}"
    bench = in_control(config(keys, driver__type=engine))
    bench.run(2.0, JointGoal([0.2]))
    assert bench.status.q == pytest.approx([0.2], abs=1e-5)
    hanging = WEIGHT * math.cos(0.2) / 4000 + 0.002
    assert bench.driver.q == pytest.approx([0.2 - hanging], abs=2e-5)


@pytest.mark.slow
def test_the_driver_moves_a_cascade_as_a_study_does(config):
    made = config(f"{JOINT}, drive: {{{CASCADE}}}, gear: {{stiffness: 4000}}", driver__delay=0)
    bench = in_control(made)
    positions = []
    for _ in range(150):  # A ramp of 0.25 s up to 0.5 rad/s, and one down after 0.5 s.
        bench.tick(Jog([0.5 if len(positions) < 50 else 0.0]))
        positions.append(bench.driver.q)
    move = aw.Move([0], [0.25], duration=0.75, settle=0.74, profile="trapezoid")
    run = follow(made.arm, move, aw.Loop(rate=100))
    assert_allclose(positions, run.q, rtol=0, atol=2e-5)


def test_a_users_drive_follows_the_setpoint(config, write):
    write(
        "mine.py",
        "class Spring:\n"
        "    def __init__(self, context): pass\n"
        "    def initial_state(self, measured): return None\n"
        "    def step(self, state, measured, command):\n"
        "        return 800 * (command - measured.q) - 40 * measured.qd, state\n",
    )
    (q,) = in_control(config(f"{JOINT}, drive: {{type: mine.py:Spring}}")).driver.q
    assert -800 * q == pytest.approx(WEIGHT * math.cos(q), rel=1e-4)


@ENGINES
@pytest.mark.parametrize(
    ("gear", "unpowered", "holds"),
    [
        ("efficiency: 90 %", "brake", True),
        ("efficiency: 90 %", "self-locking", False),
        ("efficiency: 40 %", "falls", True),
    ],
)
def test_without_power_a_brake_or_a_self_locking_gear_holds(config, engine, gear, unpowered, holds):
    keys = f"{JOINT}, {SERVO}, gear: {{{gear}}}"
    bench = in_control(config(keys, driver__type=engine, safety__unpowered=unpowered))
    before = bench.driver.q
    bench.driver.estop = True
    bench.run(0.3)
    (drop,) = before - bench.driver.q
    assert abs(drop) < 1e-5 if holds else drop > 0.3


@ENGINES
def test_a_stepper_reports_its_pulses_and_not_where_it_fell(config, engine):
    bench = in_control(config(STEPPER.format(2), driver__type=engine, safety__unpowered="falls"))
    assert bench.driver.q == pytest.approx([-math.asin(WEIGHT / 40) / 1000], rel=1e-3)
    bench.driver.estop = True
    bench.run(0.2)
    bench.driver.estop = False
    bench.tick(ClearEStop())
    status = bench.run(0.2)[-1]
    assert (status.state, status.q.tolist()) == ("holding", [0.0])
    assert bench.driver.q < -0.05 and bench.driver.out_of_step == (0,)


def test_a_restart_counts_from_the_reading_and_holds_again(config):
    bench = in_control(config(f"{JOINT}, drive: {{{CASCADE}}}, gear: {{stiffness: 4000}}"))
    bench.run(1.0, JointGoal([0.01]))
    before = bench.driver.q
    bench.driver.restart(0.2, keeps_position=False)
    bench.run(0.8)
    bench.tick(ClearEStop())
    status = bench.run(0.5)[-1]
    assert status.state == "holding" and status.q == pytest.approx([0], abs=2e-5)
    assert bench.driver.q == pytest.approx(before, abs=2e-5)


def test_a_dropout_does_not_jolt_a_servo_that_lags(config):
    bench = in_control(config(f"{JOINT}, {SERVO}"))
    bench.run(0.8, Jog([-0.5]))
    bench.driver.is_connected = False
    statuses = bench.run(0.19, Jog([-0.5]))
    bench.driver.is_connected = True
    statuses += bench.run(0.2)
    steps = np.diff([status.setpoint.q[0] for status in statuses])
    assert abs(steps).max() <= 0.5 * 0.01


@pytest.mark.slow
def test_the_gate_passes_an_ideal_servo_and_fails_a_soft_one(config):
    ideal = run_gate(config(JOINT))
    assert not failures(ideal) and len(ideal.checks) == 17
    keys = f"{JOINT}, drive: {{type: servo, stiffness: 250, damping: 20}}"
    soft = run_gate(config(keys))
    assert {"joint_range", "orientation_error"} <= failures(soft)
    for found in soft.checks["orientation_error"].drivers.values():
        assert 250 * found.value == pytest.approx(WEIGHT * math.cos(found.value), rel=0.02)
    assert any("a servo on 'hinge'" in notice for notice in soft.notices)


@pytest.mark.slow
def test_a_file_may_allow_overshoot_but_not_past_the_arms_own_limits(config, tmp_path):
    keys = f"{JOINT}, drive: {{{CASCADE}}}"
    checks = ("joint_range", "velocity", "acceleration", "dropout_acceleration", "out_of_limit")
    allowed = {f"gate__{name}": "300 %" for name in (*checks, "dropout_velocity")}
    result = run_gate(config(f"{keys}, max_acceleration: 6", **allowed))
    assert not failures(result) and result.checks["acceleration"].limit == 3
    assert result.checks["acceleration"].value > 1.1
    assert "loosens the usual limit of 110 %" in result.checks["acceleration"].detail
    assert any("acceleration from 110 to 300 %" in notice for notice in result.notices)
    unbounded = [notice for notice in result.notices if "so nothing checks" in notice]
    assert len(unbounded) == 1 and "no `max_velocity` for 'hinge'" in unbounded[0]
    others = {name: check for name, check in result.checks.items() if check.passed}
    assert (
        "with loosened limits on: joint_range, velocity" in replace(result, checks=others).summary
    )
    result.write_report(tmp_path / "gate.html")
    assert "a cascade</td>" in (tmp_path / "gate.html").read_text(encoding="utf-8")
    check = run_gate(config(f"{keys}, max_acceleration: 2", **allowed)).checks["acceleration"]
    assert not check.passed and "limit in the arm's own file" in check.detail


@pytest.mark.slow
def test_the_gate_sees_a_stiff_servos_speed_between_two_ticks(config):
    """Critically damped, it makes a step of v T at a peak speed of v T w / e, and then rests."""
    frequency = 600
    inertia = config(JOINT).arm.mass_matrix([0])[0, 0]
    gains = f"stiffness: {inertia * frequency**2}, damping: {2 * inertia * frequency}"
    result = run_gate(config(f"{GEARED}, range: [-1, 1], drive: {{type: servo, {gains}}}"))
    check = result.checks["velocity"]
    assert not any(found.passed for found in check.drivers.values())
    assert check.drivers["sim"].value == pytest.approx(0.01 * frequency / math.e, rel=0.1)
    assert any("accept it with `gate: {velocity: 2" in notice for notice in result.notices)


CLIPS_ITS_OWN_DEMAND = """
import numpy as np

class Clips:
    def __init__(self, context):
        self.limit = context.max_torque

    def initial_state(self, measured):
        return None

    def step(self, state, measured, command):
        demand = 20000 * (30 * (command - measured.q) - measured.qd)
        return np.clip(demand, -self.limit, self.limit), state
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "drive",
    ["type: cascade, position_gain: 30, velocity_gain: 20000, rate: 4 kHz", "type: clips.py:Clips"],
)
def test_no_percentage_passes_a_drive_that_chatters_between_its_torque_limits(config, write, drive):
    write("clips.py", CLIPS_ITS_OWN_DEMAND)
    keys = f"{GEARED}, range: [-1, 1], max_torque: 20, drive: {{{drive}}}"
    result = run_gate(config(keys, gate__dropout_acceleration="900 %"))
    check = result.checks["holding_demand"]
    assert not any(found.passed for found in check.drivers.values())
    assert "unstable" in check.detail
    assert not any("accept it" in notice for notice in result.notices)


@pytest.mark.slow
def test_a_loosened_recovery_keeps_to_the_arms_own_speed(config):
    keys = f"{JOINT}, drive: {{{CASCADE}}}, max_velocity: 0.05"
    changes = {"limits__velocity": 0.05, "limits__recovery": "100 %", "gate__out_of_limit": "900 %"}
    check = run_gate(config(keys, **changes)).checks["out_of_limit"]
    assert not check.passed and "faster than its `max_velocity`" in check.detail


@pytest.mark.slow
def test_what_a_drives_class_imports_is_an_input(config, write, tmp_path):
    tuning = write("spring_tuning.py", "STIFFNESS = 4000\n")
    write(
        "tuned.py",
        "from spring_tuning import STIFFNESS\n"
        "class Spring:\n"
        "    def __init__(self, context): pass\n"
        "    def initial_state(self, measured): return None\n"
        "    def step(self, state, measured, command):\n"
        "        return STIFFNESS * (command - measured.q) - 250 * measured.qd, state\n",
    )
    result = run_gate(config(f"{JOINT}, drive: {{type: tuned.py:Spring}}"))
    assert result.checks["poses"].passed
    with pytest.raises(aw.InputError):
        result.write_junit(tuning)
    workspace = Workspace(tmp_path)
    _, digests = load_with_digests(workspace, "teleop.yaml")
    write("spring_tuning.py", "STIFFNESS = 40\n")
    assert first_changed(workspace, "teleop.yaml", digests) == "spring_tuning.py"


@pytest.mark.slow
def test_the_gate_fails_a_stepper_that_loses_steps(config):
    assert run_gate(config(STEPPER.format(2))).checks["lost_steps"].passed
    check = run_gate(config(STEPPER.format(0.8))).checks["lost_steps"]
    assert not any(found.passed for found in check.drivers.values())
    assert "the stepper of 'hinge' loses steps" in check.detail


def test_the_gate_fails_a_motor_that_is_too_slow_under_load_and_a_gear_that_does_not_lock(config):
    motor = "motor: {speed_torque: [[0, 0.2], [52, 0]]}, gear: {efficiency: 90 %}"
    result = run_gate(config(f"{JOINT}, {motor}", safety__unpowered="self-locking"))
    assert not any(found.passed for found in result.checks["following_error"].drivers.values())
    assert "not self-locking" in result.checks["unpowered"].detail
    assert {"following_error", "unpowered"} <= failures(result)
    assert any("mujoco driver leaves out the gear efficiency" in x for x in result.notices)


@pytest.mark.slow
def test_the_gate_fails_a_drive_that_diverges(config, capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    drive = "drive: {type: cascade, position_gain: 30, velocity_gain: 5000}"
    result = run_gate(config(f"{GEARED}, range: [-1, 1], {drive}"))
    assert {"poses", "velocity", "out_of_limit"} <= failures(result)
    assert not capfd.readouterr().out and not (tmp_path / "MUJOCO_LOG.TXT").exists()


@pytest.mark.parametrize(
    ("keys", "changes", "message"),
    [
        ("motor: {speed_torque: [[0, 1], [40, 1]]}", {}, "motor reaches only 0.4 rad/s"),
        ("motor: {torque_constant: 0.4, resistance: 1, voltage: 12}", {}, "only 0.3 rad/s"),
        (f"drive: {{{CASCADE}, rate: 1250 Hz}}", {}, r"safety.rate.*Give 96.153846 Hz"),
        ("gear: {stiffness: 1e10}", {}, "can't be simulated in real time: the gears' ringing"),
        (SERVO, {"gate__velocity": "1.2"}, "Give a percentage"),
    ],
)
def test_what_can_not_work_is_refused(config, keys, changes, message):
    with pytest.raises(aw.InputError, match=message):
        Bench(config(f"{JOINT}, {keys}", **changes))
