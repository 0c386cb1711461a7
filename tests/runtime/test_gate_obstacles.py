"""The gate's check of obstacles, and how a teleoperation file gives them."""

import functools
import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support.rover_among_obstacles import EXAMPLE, distances, example
from support.teleop import BARE, FOUR_JOINTS
from typer.testing import CliRunner

from armwright import InputError, load_arm
from armwright.app.drive.limit_warnings import obstacle_texts
from armwright.cli.options import app
from armwright.mechanics.arm import inputs_of
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime import load_config, run_gate
from armwright.runtime.config import find_problems
from armwright.runtime.gate import obstacle_checks, pose_checks, readiness_gate
from armwright.runtime.supervisor.limiter import Limiter
from armwright.runtime.supervisor.obstacle_guard import ObstacleGuard
from armwright.runtime.surroundings import obstacles_of

FILE = "version: 1\narm: {}\nsafety: {{unpowered: brake}}\nobstacles:\n"
WITH_FLOOR = """\
version: 1
from: rover
obstacles:
  - {name: ground, type: plane, xyz: [0, 0, -0.5]}
  - {name: post, type: cylinder, from: [0, 1, 0], to: [0, 1, 0.5], radius: 20 mm, ignore: hand}
"""


@functools.cache
def example_rig():
    return readiness_gate.rigs_for(example()[0])[0]


def obstacle_findings(config=None):
    """Run the two stages that involve obstacles, on one driver. The default is the example."""
    rig = readiness_gate.rigs_for(config)[0] if config else example_rig()
    rig = replace(rig, trials=[], judged_trials=[], featured={})
    findings = pose_checks.visit_poses(rig) | obstacle_checks.drive_at_obstacles(rig)
    return findings, rig


@pytest.mark.slow
def test_the_example_passes_after_each_obstacle_has_stopped_the_arm(tmp_path):
    result = run_gate(EXAMPLE)
    assert result.summary == "All 19 checks pass on both simulated drivers."
    assert [x.value for x in result.checks["obstacle_clearance"].drivers.values()] == pytest.approx(
        [0.01, 0.01], abs=5e-4
    )
    assert not result.notices
    result.write_report(tmp_path / "gate.html")
    assert "box, size [0.8, 0.6, 0.2], xyz [-0.52, 0, 0.1]" in (tmp_path / "gate.html").read_text()


@pytest.mark.slow
def test_a_defeated_guard_fails_and_every_obstacle_is_hit(monkeypatch):
    monkeypatch.setattr(ObstacleGuard, "obstruction", lambda *_, **__: None)
    findings, rig = obstacle_findings()
    least = np.min([distances(trial.log().q).min(axis=0) for trial in rig.trials], axis=0)
    assert (least < 0).all()
    assert not findings["obstacle_clearance"].passed and findings["obstacle_clearance"].value < 0


@pytest.mark.slow
def test_a_supervisor_that_misplaces_an_obstacle_fails(monkeypatch):
    example_rig()  # It finds its runs with the right distances.
    measure = ObstacleSweep.distances
    monkeypatch.setattr(ObstacleSweep, "distances", lambda *x, **y: measure(*x, **y) + 0.015)
    findings, _ = obstacle_findings()
    assert not findings["obstacle_clearance"].passed


@pytest.mark.slow
def test_a_supervisor_that_brakes_too_hard_for_obstacles_fails(monkeypatch):
    limit = Limiter.limit

    def stop_at_once(self, time, q, qd, *others):
        motion = limit(self, time, q, qd, *others)
        if any(label.startswith("obstacle") for label in motion.limits):
            return motion._replace(setpoint=self.brake(time, q, 0 * qd))
        return motion

    monkeypatch.setattr(Limiter, "limit", stop_at_once)
    findings, _ = obstacle_findings()
    found = findings["obstacle_braking"]
    assert findings["obstacle_clearance"].passed and not found.passed and found.value > 2
    assert "acceleration reaches" in found.detail


@pytest.mark.slow
def test_stored_poses_in_or_near_an_obstacle_fail_with_advice(write):
    obstacles = """\
  - {name: floor, type: plane, xyz: [0, 0, 10 mm], ignore: turret}
  - {name: lamp, type: sphere, xyz: [-0.32, 0, 0.62], radius: 20 mm}
  - {name: moon, type: sphere, xyz: [0, 0, 400], radius: 1}
"""
    findings, rig = obstacle_findings(
        load_config(write("a.yaml", FILE.format("rover") + obstacles))
    )
    found = findings["obstacle_clearance"]
    assert not found.passed and not findings["poses"].passed
    assert "at the pose 'ground', 'left_finger' is 5 mm from 'floor'" in found.detail
    assert "mm inside 'lamp'" in found.detail and "change the pose or the obstacle" in found.detail
    untried, ignored = obstacle_checks.obstacle_notices(rig)
    assert "no run that reaches 'moon'" in untried and ignored == "'turret' may touch 'floor'"


@pytest.mark.slow
def test_links_with_no_shapes_fail_and_are_named(write):
    write("four.yaml", FOUR_JOINTS)
    text = BARE.format("four.yaml") + "obstacles: [{name: desk, type: plane}]\n"
    findings, rig = obstacle_findings(load_config(write("arm.yaml", text)))
    found = findings["obstacle_clearance"]
    assert found.value == pytest.approx(0.01, abs=0.002) and not found.passed
    assert "nothing keeps" in found.detail and "`collision` shapes" in found.detail
    assert any("checked as a point" in notice for notice in obstacle_checks.obstacle_notices(rig))


@pytest.mark.slow
def test_servos_that_sag_by_over_half_the_clearance_fail_until_it_is_raised(write):
    servos = [
        f"  - {{name: {name}, drive: {{type: servo, stiffness: 3000, damping: 200}}}}\n"
        for name in ("shoulder", "elbow")
    ]
    arm = write("soft.yaml", "version: 1\nfrom: rover\njoints:\n" + "".join(servos))
    changes = {"arm": str(arm), "obstacles": "[{name: ground, type: plane, xyz: [0, 0, -0.1]}]"}
    changes["limits.obstacle_clearance"] = "20 mm"
    findings, rig = obstacle_findings(load_config(set=changes))
    found = findings["obstacle_clearance"]
    assert found.value < 0 and "raise `limits.obstacle_clearance`" in found.detail

    # The gate finds nearly the deepest sag, which is that of the arm at full reach.
    arm = rig.config.arm
    level = np.zeros(7)
    bent = level - arm.gravity_torque(level) / 3000 * [0, 1, 1, 0, 0, 0, 0]
    sag = (arm.pose(level) - arm.pose(bent))[2, 3]
    assert sag < 0.02 and 0.02 - found.value == pytest.approx(2 * sag, rel=0.15)

    changes["limits.obstacle_clearance"] = f"{0.022 - found.value} m"
    assert obstacle_findings(load_config(set=changes))[0]["obstacle_clearance"].passed


def test_the_default_and_the_bundled_arm_have_no_obstacles():
    assert not obstacles_of(load_config().arm) and not obstacles_of(load_arm("rover"))


def test_the_obstacles_of_both_files_add_up_and_a_name_replaces(write, tmp_path):
    write("mounted.yaml", WITH_FLOOR)
    trimesh.creation.box([0.1] * 3).export(tmp_path / "rock.stl")
    own = "  - {name: ground, type: plane}\n  - {name: rock, type: mesh, file: rock.stl}\n"
    arm = load_config(write("arm.yaml", FILE.format("mounted.yaml") + own)).arm
    heights = {obstacle.name: obstacle.shape.X_LS[2, 3] for obstacle in obstacles_of(arm)}
    assert heights == {"ground": 0, "post": 0.25, "rock": 0}
    assert "rock.stl" in [path.name for path in inputs_of(arm).digests]


def test_obstacles_stay_in_the_world_when_the_base_is_moved(write):
    raised = write("raised.yaml", "version: 1\nfrom: rover\nbase: {xyz: [0, 0, 0.05]}\n")
    arm = load_config(set={"arm": str(raised), "obstacles": "[{name: ground, type: plane}]"}).arm
    under_the_base = '<geom type="plane" size="0 0 1" pos="0 0 -0.05"/>'
    distance = ObstacleSweep(arm).distances(arm.poses["ground"], exact_within=1).min()
    assert distance == pytest.approx(distances(arm.poses["ground"], under_the_base).min())


def test_wrong_obstacles_and_clearances_are_all_reported(write):
    text = FILE.format("rover") + "  - {name: a, type: cube}\nlimits: {obstacle_clearance: 10}\n"
    path = write("arm.yaml", text)
    assert [error.line for error in find_problems(path)] == [5, 6]
    with pytest.raises(InputError, match="from 2 mm to 1 m"):
        load_config(set={"limits.obstacle_clearance": "1 mm"})
    assert load_config(set={"limits.clearance": "25 mm"}).limits.obstacle_clearance == 0.025


def test_inspect_shows_obstacles_and_a_conversion_says_that_it_drops_them(write, tmp_path):
    path = write("mounted.yaml", WITH_FLOOR)
    shown = CliRunner().invoke(app, ["inspect", str(path)]).stdout
    assert "ground: plane, xyz [0, 0, -0.5]" in shown
    assert "post: cylinder, from [0, 1, 0], to [0, 1, 0.5], radius 0.02, ignore [hand]" in shown
    printed = CliRunner().invoke(app, ["inspect", str(path), "--json"]).stdout
    _, post = json.loads(printed)["obstacles"]
    assert post["to"] == [0, 1, 0.5] and post["ignore"] == ["hand"]
    for name in ("out.urdf", "out.xml"):
        losses = load_arm(path).save(tmp_path / name)
        assert any(loss.endswith("left out: ground, post") for loss in losses)


def test_the_drive_page_names_the_link_and_the_obstacle():
    config, _ = example()
    sweep = ObstacleSweep(config.arm)
    low = config.arm.poses["ground"]
    assert obstacle_texts(config, sweep, low) == ("Clearance to obstacles 60 mm, limit 10 mm", "")
    for lowered, words in ((0.12, "is {:.0f} mm from"), (0.2, "is {:.0f} mm inside")):
        q = low - lowered * np.eye(7)[1]
        expected = words.format(1000 * abs(distances(q).min()))
        assert obstacle_texts(config, sweep, q)[1].endswith(f"finger {expected} ground.")
