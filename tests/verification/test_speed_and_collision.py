"""The faults `speed` and `collision`, waivers, and what a verdict says that it did not check."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.studies import run

import armwright as aw
from armwright.mechanics.arm import model_of
from armwright.mechanics.overlaps import first_overlaps
from armwright.simulation.collision_screen import may_collide
from armwright.simulation.results import output_of
from armwright.simulation.simulator import runs_of

STEP = """\
version: 1
arm: rover
move: {from: home, by: {base_yaw: 60 deg}, profile: step, settle: 5 s}
controller: {type: computed-torque, omega: 15 rad/s}
requirements: {final_error: 0.005}
"""

FOLD = """\
version: 1
arm: seven-axis
move: {from: home, to: [0, 1.2, 0, 2.85, 0, 1.0, 0], duration: 3 s, settle: 0.5 s}
controller: {type: computed-torque, omega: 30 rad/s}
requirements: {tracking_error: 5 mrad}
"""

SWING = """\
version: 1
arm: arm.urdf
move: {from: [0, 0], to: [0.5, 0], duration: 1 s, settle: 0.2 s}
controller: {type: computed-torque, omega: 30 rad/s}
"""
INERTIA = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
INERTIAL = f'<inertial><mass value="1"/>{INERTIA}</inertial>'
BALL = '<sphere radius="0.001"/>'
TETRAHEDRON = "v 0 0 0\nv .002 0 0\nv 0 .002 0\nv 0 0 .002\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def swinging_arm(write, post=BALL, speed=100):
    """A ball on a 1 m boom meets a post where the first joint is at 1 rad."""

    def shape(xyz, geometry):
        return f'<collision><origin xyz="{xyz}"/><geometry>{geometry}</geometry></collision>'

    def joint(name, parent, child):
        return (
            f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{child}"/>'
            f'<axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="1e4" velocity="{speed}"/>'
            "</joint>"
        )

    write("post.obj", TETRAHEDRON)
    return write(
        "arm.urdf",
        f'<robot name="r"><link name="post">{shape(f"{np.cos(1)} {np.sin(1)} 0", post)}</link>'
        f'<link name="hub">{INERTIAL}{shape("0 0 1", BALL)}</link>'
        f'<link name="boom">{INERTIAL}{shape("1 0 0", BALL)}</link>'
        f"{joint('swing', 'post', 'hub')}{joint('wrist', 'hub', 'boom')}</robot>",
    )


def test_a_step_that_is_too_fast_fails_speed_unless_that_is_waived(write, tmp_path):
    path = write("study.yaml", STEP)
    (case,) = aw.verify(path).cases
    assert case.failures == ("speed",) and "reaches 4.9 rad/s" in case.faults[0].reason
    assert case.faults[0].time == case.run.t[np.argmax(abs(case.run.qd[:, 0]) > 1.05 * 0.8)]
    assert "makes it pass: --set move.profile=quintic" in run("verify", path, "--no-report").output

    path = write("study.yaml", STEP + "waive: [speed]\n")
    report, junit = tmp_path / "report.html", tmp_path / "junit.xml"
    shown = run("verify", path, "--report", report, "--junit", junit)
    printed = json.loads(run("verify", path, "--no-report", "--json").stdout)
    item, of_the_step = printed["not_checked"]
    assert of_the_step.startswith("reference: a step")
    assert shown.exit_code == 0 and item.startswith("speed: waived, and 'base_yaw' reaches 4.9")
    assert (
        printed["cases"][0]["faults"] == [] and printed["cases"][0]["waived"][0]["kind"] == "speed"
    )
    assert item in shown.output and "speed: waived, and" in report.read_text()
    assert ElementTree.parse(junit).find(".//skipped").get("message") == item


@pytest.mark.parametrize(("peak", "failures"), [(1.04, ()), (1.06, ("speed",))])
def test_five_percent_is_the_edge_alone_and_in_a_batch(write, peak, failures):
    # A critically damped step of size d peaks at d ω / e.
    arm = aw.load_arm(swinging_arm(write, speed=1))
    move = aw.Move([0, 0], [peak * np.e / 5, 0], profile="step", settle=1)
    simulator = aw.Simulator(arm, move, aw.Controller(aw.ComputedTorque, {"omega": 5}))
    assert tuple(fault.kind for fault in simulator.run().faults) == failures
    batch = simulator.run_batch({"plant.friction_scale": [1.0]})
    assert list(batch.faulted) == [bool(failures)] and batch.fault(0) == simulator.run().fault


def test_a_reference_that_is_too_fast_is_not_said_twice(write):
    swinging_arm(write, speed=0.5)
    assert aw.verify(write("study.yaml", SWING)).cases[0].failures == ("reference",)


def test_a_waived_reference_excuses_only_the_speed_that_it_asks_for(write):
    swinging_arm(write, speed=0.9)
    path = write("study.yaml", SWING + "waive: [reference]")
    assert aw.verify(path).passed
    ringing = {"controller.type": "pd", "controller.omega": 8, "controller.zeta": 0.1}
    assert aw.verify(path, ringing).cases[0].failures == ("speed",)


def test_an_arm_that_folds_into_itself_fails_when_it_first_touches(write):
    (case,) = aw.verify(write("study.yaml", FOLD)).cases
    assert case.failures == ("collision",)
    touching = np.argmax(aw.load_arm("seven-axis").clearance(case.run.q).distance < 0)
    assert case.faults[0].time == pytest.approx(case.run.t[touching], abs=0.002)


def test_a_collision_between_two_rows_is_found(write):
    arm = aw.load_arm(swinging_arm(write))
    assert arm.clearance([[0, 0], [2, 0]]).is_clear.all()
    (overlap,) = first_overlaps(arm, np.array([[0.0, 0], [2, 0]]))
    assert overlap.row == pytest.approx(0.499, abs=2e-4) and overlap.links == ("post", "boom")
    assert first_overlaps(arm, np.array([[0.0, 0], [0.9975, 0]])) == []


def test_an_overlap_of_a_hull_is_a_notice_unless_clearance_is_required(write):
    swinging_arm(write, post='<mesh filename="post.obj"/>')
    path = write("study.yaml", SWING)
    result = aw.verify(path, {"move.to": [1.5, 0]})
    assert result.passed and any("convex hulls" in notice for notice in result.notices)
    strict = aw.verify(path, {"move.to": [1.5, 0], "requirements.clearance": "1 mm"})
    assert "collision" in strict.cases[0].failures


@pytest.mark.parametrize("samples", [64, 512])
def test_a_campaign_finds_both_faults_and_heeds_a_waiver(write, samples):
    swinging_arm(write, speed=1)
    path = write(
        "study.yaml",
        SWING.replace("duration: 1 s, settle: 0.2 s", "profile: step, settle: 3 s").replace(
            "30", "4"
        )
        + f"samples: {samples}\n"
        + "vary: {move.to: {from: [0.1, 0], to: [1.3, 0]}}\n",
    )
    campaign = aw.verify(path).campaign
    assert campaign.failures["speed"] / campaign.runs == pytest.approx(0.49, abs=0.03)
    assert campaign.failures["collision"] / campaign.runs == pytest.approx(0.25, abs=0.03)
    result = aw.verify(path, {"waive": "[speed, collision]"})
    assert result.passed and result.not_checked[:2] == ("speed: waived", "collision: waived")
    assert [item.partition(" in ")[0] for item in result.campaign.not_checked[2:]] == [
        "speed: the waived fault occurred",
        "collision: the waived fault occurred",
    ]


@pytest.mark.parametrize("rate", [50, 1000])
def test_a_batch_clears_only_the_runs_that_stop_short_of_the_post(write, rate):
    # At 50 Hz the ball leaps over the post between two ticks.
    arm = aw.load_arm(swinging_arm(write))
    move = aw.Move([0, 0], [0.5, 0], duration=1, settle=0.2)
    controller = aw.Controller(aw.ComputedTorque, {"omega": 10})
    simulator = aw.Simulator(arm, move, controller, aw.Loop(rate=rate))
    targets = np.linspace(0.5, 2.5, 300)
    batch = simulator.run_batch({"move.target": np.outer(targets, [1, 0])})
    suspected = may_collide(batch, jobs=2)
    assert suspected[targets > 1].all() and not suspected[targets < 0.95].any()


@pytest.mark.slow
def test_a_batch_clears_no_run_in_which_the_search_finds_a_collision():
    arm = aw.load_arm("seven-axis")
    start = np.array([0, 0.6, 0, 1.2, 0, 0.6, 0])
    move = aw.Move(start, start + 0.1, duration=1, settle=0.1)
    controller = aw.Controller(aw.ComputedTorque, {"omega": 30})
    simulator = aw.Simulator(arm, move, controller)
    folded = np.array([0, 1.2, 0, 2.5, 0, 1.0, 0])
    targets = folded + np.random.default_rng(0).uniform(-0.35, 0.35, (400, 7))
    columns = {"move.target": targets, "move.duration": np.linspace(1, 3, 400)}
    suspected = may_collide(simulator.run_batch(columns), jobs=2)
    runs = list(runs_of(simulator, columns))
    collides = np.array([bool(output_of(run).collision()) for run in runs])
    distances = np.array([arm.clearance(run.q[::-50]).distance.min() for run in runs])
    is_far = distances > 0.05  # A capsule overhangs the ends of its cylinder.
    assert collides.sum() >= 100 and suspected[collides | (distances <= 0)].all()
    assert is_far.sum() >= 100 and not suspected[is_far].any()


def test_no_waiver_passes_a_run_that_ended_early(write):
    swinging_arm(write)
    changes = {"controller.omega": 3000, "waive": "[stability, range, speed]"}
    path = write("study.yaml", SWING + "samples: 4\nvary: {plant.payload: {from: 0, to: 1}}")
    result = aw.verify(path, changes | {"controller.zeta": 0.01, "move.settle": 20})
    assert result.cases[0].run.has_stopped and not result.cases[0].passed
    assert not result.campaign.passed


def test_an_arm_without_limits_or_shapes_says_so_and_an_unknown_waiver_is_refused(write):
    path = write("study.yaml", SWING.replace("arm.urdf", "two-link"))
    assert [item.partition(":")[0] for item in aw.verify(path).not_checked] == [
        "speed",
        "collision",
    ]
    with pytest.raises(aw.InputError, match="Did you mean 'speed'"):
        aw.verify(path, {"waive": "[sped]"})


def test_an_arm_that_was_checked_for_collisions_holds_little_memory():
    """Kept kernels hold on to dozens of arms in a process that verifies again and again."""
    arm = aw.load_arm("seven-axis")
    assert first_overlaps(arm, np.array([[0, 1.2, 0, 2.85, 0, 1.0, 0]]))
    assert model_of(arm).collider.scene.model.narena <= 2**20
