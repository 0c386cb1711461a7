"""A batch that moves obstacles gives each run the verdict that it has alone."""

import numpy as np
import pytest
from support.probe_gantry import CYLINDER, LAW, SOFT, gantry, move

import armwright as aw
from armwright.simulation.batch import decide_clearance, step_metrics_of
from armwright.simulation.runner import Runner

CLEARANCE = "obstacle_clearance"
GROUND = {"name": "ground", "type": "plane", "xyz": [0, 0, 0]}
PANEL = {"name": "panel", "type": "box", "size": [0.2, 0.2, 0.002], "xyz": [0.1, 0, 0.2]}
BALL = {"name": "ball", "type": "sphere", "radius": 0.02, "xyz": [0.05, 0, 0.2]}


@pytest.fixture
def reruns(monkeypatch):
    """A list that gets an item for each run that a batch makes again."""
    made = []
    recorded_runs = Runner._recorded_runs

    def counted(*arguments):
        made.append(arguments)
        return recorded_runs(*arguments)

    monkeypatch.setattr(Runner, "_recorded_runs", counted)
    return made


def compare(arm, motion, obstacle, positions):
    """Check a batch against single runs, and return which of them collide."""
    simulator = aw.Simulator(arm, motion, LAW, obstacles=[obstacle])
    batch = simulator.run_batch({f"obstacles.{obstacle['name']}.xyz": positions})
    runs = [aw.simulate(arm, motion, LAW, obstacles=[obstacle | {"xyz": x}]) for x in positions]
    collides = [any(fault.kind == "collision" for fault in run.faults) for run in runs]
    assert batch.hits_an_obstacle.tolist() == collides
    exact = np.array([[step.metrics[CLEARANCE] for step in run.steps] for run in runs]).T
    assert np.all(step_metrics_of(batch)[CLEARANCE] <= exact + 1e-9)
    limit = 0.005
    decide_clearance(batch, np.full(len(exact), limit))
    assert np.array_equal(batch.metrics[CLEARANCE] < limit, exact.min(axis=0) < limit)
    return collides


@pytest.mark.parametrize("contact", [{}, {"contact": SOFT}], ids=["solid", "surface"])
@pytest.mark.parametrize("obstacle", [PANEL, BALL], ids=["box", "sphere"])
def test_a_batch_agrees_with_single_runs(write, obstacle, contact):
    spread = np.random.default_rng(3).uniform(-1, 1, (6, 3)) * [0.03, 0.01, 0.06]
    sideways = move([-0.1, 0.21], [0.1, 0.22])
    collides = compare(
        gantry(write, CYLINDER), sideways, obstacle | contact, (obstacle["xyz"] + spread).tolist()
    )
    assert 0 < sum(collides) < len(collides)


@pytest.mark.parametrize("height", [0.0, -0.01], ids=["stands", "is clear"])
def test_the_base_stands_on_the_ground_only_where_a_run_has_it_near(write, reruns, height):
    heights = np.array([0.02, 0.0, -0.0009, -0.002, -0.05])
    simulator = aw.Simulator(
        gantry(write), move([0, 0.3], [0, 0.2]), LAW, obstacles=[GROUND | {"xyz": [0, 0, height]}]
    )
    batch = simulator.run_batch({"obstacles.ground.xyz": np.outer(heights, [0, 0, 1])})
    assert not batch.hits_an_obstacle.any()
    expected = np.where(heights < -0.001, -heights, 0.2 - heights)
    # The loop's lower bound may give away 2 % of the clearance.
    assert np.all(0.98 * expected <= batch.metrics[CLEARANCE])
    assert np.all(batch.metrics[CLEARANCE] <= expected)
    assert not reruns


def test_each_run_lifts_off_its_own_table(write):
    blank = aw.Part(0.1, collision=[{"type": "box", "size": [0.02] * 3}])
    steps = [
        aw.Step(hold=0.02, grasp="blank", touch=["table"]),
        aw.Step(move([0, 0.21], [0, 0.3])),
    ]
    job = aw.Job([0, 0.21], steps, parts={"blank": blank})
    table = {"name": "table", "type": "box", "size": [0.4, 0.4, 0.1], "xyz": [0, 0, 0.15]}
    # A lift that is planned over 1 mm inside the table is not excused.
    positions = [[0, 0, 0.15 + change] for change in (0.0005, 0.002, -0.004, -0.07)]
    assert compare(gantry(write), job, table, positions) == [False, True, False, False]


def test_pressing_on_a_moved_panel_needs_no_run_again(write, reruns):
    panel = PANEL | {"size": [0.2, 0.2, 0.1], "xyz": [0, 0, 0.15], "contact": SOFT}
    simulator = aw.Simulator(
        gantry(write, CYLINDER), move([0, 0.25], [0, 0.19]), LAW, obstacles=[panel]
    )
    positions = panel["xyz"] + np.random.default_rng(0).uniform(-0.005, 0.005, (40, 3))
    batch = simulator.run_batch({"obstacles.panel.xyz": positions})
    assert not batch.faulted.any()
    assert batch.metrics["final_force"] == pytest.approx(100 * (positions[:, 2] - 0.14), rel=0.02)
    assert not reruns
