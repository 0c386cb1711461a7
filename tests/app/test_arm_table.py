"""The DH table's changes to its file, without a browser."""

import math
import random

import numpy as np
import pytest

import armwright as aw
from armwright.app.arm.dh_table import DHTable
from armwright.app.arm.loaded_arm import load
from armwright.app.arm.table_file import TableFile
from armwright.app.components.orientation import angles_text, is_gimbal_locked
from armwright.app.workspace import Workspace
from armwright.mechanics.arm import description_of

RICH = """\
version: 1
convention: standard
joints:
  - name: turn
    a: 0.1
    Max torque: 30
    range: [-3, 3]
  # The lift was weighed on Tuesday.
  - {name: lift, a: 0.4, mass: 3, com: [-0.2, 0, 0], friction: {positive: 1, negative: 2}}
  - {name: brake, a: 0.2}
  - {a: 0.3}
  - {name: twin, a: 0.05, follows: {joint: turn, ratio: 2}}
# Held while we wait for its motor.
lock: {brake: 0.5}
ignore_collisions: [[link1, link2], [link1, link4], [lift, twin]]
tool: {frame: link4, xyz: [0, 0, 0.1]}
poses:
  home: [0.1, 0.2, 0.4]
  named: {turn: 1.1, lift: 1.2, joint4: 1.4}  # Over the table.
  level: {revolute: 0.7}
  zero: 0
"""


@pytest.fixture
def path(folder):
    (folder / "arm.yaml").write_text(RICH)
    return folder / "arm.yaml"


@pytest.fixture
def file(path):
    return TableFile(Workspace(path.parent), path.name)


def type_in(file, row, key, text):
    file.end_step()
    return file.change("typing", lambda table: table.change(row, key, text))


def poses_of(path):
    return {name: q.tolist() for name, q in aw.load_arm(path).poses.items()}


def test_a_cell_changes_its_own_key_and_nothing_else(file, path):
    type_in(file, 1, "mass", "2500 g")
    type_in(file, 0, "max_torque", "40")
    assert path.read_text() == RICH.replace("mass: 3", "mass: 2500 g").replace(": 30", ": 40")
    assert [file.read().cell(i, "home") for i in range(5)] == [
        *("0.1 rad", "0.2 rad", "", "0.4 rad", "")
    ]
    type_in(file, 3, "home", "90")
    assert poses_of(path)["home"] == pytest.approx([0.1, 0.2, math.pi / 2])
    type_in(file, 0, "range", "")
    assert "range" not in path.read_text() and "weighed on Tuesday" in path.read_text()


def test_masses_from_the_table_give_the_torque_of_the_closed_form(file, path):
    path.write_text("version: 1\nconvention: standard\ngravity: [0, -10, 0]\njoints: [{a: 0.6}]\n")
    for key, text in {"mass": "2", "com": "-0.3, 0, 0", "inertia": "0, 0.06, 0.06"}.items():
        type_in(file, 0, key, text)
    torque = aw.load_arm(path).inverse_dynamics([0.5], [0], [3])
    assert torque == pytest.approx([(0.06 + 2 * 0.3**2) * 3 + 2 * 10 * 0.3 * math.cos(0.5)])


def test_a_removal_leaves_the_other_joints_all_that_named_them(file, path):
    file.change("removal", lambda table: table.remove(1))
    arm = aw.load_arm(path)
    assert arm.joint_names == ("turn", "joint4")
    assert poses_of(path) == {
        "home": [0.1, 0.4],
        "named": [1.1, 1.4],
        "level": [0.7, 0.7],
        "zero": [0, 0],
    }
    assert description_of(arm).ignore_collisions == (("link1", "link3"),)
    tip = [0.1 + 0.5 * math.cos(0.5), 0.5 * math.sin(0.5), 0.1]
    assert arm.pose([0, 0])[:3, 3] == pytest.approx(tip)

    file.change("removal", lambda table: table.remove(2))  # The tool is on this one.
    with pytest.raises(aw.InputError, match="joint4"):
        aw.load_arm(path)


def test_removing_a_locked_or_last_row_keeps_the_poses_and_the_comments(file, path):
    before = poses_of(path)
    file.change("removal", lambda table: table.remove(4))
    file.change("removal", lambda table: table.remove(2))
    assert poses_of(path) == before
    assert all(text in path.read_text() for text in ("# Held while", "# Over the", "# The lift"))


def test_a_change_to_a_value_with_an_alias_leaves_the_alias_as_it_was(file, path):
    path.write_text("""version: 1
convention: standard
joints:
  - &first {name: one, a: 1, range: &wide [-3, 3]}
  - {name: two, a: 2, range: *wide, follows: &tie {joint: one, ratio: 1}}
  - {name: three, a: 3, follows: *tie}
poses:
  home: &start [0.5]  # Clear of the table.
  rest: *start
""")
    type_in(file, 0, "home", "0")
    type_in(file, 1, "ratio", "-1")
    type_in(file, 0, "range", "-90, 90")
    assert poses_of(path) == {"home": [0], "rest": [0.5]}
    assert [file.read().cell(i, "ratio") for i in (1, 2)] == ["-1", "1"]
    assert file.read().cell(1, "range") == "-3 rad, 3 rad"
    assert "# Clear of the table." in path.read_text()


def test_a_new_name_reaches_all_that_named_the_joint(file, path):
    before = aw.load_arm(path)
    poses = poses_of(path)
    for row, name in enumerate(["007", "link4", "true", "wrist", "other"]):
        type_in(file, row, "name", name)
    arm = aw.load_arm(path)
    assert arm.joint_names == ("007", "link4", "wrist")
    assert poses_of(path) == poses
    assert description_of(arm).ignore_collisions == description_of(before).ignore_collisions
    assert arm.pose([1, 2, 3]) == pytest.approx(before.pose([1, 2, 3]))
    with pytest.raises(aw.InputError, match="Another joint"):  # It would take that one's ties.
        type_in(file, 1, "name", "007")


@pytest.mark.parametrize(
    ("row", "key", "text", "dropped"),
    [(0, "type", "prismatic", "max_torque"), (1, "joint", "turn", "value in the pose named")],
)
def test_a_change_that_drops_data_says_so_and_keeps_a_version(file, path, row, key, text, dropped):
    type_in(file, 0, "d", "1")
    before = path.read_bytes()
    assert dropped in type_in(file, row, key, text).dropped
    assert Workspace(path.parent).versions.of(path.name)[-1].read() == before


def test_random_changes_are_undone_and_redone_byte_for_byte(file, path):
    path.write_bytes(b"\xef\xbb\xbf" + RICH.replace("\n", "\r\n").replace(": 0.", ":  0.").encode())
    chance = random.Random(1)
    states = [path.read_bytes()]
    for n in range(25):
        names = file.read().names
        row = chance.randrange(len(names))
        kind = chance.choice(["remove", "add", "a", "mass", "inertia", "name", "type", "joint"])
        text = {"name": f"j{n}", "type": "prismatic", "joint": names[0]}.get(kind, str(n))
        file.end_step()
        if kind == "remove" and len(names) > 1:
            file.change(kind, lambda table, row=row: table.remove(row))
        elif kind in ("remove", "add"):
            file.change(kind, DHTable.add)
        else:
            type_in(file, row, kind, text)
        if path.read_bytes() != states[-1]:
            states.append(path.read_bytes())
    assert len(states) > 20
    for state in reversed(states[:-1]):
        file.undo()
        assert path.read_bytes() == state
    assert not file.can_undo
    for state in states[1:]:
        file.redo()
        assert path.read_bytes() == state


def test_undo_and_redo_leave_a_later_change_from_elsewhere_alone(file, path):
    type_in(file, 0, "a", "1")
    type_in(file, 0, "a", "2")
    file.undo()
    path.write_text(theirs := path.read_text() + "payload: 1\n")
    for step in (file.undo, file.redo):
        with pytest.raises(aw.InputError, match="later change"):
            step()
        assert path.read_text() == theirs
    type_in(file, 0, "a", "3")
    file.undo()
    assert path.read_text() == theirs


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ((10, -20, 130), (10, -20, 130)),
        ((-1e-7, -1e-7, -180), (0, 0, 180)),
        ((30, 90, 50), (-20, 90, 0)),
        ((30, -90 + 1e-10, 50), (80, -90, 0)),
        ((30, 89.99, 50), (30, 89.99, 50)),
    ],
)
def test_the_angles_are_those_of_the_stated_convention(given, shown):
    rpy = pytest.importorskip("pinocchio").rpy
    pose = np.eye(4)
    pose[:3, :3] = rpy.rpyToMatrix(np.radians(given))
    assert rpy.rpyToMatrix(np.radians(shown)) == pytest.approx(pose[:3, :3], abs=1e-8)
    assert angles_text(pose, 2) == "roll {:.2f}°   pitch {:.2f}°   yaw {:.2f}°".format(*shown)
    assert is_gimbal_locked(pose) == (abs(shown[1]) == 90)


def test_edits_keep_a_joint_s_drivetrain(path, file):
    (path.parent / "mine.py").write_text("")
    (path.parent / "part.yaml").write_text("version: 1\ngear: {backlash: 1 arcmin}\n")
    path.write_text("""\
version: 1
convention: standard
joints:
  - {name: spare, a: 0.1}
  - name: elbow
    gear_ratio: 100
    rotor_inertia: 3e-5
    motor: {speed_torque: [[0, 1.9 Nm], [5000 rpm, 0.6 Nm]], rated_torque: 0.64 Nm}
    gear: &gear {efficiency: 75 %, stiffness: 16000 Nm/rad}
    drive:
      type: cascade
      velocity_gain: 120
      notch: {frequency: 40 Hz, depth: -20 dB}
    stribeck: {extra: 0.5, speed: 0.1}
    load_friction: 5 %
  - {name: wrist, actuator: sts3215, gear: *gear, drive: {encoder: null}}
  - name: roll
    actuator: part.yaml
    gear: null
    drive: {type: mine.py:Mine, settings: {label: "5 A", gain: 2 mm}}
""")

    def drivetrains():
        keys = ("motor", "gear", "drive", "stribeck", "load_friction", "gear_ratio", "armature")
        joints = description_of(aw.load_arm(path)).free_joints[-3:]
        return [[getattr(joint, key) for key in keys] for joint in joints]

    before = drivetrains()
    file.change("a removal", lambda table: table.remove(0))
    for row in range(3):
        file.change("a length", lambda table, row=row: table.change(row, "a", "0.2"))
        file.change("a name", lambda table, row=row: table.change(row, "name", f"axis{row}"))
    assert aw.load_arm(path).joint_names == ("axis0", "axis1", "axis2")
    assert drivetrains() == before
    assert path.parent / "part.yaml" in load(Workspace(path.parent), path.name).sources


CELL = """\
version: 1
convention: standard
joints:
  - {name: turn, a: 0.1}
  - {name: lift, a: 0.4}
  - {name: reach, a: 0.3}
  - {name: wrist, a: 0.1}
tool: {xyz: [0, 0, 0.1], collision: [{type: sphere, radius: 20 mm}]}
obstacles:
  - {name: table, type: plane, ignore: &feet [base, turn, link2, link4]}
  - {name: mat, type: plane, ignore: *feet}
  - &post {name: post, type: sphere, radius: 0.1, ignore: link4}
  - {<<: *post, name: other post}
  - {name: hose, type: sphere, radius: 0.1, Ignore: lift}  # It is soft.
"""
TOOL_POSES = """\
poses:
  home: {xyz: [0.3, 0.2, 0.1]}
  listed: {xyz: [0.3, 0.2, 0.1], rpy: [0, 0, 0.6], near: [0.1, 0.2, 0.3, 0.4]}
  named: {XYZ: [0.3, 0.2, 0.1], near: {turn: 0.1, lift: 0.2, reach: 0.3, wrist: 0.4}}
  like: {xyz: [0.3, 0.2, 0.1], near: zero}
  zero: 0
"""


def ignored_links(path):
    obstacles = description_of(aw.load_arm(path)).obstacles
    return [list(obstacle.ignored_links) for obstacle in obstacles]


def test_each_obstacle_ignores_the_same_links_after_a_renaming_or_a_removal(file, path):
    path.write_text(CELL)
    before = ignored_links(path)
    type_in(file, 0, "name", "swing")
    type_in(file, 1, "name", "base")  # A link has this name too.
    file.change("the tool offset", lambda table: table.set_tool_offset(""))
    assert ignored_links(path) == before

    file.change("a removal", lambda table: table.remove(1))
    feet = ["base", "link1", "link3"]
    assert ignored_links(path) == [feet, feet, ["link3"], ["link3"], []]
    assert description_of(aw.load_arm(path)).link("tool").collision[0].size == (0.02,)
    assert "# It is soft." in path.read_text()


def test_a_target_for_the_tool_is_kept_and_its_near_follows_the_joints(file, path):
    path.write_text(CELL + TOOL_POSES)
    expected = Workspace(path.parent).load_yaml(path.name)["poses"]
    type_in(file, 0, "name", "xyz")
    type_in(file, 0, "name", "near")
    type_in(file, 0, "name", "swing")
    type_in(file, 2, "type", "prismatic")
    file.change("a removal", lambda table: table.remove(1))
    table = file.change("a new joint", DHTable.add)
    expected["listed"]["near"] = [0.1, 0, 0.4, 0]
    expected["named"]["near"] = {"swing": 0.1, "reach": 0, "wrist": 0.4, "joint4": 0}
    assert Workspace(path.parent).load_yaml(path.name)["poses"] == expected

    home = load(Workspace(path.parent), path.name).drawing.home
    assert aw.load_arm(path).pose(home)[:3, 3] == pytest.approx([0.3, 0.2, 0.1], abs=1e-6)

    assert table.cell(0, "home") == ""
    with pytest.raises(aw.InputError, match="home is a target for the tool"):
        type_in(file, 0, "home", "10")
