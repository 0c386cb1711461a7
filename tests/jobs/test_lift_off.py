"""Lifts that are not straight up, on an arm whose plane has y upwards."""

import numpy as np
import pytest
import trimesh
from support.studies import edited

import armwright as aw
from armwright.verification.study import read_study

# The ball rests on the table, beside the links' plane.
STUDY = """\
version: 1
arm: two-link
job:
  from: {xyz: [0.5, 0, 0], near: [-0.5, 1]}
  parts: {ball: {mass: 1.5 kg, collision: [{type: sphere, radius: 20 mm, xyz: [0, 0, 0.1]}]}}
  steps:
    - {grasp: ball, touch: [table]}
    - {name: lift, by: {xyz: [0.09, 0.013, 0]}, profile: line, duration: 3 s}
obstacles:
  - {name: table, type: box, size: [0.3, 0.1, 0.1], xyz: [0.355, -0.07, 0.11]}
controller: {type: computed-torque, omega: 30 rad/s, payload: known}
requirements: {obstacle_clearance: 5 mm}
"""
UNTOLD = {"controller": "{type: feedforward-pid, omega: 10 rad/s, payload: 0 kg}"}


@pytest.fixture
def verify(write):
    return lambda *pairs, **changes: aw.verify(write("job.yaml", edited(STUDY, *pairs)), changes)


def clearance_of(result):
    return result.cases[0].metrics["obstacle_clearance"]


def test_a_part_that_sinks_at_the_tables_edge_in_a_slanted_lift_collides(verify):
    assert verify().passed
    sinking = verify(**UNTOLD)
    assert [(fault.kind, fault.step) for fault in sinking.cases[0].faults] == [
        ("collision", "lift")
    ]
    assert clearance_of(sinking) < -0.003


def test_a_part_near_the_axis_of_a_turning_lift_may_sink_no_deeper_than_any_other(verify):
    pairs = ("xyz: [0, 0, 0.1]}]", "xyz: [-0.2, 0, 0.1]}]", "[0.355, -0.07,", "[0.5, -0.07,")
    changes = {
        "job.from": "[0, 0]",
        "job.steps": "[{grasp: ball, touch: table}, {by: [0, 0.8], duration: 3 s}]",
        "job.parts.ball.mass": "0.5 kg",
    }
    result = verify(*pairs, **changes, **UNTOLD)
    shoulder, elbow = result.cases[0].run.q.T
    lowest = np.min(0.4 * np.sin(shoulder) + 0.1 * np.sin(shoulder + elbow))
    assert -0.009 < lowest < -0.004
    assert clearance_of(result) == pytest.approx(lowest, abs=1e-4)


def test_a_slanted_lift_towards_the_wall_of_a_tray_passes(verify, tmp_path):
    bottom = trimesh.creation.box(bounds=[[0.4, -0.04, 0.06], [0.7, -0.02, 0.16]])
    wall = trimesh.creation.box(bounds=[[0.625, -0.019, 0.06], [0.645, 0.1, 0.16]])
    trimesh.util.concatenate([bottom, wall]).export(tmp_path / "tray.stl")
    result = verify(obstacles="[{name: table, type: mesh, file: tray.stl}]")
    assert result.passed
    assert clearance_of(result) == pytest.approx(0.013, abs=1e-4)


def test_a_touch_of_another_obstacle_does_not_cut_the_lift_short(verify):
    fence = "  - {name: fence, type: box, size: [0.02, 0.1, 0.1], xyz: [0.422, 0.03, 0.11]}\n"
    pairs = ("controller:", f"{fence}controller:", "[0.09, 0.013, 0]", "[0.1, 0.1, 0]")
    result = verify(*pairs, "touch: [table]", "touch: [table, fence]")
    assert 0.05 <= clearance_of(result) < 0.052


def vee(half_angle, folder):
    """Return a V-block's mesh as `obstacles`. The ball rests on both of its faces."""
    faces = []
    for turn in np.radians([90 - half_angle, half_angle - 90]):
        X_WB = trimesh.transformations.rotation_matrix(turn, [0, 0, 1])
        X_WB[:3, 3] = np.array([0.5, 0, 0.1]) - 0.03 * X_WB[:3, 1]
        faces.append(trimesh.creation.box([0.03, 0.02, 0.06], X_WB))
    trimesh.util.concatenate(faces).export(folder / "vee.stl")
    return "[{name: table, type: mesh, file: vee.stl}]"


@pytest.mark.parametrize("half_angle", [30, 45, 60])
@pytest.mark.parametrize("mass", [0.3, 1.0])
def test_a_part_may_sag_3_mm_into_a_v_block_as_it_is_lifted(verify, tmp_path, half_angle, mass):
    changes = {
        "obstacles": vee(half_angle, tmp_path),
        "job.parts.ball.mass": mass,
        "controller.payload": "0 kg",
    }
    (case,) = verify("[0.09, 0.013, 0]", "[0, 0.1, 0]", **changes).cases
    shoulder, elbow = case.run.q.T
    sag = -np.min(0.4 * np.sin(shoulder) + 0.3 * np.sin(shoulder + elbow))
    least_sag, most_sag, faults = (0.0005, 0.002, []) if mass < 0.5 else (0.004, 1, ["collision"])
    assert least_sag < sag < most_sag
    assert [fault.kind for fault in case.faults] == faults


def test_a_part_is_lifted_out_of_the_corner_of_a_tray(verify, tmp_path):
    bottom = trimesh.creation.box(bounds=[[0.4, -0.04, 0.06], [0.7, -0.02, 0.16]])
    wall = trimesh.creation.box(bounds=[[0.46, -0.019, 0.06], [0.48, 0.02, 0.16]])
    trimesh.util.concatenate([bottom, wall]).export(tmp_path / "tray.stl")
    tray = "[{name: table, type: mesh, file: tray.stl}]"
    changes = {"obstacles": tray, "job.parts.ball.mass": 0.15, "controller.payload": "0 kg"}
    assert verify("[0.09, 0.013, 0]", "[0.05, 0.1, 0]", **changes).passed


@pytest.mark.parametrize("rate", [100, 1000])
@pytest.mark.parametrize("height", [0.004, 0.02, 0.05])
def test_a_batch_sees_the_end_of_a_lift_that_fills_its_step(write, height, rate):
    text = edited(STUDY, "[0.09, 0.013, 0]", f"[0, {height}, 0]", "duration: 3 s", "duration: 1 s")
    path = write("job.yaml", text)
    changes = {"controller.payload": "0 kg", "loop.rate": rate}
    masses = [0.0, 0.15, 0.4, 1.0]
    case = read_study(path, changes).base
    batch = case.simulator(case.integrator, ()).run_batch({"job.parts.ball.mass": masses})
    for i, mass in enumerate(masses):
        alone = read_study(path, changes | {"job.parts.ball.mass": mass}).base
        run = alone.simulator(alone.integrator, ()).run()
        shoulder, elbow = run.q[-1]
        at_the_end = 0.4 * np.sin(shoulder) + 0.3 * np.sin(shoulder + elbow)
        assert batch.metrics["obstacle_clearance"][i] <= at_the_end + 2e-5
        assert batch.metrics["obstacle_clearance"][i] <= run.metrics["obstacle_clearance"] + 2e-5
        assert batch.hits_an_obstacle[i] == bool(run.faults)


def test_a_campaign_fails_the_parts_that_end_a_short_lift_too_low(verify):
    changes = {
        "controller.payload": "0 kg",
        "requirements.obstacle_clearance": "19 mm",
        "job.parts.ball.mass": "0.01 kg",
    }
    vary = "vary: {job.parts.ball.mass: {from: 0.01, to: 0.4}}\nsamples: 32\nrequirements:"
    short = ("[0.09, 0.013, 0]", "[0, 0.02, 0]")
    assert verify(*short, **changes).passed
    del changes["job.parts.ball.mass"]
    assert not verify(*short, "requirements:", vary, **changes).campaign.passed
