import mujoco
import numpy as np
import pytest
from support.references import assert_agrees_with_mujoco, assert_agrees_with_pinocchio, close
from support.trees import random_mjcf, random_urdf

import armwright as aw


@pytest.mark.parametrize("seed", range(8))
def test_random_urdf_trees(pin, write, seed):
    path = write("tree.urdf", random_urdf(seed))
    assert_agrees_with_pinocchio(pin, aw.load_arm(path), path)


@pytest.mark.parametrize("seed", range(8))
def test_random_mjcf_trees(write, seed):
    path = write("tree.xml", random_mjcf(seed))
    assert_agrees_with_mujoco(aw.load_arm(path), mujoco.MjModel.from_xml_path(str(path)))


def test_ur5(pin, real):
    arm = aw.load_arm(real / "arms/ur5.urdf")
    assert arm.tool == "tool0"
    assert_agrees_with_pinocchio(pin, arm, real / "arms/ur5.urdf")


def test_arm7(real):
    arm = aw.load_arm(real / "arms/arm7.xml")
    assert (arm.tool, arm.max_torque.tolist()) == ("ee", [80, 80, 60, 60, 20, 20, 10])
    close(arm.poses["home"], [0, 0.5, 0, 1.6, 0, 1.0416, 0])
    assert_agrees_with_mujoco(arm, mujoco.MjModel.from_xml_path(str(real / "arms/arm7.xml")))


@pytest.mark.parametrize("seed", range(3))
def test_a_payload_is_a_link_fixed_to_its_frame(pin, write, seed):
    arm = aw.load_arm(write("bare.urdf", random_urdf(seed)))
    loaded = arm.with_payload(0.7).with_payload(1.5, [0.1, 0, -0.2], [0.02, 0.03, 0.04], "l4")
    parts = "".join(
        f'<link name="{name}"><inertial><origin xyz="{com}"/><mass value="{mass}"/>'
        f'<inertia ixx="{2 * i}" iyy="{3 * i}" izz="{4 * i}" ixy="0" ixz="0" iyz="0"/></inertial>'
        f'</link><joint name="{name}" type="fixed"><parent link="{on}"/><child link="{name}"/>'
        "</joint>"
        for name, on, mass, com, i in (
            ("a", arm.tool, 0.7, "0 0 0", 0),
            ("b", "l4", 1.5, ".1 0 -.2", 0.01),
        )
    )
    path = write("loaded.urdf", random_urdf(seed).replace("</robot>", parts + "</robot>"))
    assert_agrees_with_pinocchio(pin, loaded, path)
    assert_agrees_with_pinocchio(pin, arm, path.with_name("bare.urdf"))


def test_two_link_against_the_textbook_equations(two_link):
    for (q1, q2), (v1, v2), a in np.random.default_rng(0).normal(size=(5, 3, 2)):
        beta, far = 2 * 0.4 * 0.15, 0.015 + 2 * 0.15**2
        coupling = far + beta * np.cos(q2)
        mass = np.array(
            [[0.04 + 3 * 0.2**2 + 2 * 0.4**2 + 2 * coupling - far, coupling], [coupling, far]]
        )
        coriolis = beta * np.sin(q2) * np.array([-v2 * (2 * v1 + v2), v1**2])
        gravity = 9.81 * (0.3 * np.cos(q1 + q2) + np.array([1.4 * np.cos(q1), 0]))
        friction = np.array([0.5 * v1 + np.tanh(v1 / 0.01), 0.2 * v2 + 0.4 * np.tanh(v2 / 0.01)])
        torque = mass @ a + coriolis + gravity + friction
        close(two_link.inverse_dynamics([q1, q2], [v1, v2], a), torque)
        close(two_link.forward_dynamics([q1, q2], [v1, v2], torque), a)
