"""Xacro files, and arm files that amend another description."""

import numpy as np
import pytest
from support.references import close
from support.studies import edited
from support.urdf import LIMIT, TWO_JOINTS, joint, link

import armwright as aw

XACRO = f"""<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="reach" default="0.5"/>
<xacro:include filename="$(find parts)/segment.xacro"/>
<xacro:include filename="absent.xacro" optional="true"/>
{link("l0")}
<xacro:segment n="1" mass="$(arg mass)"/><xacro:segment n="2" mass="2"/>
</robot>"""
MACROS = f"""<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:include filename="deeper/constants.xacro"/>
<xacro:macro name="segment" params="n mass">
{link("l${n}", mass="${mass}")}
{joint("j${n}", "l${n - 1}", "l${n}", xyz="${half * $(arg reach)} 0 0")}
</xacro:macro></robot>"""
CONSTANTS = (
    '<r xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="half" value="0.5"/></r>'
)


@pytest.fixture
def main(write):
    write("parts/segment.xacro", MACROS)
    write("parts/deeper/constants.xacro", CONSTANTS)
    return write("main/arm.urdf.xacro", XACRO)


def test_xacro_with_arguments_packages_and_relative_includes(main, write):
    direct = aw.load_arm(main, {"mass": 1, "reach": 0.8})
    text = "version: 1\nfrom: main/arm.urdf.xacro\narguments: {mass: 1, reach: 0.8}"
    close(direct.pose([0, 0])[:3, 3], [0.8, 0, 0])
    close(aw.load_arm(write("arm.yaml", text)).mass_matrix([1, 1]), direct.mass_matrix([1, 1]))


@pytest.mark.parametrize(
    ("arguments", "change", "cause"),
    [
        ({}, (), "needs the argument 'mass'"),
        ({"mass": 1, "raech": 1}, (), "takes no argument 'raech'. Did you mean 'reach'"),
        ({"mass": 1, "reach": "far"}, (), r"segment\.xacro:5: .*'reach', given as 'far'"),
        ({"mass": 1}, ("find parts", "find pats"), "package 'pats' was not found"),
        ({"mass": 1}, (' optional="true"', ""), r"absent\.xacro"),
        ({"mass": 1}, ('"l0"', '"${nothing}"'), r"arm\.urdf\.xacro:5: .*nothing"),
        ({"mass": 1}, ("<robot", '<!DOCTYPE r [<!ENTITY a "b">]><robot'), "entity"),
        (
            {},
            ("<link", '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/><link'),
            "recursion",
        ),
    ],
)
def test_xacro_mistakes_are_named(main, arguments, change, cause):
    main.write_text(edited(XACRO, *change))
    with pytest.raises(aw.InputError, match=cause):
        aw.load_arm(main, arguments)


def test_a_mass_that_an_argument_spoils_refuses_dynamics(main):
    with pytest.raises(aw.InputError, match=r"segment\.xacro:4: <mass>: value='1,5'.*--arg mass="):
        aw.load_arm(main, {"mass": "1,5"}).gravity_torque([0, 0])


@pytest.mark.parametrize(
    "reach",
    [
        """<xacro:property name="file" value="$(arg size).yaml"/>
<xacro:property name="reach" value="${xacro.load_yaml(file)['reach']}"/>""",
        '<xacro:include filename="$(arg size).xacro"/>',
        """<xacro:property name="size" value="$(arg size)"/>
<xacro:property name="reach" value="${dict(small=0.3)[size]}"/>""",
        """<xacro:if value="${'$(arg size)' == 'small'}">
<xacro:property name="reach" value="0.3"/></xacro:if>""",
        """<xacro:property name="reach" value="${'$(arg size)'.replace('small', '0.3')}"/>""",
    ],
    ids=["yaml", "include", "key", "branch", "number"],
)
def test_a_default_that_does_not_work_names_its_argument(write, reach):
    write("small.yaml", "reach: 0.3")
    write("small.xacro", CONSTANTS.replace('"half" value="0.5"', '"reach" value="0.3"'))
    path = write(
        "arm.urdf.xacro",
        f"""<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="size" default="choose"/>{reach}
{link("foot")}{link("boom")}{joint("swing", "foot", "boom", xyz="${reach} 0 0")}</robot>""",
    )
    with pytest.raises(aw.InputError, match=r"'size', left at its default 'choose'.*--arg size="):
        aw.load_arm(path)
    close(aw.load_arm(path, {"size": "small"}).pose([0])[:3, 3], [0.3, 0, 0])


def test_a_xacro_file_that_yields_no_link(main, tmp_path):
    with pytest.raises(aw.InputError, match=r"segment\.xacro:1: .*yields no <link>"):
        aw.load_arm(tmp_path / "parts/segment.xacro")


@pytest.fixture
def amend(write):
    write("bare.urdf", edited(TWO_JOINTS, LIMIT, '<limit effort="-1"/>'))
    return lambda text, source="bare.urdf": aw.load_arm(
        write("arm.yaml", f"version: 1\nfrom: {source}\n{text}")
    )


def test_amended_limits_replace_the_warnings(amend):
    limits = "range: [-1, 1], max_torque: 40, max_velocity: 2"
    bare = amend("")
    arm = amend(f"joints: [{{name: j1, {limits}, armature: 0.05}}, {{name: J2, {limits}}}]")
    assert (len(bare.warnings), arm.warnings, arm.max_torque.tolist()) == (1, (), [40, 40])
    close(arm.mass_matrix([1, 2]) - bare.mass_matrix([1, 2]), [[0.05, 0], [0, 0]])


def test_a_locked_joint_is_the_same_arm_held_still(amend):
    bare, arm = amend(""), amend("lock: {j2: 30 deg}\nposes: {home: [0.4]}")
    close(arm.pose(arm.poses["home"], "b"), bare.pose([0.4, np.pi / 6], "b"))
    close(
        arm.inverse_dynamics([1], [2], [3]),
        bare.inverse_dynamics([1, np.pi / 6], [2, 0], [3, 0])[:1],
    )


def test_locking_a_leader_locks_its_followers(amend):
    arm = amend("lock: [gripper]", "rover")
    assert (len(arm.joint_names), len(arm.poses["home"])) == (6, 6)


def test_linked_joints_tools_bases_and_chains_of_files(amend, write, two_link):
    write(
        "first.yaml", "version: 1\nfrom: two-link\ntool: {xyz: [0.1, 0, 0]}\nbase: {xyz: [0, 0, 1]}"
    )
    arm = amend(
        "tool: {xyz: [0.1, 0, 0]}\njoints: [{name: elbow, follows: {joint: shoulder, ratio: -1}}]",
        "first.yaml",
    )
    close(arm.pose([np.pi / 2])[:3, 3], [0.5, 0.4, 1])
    close(arm.gravity_torque([0.3]), [two_link.gravity_torque([0.3, -0.3]) @ [1, -1]])
    assert amend("tool: a").tool == "a"
    close(amend("tool: {xyz: [0, 0, 1]}").pose([1, 1])[:, 3], amend("").pose([1, 1]) @ [0, 0, 1, 1])
    narrowed = amend("joints: [{name: shoulder, range: [-0.1, 0.1]}]", "rover")
    assert "the pose 'home' is outside the range of 'shoulder'" in narrowed.warnings[0]


@pytest.mark.parametrize(
    ("text", "source", "cause"),
    [
        ("joints: [{name: j3}]", "bare.urdf", ":3: .*unknown joint 'j3'"),
        ("joints: [{name: j1, a: 1}]", "bare.urdf", "unknown key 'a'"),
        ("joints: [{name: j1}, {name: j1}]", "bare.urdf", "twice"),
        ("joints: [{name: j1, collision: [{type: ball}]}]", "bare.urdf", "unknown shape"),
        ("lock: [j1, j2]", "bare.urdf", "no joint that moves"),
        ("lock: {j1: 90}", "bare.urdf", "'90 deg'"),
        ("tool: hand", "bare.urdf", ":3: tool: unknown frame"),
        ("ignore_collisions: [a, b]", "bare.urdf", "not a pair"),
        ("arguments: {a: 1}", "bare.urdf", ":3: .*takes no arguments"),
        ("", "arm.yaml", "without end"),
        ("", "gone.urdf", ":2: from: .*does not exist"),
    ],
)
def test_mistakes_are_located(amend, text, source, cause):
    with pytest.raises(aw.InputError, match=cause):
        amend(text, source)
