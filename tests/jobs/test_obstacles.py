"""Obstacles in runs, batches and campaigns, on a gantry whose distances have closed forms."""

import numpy as np
import pytest
from support.studies import edited

import armwright as aw
from armwright.simulation import Metric
from armwright.simulation.collision_screen import may_collide
from armwright.simulation.results import output_of, setup_of
from armwright.simulation.simulator import runs_of
from armwright.verification.case_result import case_of

# The tool is at x = across and z = -down. Its ball has a radius of 10 mm.
GANTRY = """\
version: 1
convention: modified
joints:
  - {name: across, type: prismatic, alpha: 90 deg, mass: 4 kg, collision: []}
  - {name: down, type: prismatic, alpha: 90 deg, mass: 2 kg, collision: []}
base: {rpy: [0, 0, 90 deg]}
tool: {collision: [{type: sphere, radius: 10 mm}]}
"""

STUDY = """\
version: 1
arm: gantry.yaml
job:
  from: [0, 0]
  parts:
    blank: {mass: 1 kg, collision: [{type: cylinder, to: [0, 0, 80 mm], radius: 20 mm}]}
  steps:
    - {name: descend, to: [0, 0.12], duration: 0.5 s, settle: 0.2 s}
    - {name: pick, grasp: blank, settle: 0.2 s, touch: [table]}
    - {name: lift, to: [0, 0], duration: 0.5 s, settle: 0.2 s}
    - {name: cross, to: [0.6, 0], duration: 1 s, settle: 0.2 s}
obstacles:
  - {name: table, type: box, size: [0.4, 0.4, 0.1], xyz: [0, 0, -0.25]}
  - {name: rail, type: capsule, from: [0.3, -1, -0.12], to: [0.3, 1, -0.12], radius: 15 mm}
controller: {type: computed-torque, omega: 20 rad/s, payload: known}
requirements: {obstacle_clearance: 10 mm}
"""
LAW = aw.Controller(aw.ComputedTorque, {"omega": 40.0})


@pytest.fixture
def gantry(write):
    return aw.load_arm(write("gantry.yaml", GANTRY))


@pytest.fixture
def verify(write, gantry):
    return lambda *pairs, **changes: aw.verify(write("job.yaml", edited(STUDY, *pairs)), changes)


def collision_in(result):
    (fault,) = [fault for fault in result.cases[0].faults if fault.kind == "collision"]
    return fault


def test_each_step_has_the_clearance_of_what_it_carries(verify, gantry):
    np.testing.assert_allclose(gantry.pose([0.3, 0.1])[:3, 3], [0.3, 0, -0.1], atol=1e-12)
    (case,) = verify().cases
    clearances = [step.metrics["obstacle_clearance"] for step in case.steps]
    assert case.passed
    np.testing.assert_allclose(clearances[0], 0.07, atol=1e-4)
    np.testing.assert_allclose(clearances[1], 0.3 - 0.02 - 0.015, atol=1e-4)
    assert 0.05 <= clearances[2] < 0.052  # The part is watched again once it has been lifted.
    np.testing.assert_allclose(clearances[3], 0.12 - 0.08 - 0.015, atol=1e-4)


def test_a_tool_below_the_table_top_collides(verify):
    result = verify("to: [0, 0.12]", "to: [0, 0.3]")
    fault = collision_in(result)
    run = result.cases[0].run
    assert "the tool hits the obstacle 'table'" in str(fault)
    assert fault.step == "descend"
    assert np.interp(fault.time, run.t, run.q[:, 1]) == pytest.approx(0.19, abs=1e-4)


def test_a_collision_fails_a_study_that_requires_no_clearance(verify):
    result = verify("to: [0.6, 0]", "to: [0.6, 0.06]", requirements=None)
    assert not result.passed
    assert "the part 'blank' hits the obstacle 'rail'" in str(collision_in(result))


@pytest.mark.parametrize(
    ("pairs", "step"),
    [
        ((", touch: [table]", ""), "pick"),
        (("touch: [table]", "touch: [rail]"), "pick"),
        (("name: lift, to: [0, 0], duration: 0.5 s,", "name: lift,"), "lift"),
        (("name: lift, to: [0, 0],", "name: lift, to: [0.1, 0.119],"), "lift"),
        (("name: lift, to: [0, 0],", "name: lift, via: [[0, 0.05]], to: [0, 0.125],"), "lift"),
        (("to: [0, 0.12]", "to: [0, 0.13]"), "lift"),
    ],
    ids=["no touch", "another", "stays", "is dragged", "comes down again", "is grasped too deep"],
)
def test_a_part_may_meet_the_table_only_while_it_touches_or_is_lifted(verify, pairs, step):
    (case,) = verify(*pairs).cases
    assert step == next(each.name for each in case.steps if not each.passed)


def test_touch_does_not_excuse_a_link(verify, write):
    shaft = (
        "collision: [{type: capsule, from: [0.1, 0, 0], to: [0.1, 0, 0.1], radius: 5 mm}]}\nbase"
    )
    write("shaft.yaml", edited(GANTRY, "collision: []}\nbase", shaft))
    pairs = ("gantry.yaml", "shaft.yaml", "name: descend,", "name: descend, touch: table,")
    assert "the link" in str(collision_in(verify(*pairs)))
    ignoring = ("name: table,", "name: table, ignore: down,")
    assert not verify(*pairs, *ignoring).cases[0].faults


def test_a_point_is_checked_and_the_verdict_says_so(verify, write):
    write("bare.yaml", edited(GANTRY, "tool: {collision: [{type: sphere, radius: 10 mm}]}", ""))
    shape = "collision: [{type: cylinder, to: [0, 0, 80 mm], radius: 20 mm}]"
    result = verify("gantry.yaml", "bare.yaml", shape, "com: [0, 0, 30 mm]")
    assert sum("point" in gap for gap in result.not_checked) == 2
    assert result.cases[0].steps[-1].metrics["obstacle_clearance"] == pytest.approx(0.075, abs=1e-4)


def test_a_study_has_the_obstacles_of_its_arms_file(verify, write):
    wall = "{name: wall, type: plane, xyz: [0.5, 0, 0], rpy: [0, -90 deg, 0]}"
    write("walled.yaml", f"{GANTRY}obstacles: [{wall}]")
    assert "'wall'" in str(collision_in(verify("gantry.yaml", "walled.yaml")))


@pytest.mark.parametrize("rate", [1000, 200])
@pytest.mark.parametrize("has_a_ball", [True, False])
def test_a_thin_plate_that_is_crossed_at_speed_is_caught(write, rate, has_a_ball):
    arm = aw.load_arm(write("arm.yaml", GANTRY if has_a_ball else GANTRY.split("tool:")[0]))
    move = aw.Move([0, 0], [1, 0], duration=1.875 / 2)
    plate = {"name": "plate", "type": "box", "size": [0.002, 1, 1], "xyz": [0.5013, 0, 0.4]}
    simulator = aw.Simulator(arm, move, LAW, aw.Loop(rate), obstacles=[plate])
    run = simulator.run()
    assert run.qd[:, 0].max() > 1.99
    assert (run.fault.kind, run.fault.time) == ("collision", pytest.approx(0.4666, abs=4e-3))
    batch = simulator.run_batch({"move.target": [[1, 0], [0.45, 0], [1, 0.4], [1.3, 0]]})
    assert batch.faulted.tolist() == [True, False, False, True]
    assert batch.fault(0) == run.fault


def test_a_batchs_clearance_is_never_above_that_of_its_runs(gantry):
    rail = {"name": "rail", "type": "cylinder", "from": [0.3, -1, -0.05], "to": [0.3, 1, -0.05]}
    options = {"obstacles": [rail | {"radius": 0.015}]}
    move = aw.Move([0, 0], [0.6, 0], duration=0.6)
    payloads = np.linspace(0, 14, 15)
    batch = aw.Simulator(gantry, move, LAW, **options).run_batch({"plant.payload": payloads})
    runs = [aw.simulate(gantry, move, LAW, plant=aw.Plant(mass), **options) for mass in payloads]
    exact = np.array([run.metrics["obstacle_clearance"] for run in runs])
    assert (batch.metrics["obstacle_clearance"] <= exact + 2e-5).all()
    assert (batch.metrics["obstacle_clearance"] > exact - 2e-3)[exact > 0].all()
    assert batch.hits_an_obstacle.tolist() == [run.fault is not None for run in runs]
    assert 3 < batch.hits_an_obstacle.sum() < 12


@pytest.mark.slow
@pytest.mark.parametrize("required", [0.0, 0.01])
def test_a_campaign_fails_just_the_parts_that_sag_too_far(verify, required):
    changes = {
        "controller.payload": "0 kg",
        "job.steps.lift.settle": "1 s",
        "job.steps.lift.touch": "table",
        "requirements": f"{{obstacle_clearance: {required}}}" if required else None,
        "vary": "{job.parts.blank.mass: {from: 0.1 kg, to: 4.1 kg}}",
        "samples": 256,
    }
    result = verify(**changes)
    campaign = result.campaign
    # Computed torque sags by m g / (M omega²), and the rail is 25 mm below the part.
    lightest = (0.025 - required) * 2 * 20**2 / 9.81
    assert result.cases[0].passed
    assert campaign.failing_share == pytest.approx((4.1 - lightest) / 4, abs=1 / 256)
    worst = campaign.worst["collision"]
    replayed = verify(**worst.set)
    assert collision_in(replayed) == worst.result.faults[0]
    assert collision_in(replayed).step == "cross"


FOLDING = """\
version: 1
from: two-link
base: {collision: [{type: sphere, radius: 50 mm}]}
joints:
  - {name: shoulder, collision: [{type: capsule, from: [-0.4, 0, 0], radius: 10 mm}]}
  - {name: elbow, collision: [{type: capsule, from: [-0.3, 0, 0], radius: 10 mm}]}
"""


def folding_job(write, *, holds_it):
    """The elbow folds until the tool is 0.2 m from the base. The ball then has 10 mm of room."""
    upper_arm = "[{type: capsule, from: [-0.4, 0, 0], radius: 10 mm}]"
    arm = aw.load_arm(write("folding.yaml", edited(FOLDING, upper_arm, "[]")))
    folded = [0.0, np.arccos((0.2**2 - 0.4**2 - 0.3**2) / (2 * 0.4 * 0.3))]
    steps = [
        aw.Step(hold=0.1, grasp="ball"),
        aw.Step(aw.Move([0, 2], folded, 0.5, 0.5), name="fold", release=() if holds_it else "ball"),
    ]
    ball = aw.Part(0.0, collision=[{"type": "sphere", "radius": 0.14}])
    return aw.Simulator(arm, aw.Job([0, 2], steps, parts={"ball": ball}), LAW)


@pytest.mark.parametrize("holds_it", [True, False])
def test_a_part_that_hits_the_arm_is_a_collision_while_it_is_held(write, holds_it):
    simulator = folding_job(write, holds_it=holds_it)
    vary = {"plant.payload": np.linspace(0, 2.5, 256)}
    suspects = may_collide(simulator.run_batch(vary), jobs=1)
    hits = []
    for run in runs_of(simulator, {"plant.payload": vary["plant.payload"][::32]}):
        reach = np.linalg.norm(setup_of(run).arm.pose(run.q)[:, :3, 3], axis=1).min()
        hits.append(holds_it and reach < 0.19)
        assert (run.fault is not None) == hits[-1]
        if run.fault:
            assert "the part 'ball' hits the link 'base'" in str(run.fault)
            assert run.fault.step == "fold"
    assert any(hits) == holds_it
    assert suspects[::32][hits].all()
    assert not suspects[0]


def test_each_step_that_collides_fails_though_only_the_first_is_the_runs_fault(verify):
    pairs = ("to: [0, 0.12]", "to: [0, 0.3]", "to: [0.6, 0]", "to: [0.6, 0.06]")
    (case,) = verify(*pairs, requirements=None).cases
    assert [fault.step for fault in case.faults] == ["descend"]
    assert [step.passed for step in case.steps] == [False, True, False, False]


def test_the_loop_and_the_record_end_a_lift_at_the_same_moment(verify):
    (case,) = verify(**{"simulation.step": "0.1 ms", "job.steps.descend.settle": "0.2004 s"}).cases
    exact = output_of(case.run).passages[2].distance
    assert case.steps[2].metrics["obstacle_clearance"] == pytest.approx(exact, abs=2e-5)


def test_a_tool_that_touches_the_table_may_lift_off_after_a_grasp(verify):
    shape = ", collision: [{type: cylinder, to: [0, 0, 80 mm], radius: 20 mm}]"
    at_the_table = ("name: descend, to: [0, 0.12]", "name: descend, touch: table, to: [0, 0.19]")
    assert verify(shape, "", *at_the_table).passed
    (case,) = verify(shape, "", *at_the_table, "grasp: blank, ", "").cases
    assert [step.passed for step in case.steps] == [True, True, False, True]


def test_the_verdict_names_a_deep_overlap_that_touch_excuses(verify):
    touching = ("name: lift,", "name: lift, touch: table,")
    assert not any("excuses" in gap for gap in verify(*touching).not_checked)
    result = verify(*touching, "to: [0, 0.12]", "to: [0, 0.15]")
    assert result.passed
    (gap,) = [gap for gap in result.not_checked if "excuses" in gap]
    assert "the part 'blank', which goes 30" in gap
    assert "mm into 'table' in step" in gap


def test_a_part_that_drops_into_the_table_as_it_lifts_off_collides(verify):
    """The law is not told of the part, which it grasps in no time. It would sag by 12 mm a kg."""
    pairs = (
        "grasp: blank, settle: 0.2 s,",
        "grasp: blank,",
        "0], duration: 0.5",
        "0], duration: 2",
    )
    changes = {"controller.payload": "0 kg", "job.steps.cross": None}
    dropped = verify(*pairs, **changes)
    depth = dropped.cases[0].run.q[700:, 1].max() - 0.12
    assert collision_in(dropped).step == "lift"
    assert dropped.cases[0].metrics["obstacle_clearance"] == pytest.approx(-depth, abs=1e-4)

    simulator = case_of(dropped.cases[0]).simulator("auto", ())
    vary = {"job.parts.blank.mass": np.linspace(0, 1, 21)}
    batch = simulator.run_batch(vary)
    runs = list(runs_of(simulator, vary))
    is_too_deep = [run.q[700:, 1].max() > 0.12301 for run in runs]
    assert 3 < sum(is_too_deep) < 18
    assert batch.hits_an_obstacle.tolist() == is_too_deep == [bool(run.fault) for run in runs]
    exact = [run.metrics["obstacle_clearance"] + 2e-5 for run in runs]
    assert (batch.metrics["obstacle_clearance"] <= exact).all()


def test_a_move_that_goes_nowhere_does_not_lift_off(verify):
    assert not verify("name: lift, to: [0, 0],", "name: lift, by: [0, 0],").cases[0].steps[2].passed


class Farthest(Metric):
    unit = "position"

    def substep(self, state, interval):
        return np.maximum(state, interval.end.q)


@pytest.mark.parametrize("rate", [20, 50, 300])
def test_the_clearance_follows_a_drive_that_rings_between_the_ticks(write, rate):
    servo = "drive: {type: servo, stiffness: 60000, damping: 30}, max_torque: 5000, mass: 4 kg"
    both = edited(GANTRY, "mass: 4 kg", servo, "mass: 2 kg", servo)
    arm = aw.load_arm(write("ringing.yaml", both))
    move = aw.Move([0, 0], [0.02, 0], profile="step", settle=0.3)
    wall = {"name": "wall", "type": "box", "size": [0.1, 1, 1], "xyz": [0.11, 0, 0]}
    options = {"obstacles": [wall], "custom_metrics": {"farthest": Farthest}}
    run = aw.simulate(arm, move, aw.Controller(aw.Setpoint), aw.Loop(rate), **options)
    assert run.metrics["farthest"][0] > 0.03
    expected = 0.06 - 0.01 - run.metrics["farthest"][0]
    assert run.metrics["obstacle_clearance"] == pytest.approx(expected, abs=5e-5)


def test_a_part_is_checked_against_the_link_before_the_last(write):
    arm = aw.load_arm(write("folding.yaml", FOLDING))
    bar = aw.Part(0.0, collision=[{"type": "capsule", "to": [-0.3, 0.2, 0], "radius": 0.01}])
    steps = [aw.Step(aw.Move([0, 0], [0, 1.8], 1.0), grasp="bar")]
    run = aw.simulate(arm, aw.Job([0, 0], steps, parts={"bar": bar}), LAW)
    assert "the part 'bar' hits the link 'link1'" in str(run.fault)
