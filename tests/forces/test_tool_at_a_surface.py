"""What of the tool may go into a surface, and how an arm keeps its `tool.radius`."""

import numpy as np
import pytest
import trimesh
from support.probe_gantry import BALL, CAPSULE, CYLINDER, LAW, SOFT, gantry, move

import armwright as aw
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.mechanics.summary import obstacle_text, summary
from armwright.runtime.gate.true_distance import TrueDistance
from armwright.simulation.results import output_of
from armwright.verification.job_coverage import collision_gaps

CLEARANCE = "obstacle_clearance"
# Its top is at z = 0.2, and it starts at x = 0.
BLOCK = {"name": "block", "type": "box", "size": [0.4, 0.4, 0.1], "xyz": [0.2, 0, 0.15]}
SURFACE = BLOCK | {"contact": SOFT}
SHEET = SURFACE | {"size": [0.4, 0.4, 0.001], "xyz": [0.2, 0, 0.2]}
PLUNGE = move([0.2, 0.25], [0.2, 0.18])
UNDER_THE_SHEET = move([-0.05, 0.17], [0.05, 0.17])


def collisions(arm, motion, *obstacles):
    """Return a run's faults `collision`, and check that a batch finds the same."""
    simulator = aw.Simulator(arm, motion, LAW, obstacles=obstacles)
    run = simulator.run()
    found = [fault for fault in run.faults if fault.kind == "collision"]
    batch = simulator.run_batch({"plant.payload": [0.0]})
    assert batch.hits_an_obstacle.tolist() == [bool(found)]
    assert batch.metrics[CLEARANCE][0] <= run.metrics[CLEARANCE] + 1e-9
    return found


def position_at(motion, fault):
    return motion.at(fault.time).q


@pytest.mark.parametrize("tool", ["tcp", BALL, CYLINDER, CAPSULE])
def test_the_tip_takes_its_shapes_20_mm_into_a_soft_surface(write, tool):
    arm = gantry(write, tool)
    assert not collisions(arm, PLUNGE, SURFACE)
    run = aw.simulate(arm, PLUNGE, LAW, obstacles=[SURFACE])
    assert run.metrics[CLEARANCE] == pytest.approx(0.48, abs=1e-3)  # That of the quill's origin.


def test_the_tip_counts_against_other_obstacles(write):
    post = {"name": "post", "type": "sphere", "radius": 0.01, "xyz": [0.23, 0, 0.22]}
    run = aw.simulate(gantry(write, BALL), PLUNGE, LAW, obstacles=[SURFACE, post])
    assert run.metrics[CLEARANCE] == pytest.approx(0.015, abs=1e-4)


@pytest.mark.parametrize(("tool", "radius"), [(CYLINDER, 0.01), (CAPSULE, 0.005)])
def test_a_shaft_hits_an_edge_while_the_tip_is_in_the_air(write, tool, radius):
    (fault,) = collisions(gantry(write, tool), UNDER_THE_SHEET, SHEET)
    assert position_at(UNDER_THE_SHEET, fault)[0] == pytest.approx(-radius, abs=5e-4)


def test_a_shaft_that_leads_the_tip_counts_in_the_clearance(write):
    short = move([-0.05, 0.17], [-0.014, 0.17])
    run = aw.simulate(gantry(write, CYLINDER), short, LAW, obstacles=[SHEET])
    assert run.metrics[CLEARANCE] == pytest.approx(0.004, abs=1e-4)


def test_an_excuse_from_one_surface_is_none_from_another(write):
    floor = {"name": "floor", "type": "plane", "xyz": [0, 0, 0.175], "contact": SOFT}
    floor |= {"ignore": ["base"]}
    for obstacles in ([floor, SHEET], [SHEET, floor]):
        (fault,) = collisions(gantry(write, CYLINDER), UNDER_THE_SHEET, *obstacles)
        assert "'block'" in fault.reason


def test_a_wide_tool_that_plunges_sideways_hits_before_its_tip_does(write):
    sideways = move([-0.05, 0.15], [-0.005, 0.15])
    (fault,) = collisions(gantry(write, CYLINDER), sideways, SURFACE)
    assert position_at(sideways, fault)[0] == pytest.approx(-0.01, abs=5e-4)


def test_a_shape_away_from_the_tip_hits_though_the_tip_is_deeper(write):
    collar = "{type: box, size: [0.04, 0.04, 0.01], xyz: [0, 0, 0.022]}"
    arm = gantry(write, CYLINDER.replace("}]", f"}}, {collar}]"))
    (fault,) = collisions(arm, PLUNGE, SURFACE)
    assert position_at(PLUNGE, fault)[1] == pytest.approx(0.2 - 0.017, abs=5e-4)


def test_a_mesh_is_excused_only_while_its_tip_leads(write, tmp_path):
    cone = trimesh.creation.cone(0.02, -0.1).apply_translation([0, 0, 0.1])
    cone.export(tmp_path / "cone.stl")
    gantry(write)
    mesh = '<collision><geometry><mesh filename="cone.stl"/></geometry></collision>'
    text = (tmp_path / "gantry.urdf").read_text()
    arm = aw.load_arm(write("cone.urdf", text.replace('"tcp"/>\n', f'"tcp">{mesh}</link>', 1)))
    assert not collisions(arm, PLUNGE, SURFACE)
    assert collisions(arm, UNDER_THE_SHEET, SHEET)


def test_a_last_joint_at_the_tip_is_no_collision(write):
    table = "joints: [{name: slide, type: prismatic, mass: 1 kg}]"
    arm = aw.load_arm(write("slide.yaml", f"version: 1\nconvention: modified\n{table}"))
    floor = {"name": "floor", "type": "plane", "contact": SOFT}
    assert not collisions(arm, move([0.02], [-0.01]), floor)


@pytest.mark.parametrize(("tilt", "hits"), [(0.0, False), (0.5, True)])
def test_the_pandas_closed_fingers_press_on_a_table_unless_a_corner_leads(real, tilt, hits):
    arm = aw.load_arm(real / "studies" / "panda-arm.yaml")
    above = np.array([0, -0.3, 0, -2.2, 0, 1.9 + tilt, np.pi / 4])
    X_WT = arm.pose(above)
    top = X_WT[2, 3] - 0.03
    X_WT[2, 3] = top - 0.02
    sunk = arm.inverse_kinematics(X_WT, guess=above).q
    table = SURFACE | {"xyz": [X_WT[0, 3] + 0.1, 0, top - 0.05]}
    assert bool(collisions(arm, aw.Move(above, sunk, 0.4, settle=0.05), table)) == hits


def test_touch_and_ignore_excuse_the_shaft(write):
    arm = gantry(write, CYLINDER)
    job = aw.Job([-0.05, 0.17], [aw.Step(UNDER_THE_SHEET, touch=["block"])])
    assert not collisions(arm, job, SHEET)
    assert not collisions(arm, UNDER_THE_SHEET, SHEET | {"ignore": ["tool"]})


@pytest.mark.parametrize(("touch", "hits"), [(["block"], False), ([], True)])
def test_a_part_lifts_off_a_surface_that_the_tool_has_sunk_into(write, touch, hits):
    ring = aw.Part(0.1, collision=[{"type": "box", "size": [0.04] * 3, "xyz": [0, 0, 0.0195]}])
    steps = [aw.Step(hold=0.02, grasp="ring", touch=touch), aw.Step(move([0.2, 0.2], [0.2, 0.3]))]
    job = aw.Job([0.2, 0.2], steps, parts={"ring": ring})
    assert bool(collisions(gantry(write, CAPSULE), job, SURFACE)) == hits


@pytest.mark.parametrize(
    ("tool", "said", "not_said"),
    [
        ("tcp", "the tool has no collision shape", "are excused"),
        (BALL, "only the ball of the tool's `radius` is checked", "the tool has no collision"),
        (CYLINDER, "at most 3 mm nearer or deeper than the tip", "the tool has no collision"),
        (CAPSULE, "at most 8 mm nearer or deeper than the tip", "only the ball"),
    ],
)
def test_the_verdict_names_what_is_not_checked(write, tool, said, not_said):
    run = aw.simulate(gantry(write, tool), PLUNGE, LAW, obstacles=[SURFACE])
    gaps = "\n".join(collision_gaps(output_of(run).setup, run))
    assert said in gaps
    assert not_said not in gaps


BENCH = (
    "obstacles: [{name: bench, type: plane, xyz: [0, 0, 0.2], ignore: base,"
    " contact: {stiffness: 2e4 N/m, friction: 0.3}}]"
)


@pytest.mark.parametrize(("tool", "below"), [("tcp", 0.0), (BALL, 0.005), (CAPSULE, 0.005)])
def test_teleoperation_keeps_the_tip_clear_of_a_surface(write, tool, below):
    arm = gantry(write, tool, BENCH)
    q = np.array([0.0, 0.21])
    assert TrueDistance(arm).series(q) == pytest.approx(0.01 - below, abs=1e-5)
    assert ObstacleSweep(arm).distances(q, 0.1).min() == pytest.approx(0.01 - below, abs=1e-5)


def test_a_ball_does_not_hide_that_its_link_has_no_shape(write):
    assert model_of(gantry(write, BALL)).collider.shapeless_links == ["bridge", "quill"]


def test_the_summary_has_the_radius_and_the_contact(write):
    found = summary(gantry(write, BALL, BENCH))
    assert found["tool_radius"] == 0.005
    text = obstacle_text(found["obstacles"][0])
    assert text.endswith("contact {stiffness 20000, damping 0, friction 0.3}")


@pytest.mark.parametrize("name", ["saved.urdf", "saved.xml"])
def test_saving_says_that_the_radius_is_lost(write, tmp_path, name):
    losses = gantry(write, BALL).save(tmp_path / name)
    assert any("the tool's `radius`" in loss for loss in losses)
    assert not any("radius" in loss for loss in gantry(write, CAPSULE).save(tmp_path / name))


@pytest.mark.parametrize(
    ("amendments", "radius", "balls", "height"),
    [
        (["{xyz: [0, 0, -0.1]}"], 0.005, [0.005], -0.1),
        (["{radius: 2 mm}"], 0.002, [0.002], 0.0),
        (["{radius: 0}"], 0.0, [], 0.0),
        (["tool"], 0.005, [0.005], 0.0),
        (["tcp"], 0.0, [0.005], 0.0),
        ([CYLINDER, "{xyz: [0, 0, -0.1]}", "{xyz: [0, 0, -0.1]}"], 0.005, [0.005], -0.2),
    ],
)
def test_an_amending_file_takes_the_ball_along(write, amendments, radius, balls, height):
    gantry(write, BALL)
    amended = "arm.yaml"
    for number, tool in enumerate(amendments):
        amended = write(f"{number}.yaml", f"version: 1\nfrom: {amended}\ntool: {tool}")
    arm = aw.load_arm(amended)
    description = description_of(arm)
    shapes = [shape for link in description.links for shape in link.collision or ()]
    assert description.tool_radius == radius
    assert [shape.size[0] for shape in shapes if shape.type == "sphere"] == balls
    assert arm.pose([0, 0])[2, 3] == pytest.approx(height)
