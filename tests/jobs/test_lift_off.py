"""Lifts that are not straight up, on an arm whose plane has y upwards."""

import numpy as np
import pytest
import trimesh
from support.studies import edited

import armwright as aw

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
