"""A joint's motor, gear, drive and actuator in an arm file."""

import math
import re

import pytest

import armwright as aw
from armwright.description.drivetrain import Cascade, Gear, Motor, Servo, Stepper, Stribeck
from armwright.description.reader import read_description
from armwright.mechanics.arm import model_of

CURVE = "speed_torque: [[0, 1.9 Nm], [3000 rpm, 1.9 Nm], [5000 rpm, 0.6 Nm]]"
DC = "torque_constant: 0.5, resistance: 2, voltage: 12"
CASCADE = "type: cascade, velocity_gain: 120"
INDUSTRIAL = (
    f"gear_ratio: 100, rotor_inertia: 3e-5, motor: {{{CURVE}, rated_torque: 0.64 Nm}}, "
    "gear: {efficiency: 75 %, stiffness: 16000, backlash: 1 arcmin}, "
    f"drive: {{{CASCADE}, position_gain: 30, notch: {{frequency: 40 Hz, width: 10 Hz}}}}, "
    "stribeck: {extra: 0.5, speed: 0.1}, load_friction: 5 %"
)


def table(*rows):
    joints = "".join(f"  - {{name: j{n}, mass: 1, {row}}}\n" for n, row in enumerate(rows, 1))
    return f"version: 1\nconvention: standard\njoints:\n{joints}"


@pytest.fixture
def joint(write):
    """Read a joint's keys, and then each amendment from a file of its own."""

    def joint(keys, *amendments):
        path = write("arm0.yaml", table(keys))
        for number, amendment in enumerate(amendments, 1):
            text = f"version: 1\nfrom: {path.name}\njoints:\n  - {{name: j1, {amendment}}}\n"
            path = write(f"arm{number}.yaml", text)
        return read_description(path).joints["j1"]

    return joint


def test_a_data_sheet_is_read_in_si(joint):
    read = joint(INDUSTRIAL)
    assert read.armature == pytest.approx(0.3)
    assert read.motor.speed_torque[2] == pytest.approx((5000 * math.tau / 60, 0.6))
    assert read.gear == Gear(
        efficiency=0.75, stiffness=16000, backlash=pytest.approx(math.radians(1 / 60))
    )
    assert read.drive.notch.frequency == pytest.approx(40 * math.tau)
    assert read.drive.notch.width == pytest.approx(10 * math.tau)
    assert (read.stribeck, read.load_friction) == (Stribeck(extra=0.5, speed=0.1), 0.05)


@pytest.mark.parametrize(
    ("keys", "field", "expected"),
    [
        ("motor: {rated_torque: 100 oz-in}", "motor.rated_torque", 0.706155),
        ("motor: {rated_torque: 10 in-lb}", "motor.rated_torque", 1.129848),
        ("motor: {rated_torque: 94 mNm}", "motor.rated_torque", 0.094),
        (f"motor: {{{DC}, max_current: 500 mA}}", "motor.max_current", 0.5),
        ("actuator: mx-64, motor: {resistance: 317 mΩ}", "motor.resistance", 0.317),
        ("actuator: MX_64, motor: {resistance: 3 Ohms}", "motor.resistance", 3),
        ("actuator: mx-64, motor: {voltage: 12v}", "motor.voltage", 12),
        ("actuator: mx-64, motor: {torque_constant: 30 mNm/A}", "motor.torque_constant", 0.03),
        ("actuator: mx-64, motor: {torque_constant: 5 oz-in/A}", "motor.torque_constant", 0.035308),
        ("actuator: mx-64, motor: {torque_constant: 3 V/krpm}", "motor.torque_constant", 0.028648),
        ("actuator: mx-64, drive: {gain: 10 %/deg}", "drive.gain", 5.72958),
        ("actuator: mx-64, drive: {encoder: 0.1 deg}", "drive.encoder", 0.00174533),
        ("actuator: mx-64", "drive.encoder", math.tau / 4096),
        ("gear_ratio: -10, rotor_inertia: 139 gcm²", "rotor_inertia", 1.39e-5),
        ("gear_ratio: -10, rotor_inertia: 1", "gear_ratio", 10),
        ("type: prismatic, gear_ratio: 0.2 rev/mm, rotor_inertia: 1", "gear_ratio", 400 * math.pi),
        ("type: prismatic, gear: {stiffness: 50 N/µm}", "gear.stiffness", 5e7),
        ("gear: {stiffness: 16 kNm/rad}", "gear.stiffness", 16000),
        ("gear: {stiffness: 10 N m/arcmin}", "gear.stiffness", 34377.47),
        (f"drive: {{{CASCADE}, position_gain: 30 1/s}}", "drive.position_gain", 30),
    ],
)
def test_units(joint, keys, field, expected):
    value = joint(keys)
    for name in field.split("."):
        value = getattr(value, name)
    assert value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("depth", ["-20 dB", "20dB", "0.1", "10 %"])
def test_a_notch_s_depth_is_the_gain_that_is_left(joint, depth):
    notch = joint(f"drive: {{{CASCADE}, notch: {{frequency: 9 Hz, depth: {depth}}}}}").drive.notch
    assert notch.depth == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("keys", "message", "mistake", "fix"),
    [
        ("gear: {efficiency: 75}", "efficiency: '75' is more.*Write '75 %'", "75", "75 %"),
        ("gear: {efficiency: 120 %}", "efficiency: '120 %' is more than 100 %", "120", "100"),
        ("gear: {efficiency: 0}", "efficiency: '0' must be more", "0", "0.1"),
        ("gear: {back_efficiency: 101 %}", "back_efficiency: .* more than", "101", "0"),
        ("gear: {damping_ratio: 0.1}", "no spring.*`backlash`", "{", "{backlash: 0.01, "),
        ("motor: {speed_torque: [[9, 1], [8, 1]]}", r"\[1\]\[0\]: '8' is not faster", "8", "10"),
        ("motor: {speed_torque: [[9, -1]]}", "'-1' must be zero or more", "-", ""),
        ("motor: {speed_torque: []}", "has no points", "[]", "[[9, 1]]"),
        ("motor: {speed_torque: [9, 1]}", "not a pair", "[9, 1]", "[[9, 1]]"),
        ("motor: {speed_torque: [[1, 0], [9, 0]]}", "no torque", "1, 0", "1, 2"),
        ("motor: {speed_torque: [[0, 1]]}", "ends at rest", "]]", "], [9, 1]]"),
        ("motor: {speed_torque: [[1 Nm, 9 rpm]]}", "not an angular", "1 Nm, 9 rpm", "9 rpm, 1 Nm"),
        (f"motor: {{{CURVE}, rated_torque: 7}}", "rated_torque: .*curve, 1.9 N m", "7", "1.9"),
        (f"motor: {{{DC}, rated_torque: 7}}", "rated_torque: .*stall torque, 3 N m", "7", "3"),
        (f"motor: {{{DC}, max_current: 1, rated_torque: 0.7}}", "max_current, 0.5", "7", "5"),
        ("motor: {voltage: 9, resistance: 1}", "needs torque_c", "{", "{torque_constant: 1, "),
        (f"motor: {{{CURVE}, voltage: 9}}", "voltage: is given together", ", voltage: 9", ""),
        ("motor: {current_bandwidth: 800}", "Hz or rad/s", "800", "800 Hz"),
        (f"motor: {{{DC}}}, gear_ratio: 0", "gear_ratio: .* zero", "ratio: 0", "ratio: 1"),
        ("drive: servo", "Write the type as a key", "servo", "{type: servo, stiffness: 20}"),
        ("drive: {type: srvo, stiffness: 1}", "Did you mean 'servo'", "srvo", "servo"),
        ("drive: {type: servo}", "needs a stiffness", "}", ", stiffness: 20}"),
        ("drive: {type: servo, gain: 5}", "gain: .*needs a DC motor", "gain", "stiffness"),
        ("drive: {type: servo, stiffness: 5, max_duty: 1}", "DC motor", ", max_duty: 1", ""),
        ("actuator: mx-64, drive: {gain: 5, stiffness: 5}", "Keep one", "gain: 5,", ""),
        ("actuator: mx-64, drive: {encoder: 4096}", "'4096 counts'", "4096", "4096 counts"),
        ("drive: {stiffness: 5}", "key of a servo.*`type: servo`", "{", "{type: servo, "),
        (f"drive: {{{CASCADE}, steps: 4}}", "key of a stepper drive", ", steps: 4", ""),
        ("drive: {type: cascade}", "velocity_gain: is missing", "}", ", velocity_gain: 1}"),
        (f"drive: {{{CASCADE}, position_gain: 5 Hz}}", "'31.42 1/s'", "5 Hz", "31.42 1/s"),
        (f"drive: {{{CASCADE}, notch: {{frequency: 9 Hz, depth: 7}}}}", "'7 dB'", "7", "7 dB"),
        (f"drive: {{{CASCADE}, notch: {{frequency: 9 Hz, width: 7}}}}", "'7 Hz'", "7", "7 Hz"),
        (f"drive: {{{CASCADE}, rate: 80, notch: {{frequency: 40 Hz}}}}", "half", "80", "100"),
        ("drive: {type: stepper, holding_torque: 1, steps: 50}", "multiple of 4", "50", "200"),
        ("drive: {type: stepper, holding_torque: 1, microsteps: 0.5}", "whole", "0.5", "2"),
        (
            "actuator: mx-64, drive: {type: stepper, holding_torque: 1}",
            "can't turn a DC motor.*`motor: null`",
            "drive",
            "motor: null, drive",
        ),
        ("actuator: sts3125", "Did you mean 'sts3215'", "3125", "3215"),
        ("stribeck: {extra: 1}", "speed: is missing", "}", ", speed: 1 rad/s}"),
        ("load_friction: 10", "Write '10 %'", "10", "10 %"),
        ("gear_ratio: 10", "rotor_inertia: is missing", "10", "10, rotor_inertia: 1e-4"),
    ],
)
def test_data_that_cannot_be_is_refused_and_the_fix_works(joint, keys, message, mistake, fix):
    with pytest.raises(aw.InputError, match=rf"arm0.yaml:4: joints\[0\].*{message}"):
        joint(keys)
    assert joint(keys.replace(mistake, fix)).name == "j1"


def test_a_curve_has_at_most_64_points(joint):
    points = [[speed, 1] for speed in range(65)]
    assert len(joint(f"motor: {{speed_torque: {points[:64]}}}").motor.speed_torque) == 64
    with pytest.raises(aw.InputError, match="65 points, over the limit of 64"):
        joint(f"motor: {{speed_torque: {points}}}")


def test_an_amendment_merges_key_by_key(joint):
    old = joint(INDUSTRIAL)
    new = joint(
        INDUSTRIAL,
        "gear: {backlash: 0.01, stiffness: null}, stribeck: {speed: 1}",
        "drive: {position_gain: 40, notch: {width: 50 %}}, gear_ratio: 50",
    )
    assert new.motor == old.motor
    assert new.gear == Gear(efficiency=0.75, backlash=0.01)
    assert new.stribeck == Stribeck(extra=0.5, speed=1)
    assert (new.drive.position_gain, new.drive.velocity_gain) == (40, 120)
    notch = new.drive.notch
    assert (notch.frequency, notch.width) == (old.drive.notch.frequency, None)
    assert notch.relative_width == 0.5
    assert new.armature == pytest.approx(3e-5 * 50**2)
    assert joint(INDUSTRIAL, "rotor_inertia: 1e-4").armature == pytest.approx(1)


def test_one_way_of_saying_a_thing_replaces_the_other(joint):
    assert joint(INDUSTRIAL, f"motor: {{{DC}}}").motor.speed_torque is None
    assert not joint(f"motor: {{{DC}}}", f"motor: {{{CURVE}}}").motor.is_dc
    assert joint("actuator: mx-64", "drive: {stiffness: 9}").drive.gain is None
    assert joint("actuator: mx-64", "drive: {stiffness: 9}", "drive: {gain: 2}").drive.gain == 2
    stepper = joint(INDUSTRIAL, "drive: {type: stepper, holding_torque: 1}").drive
    assert stepper == Stepper(holding_torque=1)
    direct = joint(INDUSTRIAL, "armature: 2", "gear_ratio: 10")
    assert (direct.armature, direct.rotor_inertia, direct.gear_ratio) == (2, None, 10)


def test_null_removes_a_part(joint):
    bare = joint(
        INDUSTRIAL, "motor: null, gear: ~, drive: null, stribeck: null, load_friction: null"
    )
    assert (bare.motor, bare.gear, bare.drive, bare.stribeck) == (None,) * 4
    assert bare.load_friction == 0
    assert joint(INDUSTRIAL, "drive: {notch: null}").drive.notch is None
    with pytest.raises(aw.InputError, match="gear: has no value"):
        joint(INDUSTRIAL, "gear: ")
    with pytest.raises(aw.InputError, match="velocity_gain: is missing"):
        joint(INDUSTRIAL, "drive: {velocity_gain: null}")


@pytest.mark.parametrize(
    ("name", "stiffness", "stall_torque", "armature", "coulomb", "viscous"),
    [
        ("sts3215", 17.80, 3.25, 0.02840, 0.0524, 0.0591),
        ("mx-64", 31.16, 5.93, 0.01195, 0.0904, 0.0117),
        ("mx-106", 56.05, 10.67, 0.02661, 0.1035, 0.0352),
    ],
)
def test_bundled_servos(write, name, stiffness, stall_torque, armature, coulomb, viscous):
    path = write("arm.yaml", table(f"actuator: {name}"))
    servo = read_description(path).joints["j1"]
    at_full_duty = servo.motor.torque_constant * servo.motor.voltage / servo.motor.resistance
    assert servo.drive.gain * at_full_duty == pytest.approx(stiffness, abs=0.005)
    assert aw.load_arm(path).max_torque[0] == pytest.approx(stall_torque, abs=0.005)
    assert (servo.armature, servo.friction[0], servo.damping) == (armature, coulomb, viscous)


def test_an_actuator_replaces_the_inherited_drivetrain_but_not_the_limits(joint, write):
    write("parts/small.yaml", "version: 1\ndrive: {type: servo, stiffness: 5, damping: 1}\n")
    old = f"{INDUSTRIAL}, max_torque: 2, friction: 3, damping: 4"
    new = joint(old, "actuator: parts/small.yaml, drive: {damping: 2}")
    assert new.drive == Servo(stiffness=5, damping=2)
    assert (new.motor, new.gear, new.stribeck, new.gear_ratio) == (None, None, None, 1)
    assert (new.armature, new.friction, new.damping, new.load_friction) == (0, (0, 0), 0, 0)
    assert new.max_torque == 2
    assert joint(old, "actuator: mx-64, max_torque: null").max_torque == math.inf
    with pytest.raises(aw.InputError, match="rotor_inertia: is missing"):
        joint(old, "actuator: parts/small.yaml, gear_ratio: 2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gear: {efficiency: 0.5}\n", "part.yaml:1: version: is missing"),
        ("version: 2\nnovelty: 1\n", "can't read version '2'"),
        ("version: 1\n", "describes no actuator"),
        ("version: 1\nactuator: mx-64\n", "part.yaml:2: actuator: .*can't name another"),
        ("version: 1\nmass: 1\n", "part.yaml:2: mass: unknown key"),
        ("version: 1\ngear:\n  efficiency: 75\n", "part.yaml:3: gear.efficiency"),
        ("version: 1\ndrive:\n  type: servo\n  gain: 5\n", "part.yaml:4: drive.gain: .*DC motor"),
        (table("a: 1"), "arm0.yaml:4: .*is an arm or a study"),
    ],
)
def test_a_mistake_in_an_actuator_file_is_shown_there(joint, write, text, message):
    write("part.yaml", text)
    with pytest.raises(aw.InputError, match=message):
        joint("actuator: part.yaml")


def test_a_users_drive_is_recorded_as_an_input_and_is_not_run(write):
    code = write("parts/mine.py", "raise SystemExit('It ran.')")
    part = write(
        "parts/part.yaml", "version: 1\ndrive: {type: mine.py:Mine, settings: {a: 1, b: 2 mm}}\n"
    )
    keys = "actuator: parts/part.yaml, drive: {rate: 2 kHz, settings: {a: null, c: text}}"
    path = write("arm.yaml", table(keys))
    drive = read_description(path).joints["j1"].drive
    assert (drive.file, drive.class_name, drive.rate) == (code, "Mine", 2000)
    assert drive.settings == {"b": 0.002, "c": "text"}
    assert {code, part} <= set(model_of(aw.load_arm(path)).inputs.digests)
    code.unlink()
    with pytest.raises(aw.InputError, match=r"part.yaml:2: drive.type: .*does not exist"):
        aw.load_arm(path)


def test_a_follower_has_no_drivetrain_of_its_own(write):
    for keys in ("gear: {backlash: 0.1}", "actuator: mx-64", "load_friction: 0.1"):
        path = write("arm.yaml", table("a: 1", f"follows: {{joint: j1}}, {keys}"))
        with pytest.raises(aw.InputError, match=r":5: .*Move this key to 'j1'"):
            aw.load_arm(path)
    write("arm.yaml", table("a: 1", "actuator: mx-64"))
    text = "version: 1\nfrom: arm.yaml\njoints:\n  - name: j2\n    follows: {joint: j1}\n"
    with pytest.raises(aw.InputError, match=r":5: .*follows: .*own motor and drive") as refusal:
        aw.load_arm(write("tied.yaml", text))
    text += "".join(f"    {line}\n" for line in re.findall("`(.*?)`", refusal.value.fix))
    assert aw.load_arm(write("tied.yaml", text)).joint_names == ("j1",)


def test_a_leader_s_motor_is_its_own_torque_limit(write):
    follower = "follows: {joint: j1, ratio: 2}, max_torque: 1, max_velocity: 4"
    arm = aw.load_arm(write("arm.yaml", table(INDUSTRIAL, follower)))
    assert arm.max_torque == pytest.approx([190])
    assert arm.max_velocity.tolist() == [2]


def test_locks_and_a_new_tool_keep_the_drivetrain(write):
    old = read_description(write("arm.yaml", table("actuator: mx-64", INDUSTRIAL)))
    text = "version: 1\nfrom: arm.yaml\nlock: [j1]\ntool: {xyz: [0, 0, 1]}\npayload: 1\n"
    assert read_description(write("new.yaml", text)).free_joints == (old.joints["j2"],)
    assert isinstance(old.joints["j2"].drive, Cascade)


def test_a_csv_table_names_actuators(write):
    text = "convention,standard\nname,d,a,actuator,load_friction (%)\nlift,0,1,mx-106,5\n"
    lift = read_description(write("arm.csv", text)).joints["lift"]
    assert lift.motor == Motor(torque_constant=2.1914, resistance=2.965, voltage=15)
    assert lift.load_friction == pytest.approx(0.05)
