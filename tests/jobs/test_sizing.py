"""`size` on jobs, against closed forms and against `verify` on every row."""

from pathlib import Path

import numpy as np
import pytest
from support.studies import edited

import armwright as aw
from armwright.mechanics.arm import description_of
from armwright.verification.sizing.arm_text import arm_text
from armwright.verification.sizing.catalog import read_catalog
from armwright.verification.sizing.design import Choice

HEADER = "name,mass,rated_torque,peak_torque,max_speed (rad/s),rotor_inertia,price"
WHEEL = """\
version: 1
convention: standard
joints:
  - {name: wheel, a: 0.5, mass: 1, com: [-0.5, 0, 0], inertia: [0.2, 0.2, 0.25]}
"""
CARRY = """\
version: 1
arm: wheel.yaml
job:
  from: 0
  parts: {box: {mass: 2 kg}}
  steps:
    - {grasp: box}
    - {name: carry, to: 1, duration: 1.2 s, profile: trapezoid, settle: 0.3 s}
    - {release: box}
    - {name: back, to: 0, duration: 0.9 s, profile: trapezoid}
controller: {type: computed-torque, omega: 20 rad/s, payload: known}
"""
ROTOR = 0.01
CARRYING = (0.25 + ROTOR + 2 * 0.5**2) * 4.5 / 1.2**2  # The torque of a trapezoid in thirds.
EMPTY = (0.25 + ROTOR) * 4.5 / 0.9**2
RMS = np.sqrt((CARRYING**2 * 0.8 + EMPTY**2 * 0.6) / 2.4)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wheel.yaml").write_text(WHEEL)


def sized(study, *rows):
    Path("job.yaml").write_text(study)
    Path("rows.csv").write_text("\n".join([HEADER, *rows]))
    return aw.size("job.yaml", "rows.csv")


def lacks(joint):
    return {row.name: row.lacks for row in (*joint.passing, *joint.failing)}


def test_the_peak_is_the_loaded_steps_and_the_rms_is_over_the_whole_cycle():
    (joint,) = sized(
        CARRY,
        f"hopeless,1,0.1,0.2,10,{ROTOR},1",
        f"for the empty arm,1,{EMPTY * 1.1},{EMPTY * 1.2},10,{ROTOR},2",
        f"hot,1,{RMS * 0.97},5,10,{ROTOR},3",
        f"enough,1,{RMS * 1.03},5,10,{ROTOR},4",
    ).joints
    assert joint.choice.name == "enough"
    assert 5 * (1 - joint.choice.peak_margin) == pytest.approx(CARRYING, rel=0.03)
    assert joint.choice.inertia_ratio == pytest.approx(0.75 / ROTOR)
    by_inverse_dynamics = next(row for row in joint.failing if row.name == "hopeless")
    assert 0.1 * (1 - by_inverse_dynamics.rms_margin) == pytest.approx(RMS, rel=2e-3)
    assert 0.2 * (1 - by_inverse_dynamics.peak_margin) == pytest.approx(CARRYING)


def test_a_steps_own_limit_holds_in_that_step_alone_and_is_a_share_of_each_row():
    study = edited(CARRY, "name: back,", "name: back, requirements: {peak_torque: 40 %},")
    rows = [f"{peak} Nm,1,2,{peak},10,{ROTOR},{peak}" for peak in (2.8, 3.1, 4, 5, 9)]
    (joint,) = sized(study, *rows).joints
    assert 0.4 * 3.1 < EMPTY < 0.4 * 4 < 0.4 * 5 < CARRYING < 2.8
    assert [row.name for row in joint.passing] == ["4 Nm", "5 Nm", "9 Nm"]
    assert "in step 'back' of the case" in lacks(joint)["2.8 Nm"][0]


def test_the_holding_torque_is_with_the_heaviest_part_of_the_campaign():
    Path("wheel.yaml").write_text(WHEEL + "gravity: [0, -10, 0]\n")
    study = CARRY + "vary: {job.parts.box.mass: {from: 1 kg, to: 3 kg}}\nsamples: 4\n"
    (joint,) = sized(study, f"strong,1,50,100,10,{ROTOR},1").joints
    assert joint.holding_torque == pytest.approx(3 * 10 * 0.5)


@pytest.mark.parametrize(
    "study",
    [
        edited(CARRY, "duration: 0.9 s", "duration: fastest"),
        CARRY + "cases: [{set: {job.steps.back.profile: time-optimal}}]",
        CARRY + "vary: {job.steps.4.duration: [1 s, fastest]}",
    ],
    ids=["a step", "a case", "a campaign"],
)
def test_a_step_that_the_motors_would_time_is_refused(study):
    with pytest.raises(aw.InputError, match="times the move by the limits") as raised:
        sized(study, f"any,1,50,100,10,{ROTOR},1")
    assert "the step's `duration`" in raised.value.fix


def seeded_study(seed):
    """Return a job in which a law that is not told of its part sags towards a floor."""
    random = np.random.default_rng(seed)
    mass = random.uniform(0.3, 0.8)
    return f"""
version: 1
arm: two-link
job:
  from: [0, 0]
  cycles: {1 + seed % 2}
  parts: {{box: {{mass: {mass}}}}}
  steps:
    - {{name: pick, grasp: box, settle: 0.3 s}}
    - {{to: [0.5, 0.6], duration: {random.uniform(0.5, 0.8)}, settle: 0.2 s}}
    - {{release: box, settle: 0.3 s, requirements: {{tool_final_error: 1 mm}}}}
    - {{to: [0, 0], duration: 0.7 s, requirements: {{peak_torque: {{elbow: 45 %}}}}}}
obstacles:
  - {{name: floor, type: box, size: [0.2, 0.1, 0.2], xyz: [0.7, {-0.05 - 0.012 * mass}, 0]}}
controller: {{type: computed-torque, omega: 40 rad/s}}
requirements:
  obstacle_clearance: {random.uniform(1, 4)} mm
  rms_torque: 100 %
  speed_torque_reserve: 1 %
"""


def seeded_rows(seed):
    random = np.random.default_rng(seed)
    return [
        f"row {i},{peak / 60},{peak / 2},{peak},20,{random.choice([0.02, 0.2, 0.5])},{i}"
        for i, peak in enumerate(np.geomspace(10, 90, 4))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_each_row_is_listed_as_passing_if_and_only_if_verify_passes_it(two_link, seed):
    sizing = sized(seeded_study(seed), *seeded_rows(seed))
    assert sizing.passed, sizing.summary
    rows = {row.name: row for row in read_catalog(Path("rows.csv")).rows}
    description = description_of(two_link)
    failures = set()
    for j, joint in enumerate(sizing.joints):
        for name, lacking in lacks(joint).items():
            chosen = [rows[each.choice.name] for each in sizing.joints]
            chosen[j] = rows[name]
            design = tuple(map(Choice.of, chosen, description.free_joints))
            Path("arm.yaml").write_text(arm_text(description, design, Path("arm.yaml")))
            (case,) = aw.verify("job.yaml", {"arm": "arm.yaml"}).cases
            assert case.passed == (not lacking), (joint.name, name, lacking, case.failures)
            failures |= set(case.failures)
        assert joint.choice.name == min(row.name for row in joint.passing)
    assert "obstacle_clearance" in failures
