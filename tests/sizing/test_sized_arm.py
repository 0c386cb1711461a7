"""The arm file of a design, its holding torque, and its needs on the reference."""

from pathlib import Path

import numpy as np
import pytest

import armwright as aw
from armwright.mechanics.arm import description_of
from armwright.simulation.setup import Setup
from armwright.simulation.validation import checked
from armwright.verification.sizing.arm_text import arm_text
from armwright.verification.sizing.case_batch import arm_for_batches
from armwright.verification.sizing.catalog import Row
from armwright.verification.sizing.design import Choice, mounts_of
from armwright.verification.sizing.loads import holding_torques
from armwright.verification.sizing.reference_needs import ReferenceNeeds

G = 9.81


def link(name):
    return f"""<link name="{name}"><inertial><origin xyz="0.1 0.02 0.03" rpy="0.2 0 0.4"/>
      <mass value="1.5"/><inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0" ixz="0.001" iyz="0"/>
      </inertial></link>"""


def joint(name, kind, parent, axis="0 1 0"):
    return f"""{link(f"{name}_link")}<joint name="{name}" type="{kind}"><axis xyz="{axis}"/>
      <parent link="{parent}"/><child link="{name}_link"/>
      <origin xyz="0.2 0.{len(name)} 0.05" rpy="0.3 -0.2 0.5"/>
      <limit lower="-1" upper="1" effort="50" velocity="2"/></joint>"""


TREE = f"""<robot name="tree">{link("base")}
  {joint("waist", "revolute", "base", "1 0 0")}
  {joint("bracket", "fixed", "waist_link")}
  {joint("left", "revolute", "bracket_link")}
  {joint("slider", "prismatic", "waist_link", "0 0.6 0.8")}
  {joint("pin", "revolute", "slider_link")}
  {joint("wrist", "revolute", "pin_link", "0 0 1")}
</robot>"""


def design_for(arm, masses, **values):
    values = {"rated_torque": 1, "peak_torque": 3, "max_speed": 400, "rotor_inertia": 1e-4} | values
    rows = [Row(name='no: "1"\u2028', mass=mass, **values) for mass in masses]
    return tuple(map(Choice.of, rows, description_of(arm).free_joints))


def written(arm, design, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text(arm_text(description_of(arm), design, path), "utf-8")
    return aw.load_arm(path)


def setup_for(arm, **plant):
    count = len(arm.joint_names)
    move = aw.Move([0.0] * count, [0.5] * count, duration=1.0)
    controller = aw.Controller(aw.PD, {"omega": 10.0})
    return checked(Setup(arm, move, controller, aw.Loop(), aw.Plant(**plant)))


def test_masses_in_a_tree_with_a_slider_and_a_locked_joint_are_pinocchios(pin, write, tmp_path):
    urdf = write("tree.urdf", TREE)
    arm = aw.load_arm(write("locked.yaml", "version: 1\nfrom: tree.urdf\nlock: {pin: 0.4}"))
    masses = dict(zip(arm.joint_names, [5.0, 0.7, 1.1, 0.4], strict=True))
    design = design_for(arm, masses.values())
    sized = written(arm, design, tmp_path / "elsewhere/sized.yaml")

    model = pin.buildModelFromUrdf(str(urdf))
    for name, mass in masses.items():
        index = model.getJointId(name)
        point = pin.Inertia(mass, model.jointPlacements[index].translation, np.zeros((3, 3)))
        model.inertias[model.parents[index]] += point
    order = [model.getJointId(name) - 1 for name in arm.joint_names]
    q, qd, qdd = np.zeros((3, model.nq))
    q[:] = 0.4
    q[order], qd[order], qdd[order] = np.random.default_rng(1).uniform(-1, 1, (3, 4))
    expected = pin.rnea(model, model.createData(), q, qd, qdd)[order] + 1e-4 * qdd[order]
    state = (q[order], qd[order], qdd[order])
    assert sized.inverse_dynamics(*state) == pytest.approx(expected, rel=1e-9)

    # The screen's form of the arm, in which one of the waist's two motors is an input, is the same.
    mounts = mounts_of(description_of(arm))
    unloaded = written(arm, design_for(arm, [0] * 4), tmp_path / "unloaded.yaml")
    varied = {"waist_link": 2, "slider_link": 3}
    for_batches = arm_for_batches(unloaded, mounts, varied, [0, 0.7, 0, 0])
    changes = {"joints.waist.mass": 1.1, "joints.slider.mass": 0.4}
    screened = setup_for(for_batches).with_values(changes).true_arm()
    assert screened.inverse_dynamics(*state) == pytest.approx(expected, rel=1e-9)


def test_a_motor_in_an_mjcf_arm_sits_at_its_joint_and_not_at_its_body(write, tmp_path):
    text = """<mujoco><worldbody><body><joint name="a" axis="0 1 0"/><geom size="0.1" mass="1"/>
      <body pos="0.5 0 0"><joint name="b" pos="-0.1 0 0" axis="0 1 0"/><geom size="0.1" mass="1"/>
      </body></body></worldbody></mujoco>"""
    arm = aw.load_arm(write("arm.xml", text))
    sized = written(arm, design_for(arm, [9.0, 2.0]), tmp_path / "sized.yaml")
    added = sized.gravity_torque([0, 0]) - arm.gravity_torque([0, 0])
    assert added == pytest.approx([-2.0 * G * 0.4, 0], abs=1e-9)


def test_a_row_replaces_the_old_motor_and_keeps_what_it_does_not_give(write, tmp_path):
    text = """version: 1
from: two-link
joints:
  - {name: shoulder, armature: 0.3, max_velocity: 1}
  - name: elbow
    gear_ratio: 20
    rotor_inertia: 1e-3
    motor: {torque_constant: 0.1, resistance: 1, voltage: 12}
    gear: {efficiency: 70 %, back_efficiency: 10 %, backlash: 1 mrad}
"""
    arm = aw.load_arm(write("old.yaml", text))
    kept = written(arm, design_for(arm, [1, 1]), tmp_path / "kept.yaml")
    assert kept.max_torque == pytest.approx([3, 60])
    assert kept.max_velocity == pytest.approx([1, 20])
    assert "replaces the arm's max_torque of 40 N m" in (tmp_path / "kept.yaml").read_text()
    assert kept.armature == pytest.approx([1e-4, 0.04])
    assert description_of(kept).joints["elbow"].gear == description_of(arm).joints["elbow"].gear

    design = design_for(arm, [1, 1], gear_ratio=50, efficiency=0.9)
    geared = written(arm, design, tmp_path / "geared.yaml")
    gear = description_of(geared).joints["elbow"].gear
    assert geared.max_torque == pytest.approx([150, 150])
    assert (gear.efficiency, gear.back_efficiency, gear.backlash) == (0.9, None, 1e-3)


def test_the_source_is_found_through_a_link_in_another_folder(write, tmp_path):
    arm = aw.load_arm(write("old.yaml", "version: 1\nfrom: two-link"))
    (tmp_path / "deep").mkdir()
    link = tmp_path / "link.yaml"
    link.symlink_to(Path("deep/sized.yaml"))
    assert written(arm, design_for(arm, [1, 1]), link).joint_names == arm.joint_names
    assert aw.load_arm(link.resolve()).joint_names == arm.joint_names


def test_the_worst_holding_torques_of_two_link_are_those_of_the_stretched_arm(two_link):
    setups = [setup_for(two_link, payload=mass) for mass in (0.1, 0.5, 0.1)]
    expected = [G * (3 * 0.2 + 2 * 0.55 + 0.5 * 0.7), G * (2 * 0.15 + 0.5 * 0.3)]
    assert np.round(expected, 2).tolist() == [20.11, 4.41]
    assert holding_torques(setups) == pytest.approx(expected, rel=1e-8)


def test_the_holding_torque_keeps_to_the_joints_ranges(write):
    ranges = "[{name: shoulder, range: [0, 1]}, {name: elbow, range: [0.5, 1]}]"
    arm = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: two-link\njoints: {ranges}"))
    move = aw.Move([0, 0.5], [1, 1], duration=1.0)
    setup = Setup(arm, move, aw.Controller(aw.PD, {"omega": 10.0}), aw.Loop(), aw.Plant())
    elbow = G * 2 * 0.15 * np.cos(0.5)
    assert holding_torques([checked(setup)]) == pytest.approx([G * 1.4 + elbow, elbow], rel=1e-8)


def test_raising_and_lowering_slowly_take_the_load_over_and_times_the_efficiencies(write):
    text = "version: 1\nconvention: standard\njoints: [{type: prismatic, mass: 10}]"
    arm = aw.load_arm(write("lift.yaml", text))
    design = design_for(arm, [0], gear_ratio=100, efficiency=0.8)
    for travel, factor in ((500.0, 1 / 0.8), (-500.0, 2 - 1 / 0.8)):
        move = aw.Move([0.0], [travel], duration=1000.0, profile="cubic")
        setup = Setup(arm, move, aw.Controller(aw.PD, {"omega": 10.0}), aw.Loop(), aw.Plant())
        ((_, rms, speed),) = ReferenceNeeds(checked(setup), [None]).of(design)
        assert rms == pytest.approx(10 * G * factor, rel=3e-3)
        assert speed == pytest.approx(0.75, rel=1e-5)
