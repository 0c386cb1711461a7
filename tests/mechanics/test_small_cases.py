"""Small arms with known answers, each of which some other tool has got wrong."""

import pytest
from support.references import close

import armwright as aw

DOWN_Y = "gravity: [0, -9.81, 0]"


@pytest.fixture
def table(write):
    def table(convention, *rows, more=""):
        joints = "".join(f"  - {{{row}}}\n" for row in rows)
        text = f"version: 1\nconvention: {convention}\n{more}\njoints:\n{joints}"
        return aw.load_arm(write("arm.yaml", text))

    return table


def test_modified_dh_with_masses_at_the_tips(table):
    arm = table("modified", "mass: 1, com: [1, 0, 0]", "a: 1, mass: 1, com: [1, 0, 0]", more=DOWN_Y)
    close(arm.gravity_torque([0, 0]), [29.43, 9.81])
    close(arm.inverse_dynamics([0, 0], [0, 0], [1, 1]), [36.43, 12.81])


def test_a_reversed_joint(table):
    arm = table("standard", "a: 1, mass: 1, reversed: true", more=DOWN_Y)
    close(arm.pose([0.5])[1, 3], -0.4794, 5e-5)
    close(arm.gravity_torque([0.5]), [-8.609], 5e-4)


@pytest.mark.parametrize("convention", ["standard", "modified"])
def test_a_vertical_slider_as_first_joint(table, convention):
    arm = table(convention, "type: prismatic, mass: 2")
    close(arm.inverse_dynamics([0.3], [0], [1]), [21.62])
    close(arm.mass_matrix([0.3]), [[2]])


def test_a_mass_behind_a_fixed_joint(write):
    inertia = '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
    text = f"""<robot name="r"><link name="base"/>
<link name="link"><inertial><mass value="1"/>{inertia.format(1)}</inertial></link>
<link name="weight"><inertial><mass value="2"/>{inertia.format(0)}</inertial></link>
<joint name="j" type="continuous"><parent link="base"/><child link="link"/>
  <axis xyz="0 0 1"/></joint>
<joint name="f" type="fixed"><parent link="link"/><child link="weight"/>
  <origin xyz="1 0 0"/></joint>
</robot>"""
    close(aw.load_arm(write("arm.urdf", text)).mass_matrix([0.2]), [[3]])


def test_a_rotor_behind_a_negative_gear_ratio(table):
    arm = table("standard", "mass: 1, inertia: [1, 1, 1], rotor_inertia: 1e-4, gear_ratio: -100")
    close(arm.mass_matrix([0]), [[2]])
    close(arm.without_armature().mass_matrix([0]), [[1]])


def test_the_ur5_from_its_makers_table(table):
    d, a = (0.089159, 0, 0, 0.10915, 0.09465, 0.0823), (0, -0.425, -0.39225, 0, 0, 0)
    rows = zip(d, a, (90, 0, 0, 90, -90, 0), strict=True)
    arm = table("standard", *(f"d: {d}, a: {a}, alpha: {alpha} deg" for d, a, alpha in rows))
    close(arm.pose([0] * 6)[:3, 3], [-0.81725, -0.19145, -0.005491])


def test_both_conventions_can_describe_one_arm(table):
    standard = table(
        "standard",
        "theta: 0.2, d: 0.3, a: 0.1, alpha: 1.1",
        "type: prismatic, theta: -0.4, d: 0.2, a: 0.5, alpha: -0.7",
        more="base: {xyz: [1, 2, 3], rpy: [0.1, 0.2, 30 deg]}",
    )
    modified = table(
        "modified",
        "theta: 0.2, d: 0.3",
        "type: prismatic, theta: -0.4, d: 0.2, a: 0.1, alpha: 1.1",
        more="base: {xyz: [1, 2, 3], rpy: [0.1, 0.2, 30 deg]}\n"
        "tool: {xyz: [0.5, 0, 0], rpy: [-0.7, 0, 0]}",
    )
    close(standard.pose([0.6, 0.25]), modified.pose([0.6, 0.25]))
    close(standard.jacobian([0.6, 0.25]), modified.jacobian([0.6, 0.25]))


def test_friction_may_differ_by_direction(table):
    arm = table("standard", "damping: 0.5, friction: {positive: 1, negative: 3}")
    close(arm.friction_torque([[1], [-1], [0], [0.01]]), [[1.5], [-3.5], [0], [0.7665941559557649]])
