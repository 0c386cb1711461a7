"""`size` from end to end: its promise, its choices, and what it refuses."""

import json
import math
import shlex
from pathlib import Path

import pytest
from support.studies import edited, run

import armwright as aw
from armwright.mechanics.arm import description_of
from armwright.verification import write_example
from armwright.verification.sizing.arm_text import MARK, arm_text
from armwright.verification.sizing.catalog import read_catalog
from armwright.verification.sizing.design import Choice

HEADER = "name,mass,rated_torque,peak_torque,max_speed (rad/s),rotor_inertia,gear_ratio,price"
WHEEL = """\
version: 1
convention: standard
joints:
  - {name: wheel, mass: 1, inertia: [0.2, 0.2, 0.25]}
"""
SPIN = """\
version: 1
arm: wheel.yaml
move: {from: 0, to: 1, duration: 0.6 s, profile: trapezoid}
controller: {type: computed-torque, omega: 20 rad/s}
"""
ACCELERATION = 4.5 / 0.6**2  # Of a trapezoid in thirds.


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wheel.yaml").write_text(WHEEL)
    Path("spin.yaml").write_text(SPIN)


def catalog(*rows):
    Path("rows.csv").write_text("\n".join([HEADER, *rows]))
    return "rows.csv"


def candidates(joint):
    return {each.name: each for each in (*joint.passing, *joint.failing)}


def names(sizing):
    return [joint.choice.name for joint in sizing.joints]


@pytest.mark.slow
def test_the_written_arm_passes_and_the_next_cheaper_row_on_any_joint_does_not(two_link):
    study, motors = write_example("sizing")
    Path("out").mkdir()
    result = run("size", study, "--catalog", motors, "--out", "out/a b.yaml", "--json")
    assert result.exit_code == 0, result.output
    _, *command = shlex.split(result.stderr.partition("Check it with: ")[2])
    assert run(*command, "--no-report").exit_code == 0

    joints = json.loads(result.stdout)["joints"]
    assert [joint["bare_holding_torque"] for joint in joints] == pytest.approx([20.1105, 4.4145])
    assert joints[0]["holding_torque"] == pytest.approx(20.1105 + 0.55 * 9.81 * 0.4)
    assert [joint["replaced"] for joint in joints] == [{"max_torque": 40}, {"max_torque": 12}]
    rows = read_catalog(motors).rows
    ranks = [[row.name for row in rows].index(joint["choice"]["name"]) for joint in joints]
    description = description_of(two_link)
    for cheaper in ([ranks[0] - 1, ranks[1]], [ranks[0], ranks[1] - 1]):
        design = tuple(map(Choice.of, [rows[rank] for rank in cheaper], description.free_joints))
        Path("cheaper.yaml").write_text(arm_text(description, design, Path("cheaper.yaml")))
        assert min(cheaper) >= 0
        assert not aw.verify(study, {"arm": "cheaper.yaml"}).passed


def test_a_pure_inertia_needs_the_least_motor_torque_at_the_root_of_load_over_rotor():
    ratios = (10, 25, 40, 50, 62.5, 100, 200)
    rows = [f"{ratio},1,1,2,1000,1e-4,{ratio},1" for ratio in ratios]
    stages = []
    sizing = aw.size("spin.yaml", catalog(*rows), progress=lambda *step: stages.append(step))
    found = candidates(sizing.joints[0])
    for ratio in ratios:
        torque = (0.25 / ratio + 1e-4 * ratio) * ACCELERATION
        row = found[str(ratio)]
        assert 2 * (1 - row.peak_margin) == pytest.approx(torque, rel=0.01)
        assert 1 - row.rms_margin == pytest.approx(torque * math.sqrt(2 / 3), rel=0.01)
        assert 1000 * (1 - row.speed_margin) == pytest.approx(2.5 * ratio, rel=0.01)
    best = max(found.values(), key=lambda row: row.peak_margin)
    assert (best.gear_ratio, best.inertia_ratio) == pytest.approx((math.sqrt(0.25 / 1e-4), 1))
    assert ("screening joints", 1, 1) in stages


def test_a_row_keeps_to_its_own_ratings_though_the_study_requires_nothing():
    rows = catalog(
        "weak,1,0.11,0.12,1000,1e-4,50,1",
        "hot,1,0.09,2,1000,1e-4,50,2",
        "slow,1,1,2,50,1e-4,50,3",
        "[red]no,1,1,2,1000,1e-4,50,4",
    )
    result = run("size", "spin.yaml", "--catalog", rows, "--out", "sized.yaml")
    lines = {line.split()[0]: line for line in result.stdout.splitlines() if line}
    assert result.exit_code == 0
    assert lines["[red]no"].endswith("CHOSEN")
    assert lines["weak"].endswith("peak torque: needs 6.25 N m, has 6")
    assert lines["hot"].endswith("RMS torque: needs 5.1 N m, has 4.5")
    assert "speed: needs 2.5 rad/s, has 1" in lines["slow"]

    assert run("size", "spin.yaml", "--catalog", rows, "--out", "sized.yaml").exit_code == 0
    again = run("size", "spin.yaml", "--catalog", rows, "--set", "arm=sized.yaml")
    assert (again.exit_code, "would count twice" in again.stderr) == (2, True)


@pytest.mark.parametrize(("own", "sized", "replaced"), [(3, 3, {}), (30, 20, {"max_velocity": 30})])
def test_a_speed_limit_is_never_loosened(own, sized, replaced):
    Path("wheel.yaml").write_text(edited(WHEEL, "mass: 1,", f"mass: 1, max_velocity: {own},"))
    sizing = aw.size("spin.yaml", catalog("fits,1,1,2,1000,1e-4,50,1"))
    sizing.save("sized.yaml")
    assert aw.load_arm("sized.yaml").max_velocity == [sized]
    assert (sizing.joints[0].max_velocity, sizing.joints[0].replaced) == (sized, replaced)


def test_no_row_passes_a_move_that_is_too_fast_for_the_arms_own_limit():
    Path("wheel.yaml").write_text(edited(WHEEL, "mass: 1,", "mass: 1, max_velocity: 1,"))
    sizing = aw.size("spin.yaml", catalog("a,1,1,2,1000,1e-4,50,1", "b,1,2,4,1000,1e-4,50,2"))
    assert (sizing.passed, sizing.joints[0].passing) == (False, ())
    assert "the velocity limit of 'wheel' is 1" in sizing.notices[0]


def test_a_cheaper_row_that_verify_would_pass_is_pointed_out():
    rows = catalog("hot,1,0.09,2,1000,1e-4,50,1", "fits,1,1,2,1000,1e-4,50,2")
    words = "with 'hot' on 'wheel' a motor exceeds its ratings"
    assert words in aw.size("spin.yaml", rows).notices[0]
    required = aw.size("spin.yaml", rows, {"requirements.rms_torque": "100 %"})
    assert not any(words in notice for notice in required.notices)


def test_with_no_row_the_status_is_1_and_nothing_is_written():
    rows = catalog("weak,1,0.05,0.1,1000,1e-4,50,1")
    result = run("size", "spin.yaml", "--catalog", rows, "--out", "sized.yaml", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["passed"], found["joints"][0]["choice"]) == (1, False, None)
    assert found["summary"].startswith("No row passes on 'wheel'.")
    with pytest.raises(aw.InputError, match="no arm to write"):
        aw.size("spin.yaml", rows).save("sized.yaml")
    assert not Path("sized.yaml").exists()


def test_a_soft_servo_passes_with_a_row_that_the_reference_would_rule_out():
    """It lags a brief move, and so needs under a tenth of the reference's 28 N m."""
    changes = {
        "controller.type": "setpoint",
        "joints.wheel.drive": "{type: servo, stiffness: 2, damping: 1}",
        "move.duration": "0.2 s",
        "move.settle": "0.4 s",
    }
    rows = catalog(
        "tiny,1,1,1,99,1e-4,1,1", "small,1,2.5,2.5,99,1e-4,1,2", "big,1,40,40,99,1e-4,1,3"
    )
    sizing = aw.size("spin.yaml", rows, changes)
    assert names(sizing) == ["small"]


@pytest.mark.slow
def test_the_study_decides_on_a_cascades_margins_and_its_campaign_on_the_ratings():
    changes = {
        "controller.type": "setpoint",
        "joints.wheel.drive": "{type: cascade, position_gain: 20, velocity_gain: 30}",
        "move.profile": "quintic",
        "requirements.crossover": "100 rad/s",
        "vary": "{plant.mass_scale: {from: 1, to: 2}}",
        "samples": 4,
    }
    rows = catalog(
        "light rotor,1,1,2,1000,1e-6,50,1",
        "enough as built,1,0.15,2,1000,1e-4,50,2",
        "enough when heavy,1,0.3,2,1000,1e-4,50,3",
    )
    sizing = aw.size("spin.yaml", rows, changes)
    found = candidates(sizing.joints[0])
    assert names(sizing) == ["enough when heavy"]
    assert found["light rotor"].lacks[0].startswith("fails crossover")
    assert found["enough as built"].lacks[0].startswith("RMS torque: needs")
    sizing.save("sized.yaml")
    assert aw.verify("spin.yaml", changes | {"arm": "sized.yaml"}).campaign.passed


@pytest.mark.slow
def test_a_dearer_and_lighter_elbow_is_chosen_if_no_shoulder_can_carry_the_cheap_one():
    study, _ = write_example("sizing")
    rows = catalog(
        "heavy,4,0.2,0.6,600,1e-5,50,1",
        "light,0.3,0.2,0.6,600,1e-5,50,2",
        "shoulder,5,0.45,2,600,1e-5,50,3",
    )
    sizing = aw.size(study, rows, {"cases": None, "plant.payload": "0.5 kg"})
    assert names(sizing) == ["shoulder", "light"]
    assert any("on 'shoulder'" in lack for lack in candidates(sizing.joints[1])["heavy"].lacks)
    assert sizing.joints[0].can_hold


@pytest.mark.slow
def test_a_case_that_expects_a_failure_must_still_fail_and_sets_no_rating():
    Path("spin.yaml").write_text(
        f"""{SPIN}requirements: {{tracking_error: 20 mrad}}
cases:
  - {{name: usual}}
  - {{name: overload, set: {{plant.mass_scale: 3}}, expect_failure: tracking_error}}
"""
    )
    rows = catalog("unmoved,1,9,20,1000,1e-2,50,1", "fits,1,0.11,0.13,1000,1e-4,50,2")
    sizing = aw.size("spin.yaml", rows)
    assert names(sizing) == ["fits"]
    assert sizing.joints[0].failing[0].lacks == (
        "should fail tracking_error in the case 'overload' and does not",
    )


def test_a_motor_that_cannot_hold_the_worst_pose_is_pointed_out():
    Path("wheel.yaml").write_text(edited(WHEEL, "mass: 1,", "mass: 1, com: [0, 0, 0], a: 1,"))
    with Path("wheel.yaml").open("a") as file:
        file.write("gravity: [9.81, 0, 0]\n")  # It hangs down at zero.
    rows = catalog("small,1,0.1,0.2,1000,1e-4,50,1")
    result = run("size", "spin.yaml", "--catalog", rows, "--set", "move.to=0.1")
    assert result.exit_code == 0
    assert "takes 9.81 N m. small is rated for 5, so it CAN'T HOLD" in result.stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("plant.armature=0.1", "would override"),
        ("joints.elbow.gear_ratio=30", "would override"),
        ("joints={Elbow: {motor: {rated_torque: 1}}}", "would override"),
        ("plant.joints.elbow.gear.efficiency=50 %", "would override"),
        ("plant.joints.elbow.motor=null", "would override"),
        ("vary={plant.joints.shoulder.mass: {from: 2, to: 4}}", "plant.mass_scale"),
        ("cases=[{set: {joints.elbow.rotor_inertia: 1e-4}}]", "would override"),
        ("cases=[{set: {arm: two-link-flat}}]", "its own arm"),
        ("cases=[{expect_failure: tracking_error}]", "every case expects a failure"),
        ("move.profile=time-optimal", "times the move"),
        ("move.duration=fastest", "times the move"),
        ("arm=stepper.yaml", "has a stepper"),
        ("arm=servo.yaml", "drive: {stiffness: 17.8, damping: 0.5485}"),
        ("arm=amended.yaml", "would count twice"),
        ("arm=null", "arm: is missing"),
    ],
)
def test_what_cannot_be_sized_is_refused(change, words):
    study, motors = write_example("sizing")
    arm = "version: 1\nfrom: two-link\njoints: [{{name: elbow, {}}}]"
    Path("stepper.yaml").write_text(arm.format("drive: {type: stepper, holding_torque: 9}"))
    Path("servo.yaml").write_text(arm.format("actuator: sts3215"))
    Path("sized.yaml").write_text(f"{MARK}\n{arm.format('mass: 3')}")
    Path("amended.yaml").write_text("version: 1\nfrom: sized.yaml")
    result = run("size", study, "--catalog", motors, "--set", change)
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_step_that_is_too_long_for_every_row_is_bad_input_and_no_verdict():
    rows = catalog("stiff,1,9,20,300,1e-4,100,1")
    with pytest.raises(aw.InputError, match="too long for the speed-torque curve") as caught:
        aw.size("spin.yaml", rows, {"simulation.step": "1 ms"})
    assert caught.value.key == "simulation.step"


@pytest.mark.parametrize("out", ["spin.yaml", "wheel.yaml", "link.yaml", "other.yaml"])
def test_no_file_of_the_users_is_written_over(out):
    Path("other.yaml").write_text(WHEEL)
    rows = catalog("fits,1,1,2,1000,1e-4,50,1")
    Path("link.yaml").symlink_to(rows)
    before = Path(out).read_bytes()
    result = run("size", "spin.yaml", "--catalog", rows, "--out", out)
    assert (result.exit_code, Path(out).read_bytes()) == (2, before)


def test_a_sized_arm_is_replaced_only_until_it_is_edited():
    sizing = aw.size("spin.yaml", catalog("fits,1,1,2,1000,1e-4,50,1"))
    sizing.save("sized.yaml")
    sizing.save("sized.yaml")
    with_a_limit = edited(Path("sized.yaml").read_text(), "max_torque: null", "max_torque: 9")
    Path("sized.yaml").write_text(with_a_limit)
    with pytest.raises(aw.InputError, match="has been edited since"):
        sizing.save("sized.yaml")
    assert Path("sized.yaml").read_text() == with_a_limit
