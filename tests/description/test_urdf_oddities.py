"""What urdfdom opens, opens, and nothing odd in it goes by in silence. Pinocchio uses urdfdom."""

import pytest
from support.references import assert_agrees_with_pinocchio, close
from support.studies import STUDY, edited
from support.urdf import INERTIA, LIMIT, TWO_JOINTS, link, solid

import armwright as aw
from armwright.mechanics.summary import summary

BALL = '<sphere radius="0.01"/>'


def in_robot(text):
    return "</robot>", text + "</robot>"


def in_joints(text):
    return LIMIT, LIMIT + text


def in_link(text):
    return link("b"), link("b", text)


@pytest.fixture
def urdf(write):
    """A lone surrogate in the text stands for a byte that is not UTF-8."""
    return lambda *changes: write(
        "arm.urdf", edited(TWO_JOINTS, *changes).encode(errors="surrogateescape")
    )


@pytest.mark.parametrize(
    "changes",
    [
        ("<robot", '\n <?xml version="1.0"?><robot'),
        ("<robot", '<?xml version="1.0" encoding="UTF-16"?><robot'),
        in_robot("<!------ the arm's end -- 90\udcb0 ------>"),
        in_robot('<gazebo a="x<y"b="&">R&D &nbsp; \x01</gazebo>'),
        ("</robot>", "</robot>\0"),
        in_robot('<material name="red"><color rgba="1 0 0"/></material>'),
        in_link("<collision_checking/><contact/>"),
        in_joints('<calibration rising="0.1"/><safety_controller k_velocity="10"/>'),
        (
            *('name="r"', 'name="r" version="1.1"'),
            *('rpy="0.2 0 0"', 'quat_xyzw="0.6 0 0 0.8"'),
        ),
    ],
    ids=range(9),
)
def test_what_is_harmless_opens_with_no_warning(pin, urdf, changes):
    path = urdf(*changes)
    arm = aw.load_arm(path)
    assert arm.warnings == ()
    assert_agrees_with_pinocchio(pin, arm, path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (("<axis", '<origin xyz="1 1 1"/><axis'), ":5: <origin>: <joint> has more than one"),
        (in_link(f'<inertial><mass value="9"/>{INERTIA}</inertial>'), "more than one <inertial>"),
        (("<inertial>", '<inertial name="x">'), "'name' is no part of URDF"),
        (('rpy="0.2 0 0"', 'rpy="0.2 0 0" quat_xyzw="0 0 0 1"'), "rpy is used"),
        (in_joints('<limits effort="1"/>'), "Did you mean 'limit'"),
        (in_joints('<dynamics damping="-1"/>'), "damping=-1 is negative"),
        (in_joints('<mimic joint="j3"/>'), "mimics 'j3', which is not a moving joint"),
        (in_link(solid('<cone radius="1"/>', "visual")), "unknown shape 'cone'"),
        (in_link(solid(BALL + BALL)), "more than one shape"),
        (("</robot>", '</robot>\n<link name="c"/>'), ":8: <link name='c'>: it is outside <robot>"),
        (("<robot", "<!-- a\n-- b -->\n<robot", 'lower="-2"', 'lower="3"'), ":7: <limit>: lower=3"),
    ],
    ids=range(11),
)
def test_what_is_odd_opens_as_in_urdfdom_with_a_warning(pin, urdf, changes, cause):
    path = urdf(*changes)
    arm = aw.load_arm(path)
    assert cause in arm.warnings[0]
    assert_agrees_with_pinocchio(pin, arm, path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (('"0 1 0"', '"0 0 0"'), ":5: <axis>: .*no direction"),
        (('value="1"', 'value="1,5"'), ":3: <mass>: value='1,5' is not a number"),
        (('value="1"', 'value="-1"'), ":3: .*mass is -1"),
        (('value="1"', 'value="${m}"'), "xacro"),
        ((' ixz="0"', ""), ":3: <inertia>: has no ixz"),
        (('rpy="0.2 0 0"', 'ryp="0.2 0 0"'), ":5: .*Did you mean 'rpy'"),
        (("<axis", "<Axis"), ":5: .*Did you mean 'axis'"),
        (in_joints('<dynamics dampening="1" friction="0"/>'), ":5: .*Did you mean 'damping'"),
        (in_link(solid(BALL) + solid(BALL, "colision")), ":4: .*Did you mean 'collision'"),
        (in_robot('<xacro:include filename="more"/>'), ":7: .*name in .xacro"),
    ],
    ids=range(10),
)
def test_a_mistake_in_the_physics_opens_but_can_not_be_verified(pin, urdf, write, changes, cause):
    path = urdf(*changes)
    assert pin.buildModelFromUrdf(str(path)).nv == 2
    arm = aw.load_arm(path)
    assert any("dynamics are refused" in warning for warning in arm.warnings)
    with pytest.raises(aw.InputError, match=cause):
        aw.verify(write("study.yaml", edited(STUDY, "two-link", "arm.urdf")))


def test_an_unreadable_mass_matters_only_while_it_moves_and_is_not_replaced(urdf, write):
    sound = aw.load_arm(urdf()).gravity_torque([1, 1])
    close(aw.load_arm(urdf(link("base"), link("base", mass="?"))).gravity_torque([1, 1]), sound)
    urdf(link("b"), link("b", mass="?"))
    mended = """version: 1
from: arm.urdf
joints: [{name: j2, mass: 1, com: [0.1, 0.02, 0], inertia: [1, 1, 1]}]"""
    close(aw.load_arm(write("arm.yaml", mended)).gravity_torque([1, 1]), sound)


@pytest.mark.parametrize(
    ("lower", "ends", "cause"),
    [("3", [2, 3], "swapped"), ("2", [2, 2], "no room"), ("-1e30", [-998, 2], "only one end")],
)
def test_a_range_that_can_not_be_used_as_written_is_not_widened(urdf, lower, ends, cause):
    arm = aw.load_arm(urdf('lower="-2"', f'lower="{lower}"'))
    close(arm.range[0], ends, 2e-6)
    assert cause in arm.warnings[0]


def test_the_largest_float_written_in_full_is_no_limit(urdf):
    arm = aw.load_arm(urdf('effort="10"', 'effort="340282346638528859811704183484516925440.0"'))
    assert "no max_torque is given" in arm.warnings[0]


def test_a_circle_of_mimics_is_broken_at_one_joint(urdf):
    arm = aw.load_arm(urdf(*in_joints('<mimic joint="j1"/>')))
    assert arm.joint_names == ("j1",)
    assert "in a circle" in arm.warnings[0]


def test_an_unreadable_collision_shape_stops_the_check_and_does_not_pass_it(urdf):
    shapes = (link("a"), link("a", solid(BALL)))
    assert aw.load_arm(urdf(*shapes, *in_link(solid(BALL)))).clearance([0, 0]).not_checked is None
    arm = aw.load_arm(urdf(*shapes, *in_link(solid(BALL) + solid('<box size="1 1"/>'))))
    assert "size='1 1'" in arm.warnings[0]
    assert arm.clearance([0, 0]).not_checked


def ros2_control(interface, lower, upper, more=""):
    return in_robot(f"""<ros2_control name="arm" type="system"><joint name="j2">{more}
<command_interface name="{interface}">
<param name="min">{lower}</param><param name="max"> {upper} </param>
</command_interface></joint></ros2_control>""")


@pytest.mark.parametrize(
    ("changes", "figures", "amendment"),
    [
        (
            in_joints('<safety_controller soft_upper_limit="1.5" k_velocity="9"/>'),
            "<safety_controller> sets narrower limits than those in use ('j1': -inf to 1.5 against",
            "{name: j1, range: [-2, 1.5]}, {name: j2, range: [0, 1]}",
        ),
        (
            ros2_control("position", -1, 2),
            "'j2': -1 to 2 against -2 to 2",
            "{name: j2, range: [-1, 2]}",
        ),
        (ros2_control("velocity", -1, 1), "`max_velocity`", "{name: j2, max_velocity: 1}"),
        (ros2_control("effort", -4, 20), "-4 to 20 against -10 to 10", "{name: j2, max_torque: 4}"),
        (
            ros2_control("acceleration", -4, 4),
            "against no limit",
            "{name: j2, max_acceleration: 4}",
        ),
        (
            ('effort="10"', 'effort="10" acceleration="9" deceleration="5"'),
            "deceleration of <limit>",
            "{name: j1, max_acceleration: 5}, {name: j2, max_acceleration: 5}",
        ),
    ],
    ids=range(6),
)
def test_narrower_limits_are_warned_of_until_they_are_in_use(
    urdf, write, changes, figures, amendment
):
    (warning,) = aw.load_arm(urdf(*changes)).warnings
    assert figures in warning
    amended = write("arm.yaml", f"version: 1\nfrom: arm.urdf\njoints: [{amendment}]")
    assert aw.load_arm(amended).warnings == ()


def test_a_limit_that_an_arm_file_widens_is_compared_too(urdf, write):
    assert aw.load_arm(urdf(*ros2_control("effort", -10, 10))).warnings == ()
    amended = write("arm.yaml", "version: 1\nfrom: arm.urdf\njoints: [{name: j2, max_torque: 11}]")
    assert "<ros2_control>" in aw.load_arm(amended).warnings[0]


@pytest.mark.parametrize(
    "changes",
    [
        ros2_control("position", -3, 3),
        ros2_control("position", -1, 1, '<limits enable="false"/>'),
        ros2_control("gain", -1, 1),
        in_joints('<safety_controller soft_lower_limit="0" soft_upper_limit="0" k_velocity="9"/>'),
        in_joints('<dynamics damping="0" spring_stiffness="0"/>'),
        in_robot('<gazebo reference="b"><gravity>true</gravity><mu1>1</mu1></gazebo>'),
        in_robot(
            '<transmission><joint name="j1"/>'
            "<mechanicalReduction>9</mechanicalReduction></transmission>"
        ),
        in_robot('<mujoco><compiler meshdir="meshes" discardvisual="false"/></mujoco>'),
    ],
    ids=range(8),
)
def test_an_extension_that_changes_nothing_is_only_listed(urdf, changes):
    arm = aw.load_arm(urdf(*changes))
    assert arm.warnings == ()
    assert summary(arm)["left_out"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            in_joints('<dynamics damping="0" armature="0.1"/>'),
            "armature of <dynamics> on 'j1', 'j2'",
        ),
        (('effort="10"', 'effort="10" jerk="50"'), "jerk of <limit>"),
        (
            in_robot('<gazebo reference="j1"><springStiffness>9</springStiffness></gazebo>'),
            "spring",
        ),
        (
            in_robot('<gazebo reference="b"><turnGravityOff>true</turnGravityOff></gazebo>'),
            "Gravity",
        ),
        (in_robot('<gazebo><joint name="loop" type="revolute"/></gazebo>'), "<joint> of <gazebo>"),
        (in_robot('<mujoco><option gravity="0 0 -1.6"/></mujoco>'), "gravity of <mujoco>"),
        (in_robot("<mujoco><equality/></mujoco>"), "<equality> of <mujoco>"),
        (in_robot("<drake:linear_spring_damper/>"), "drake:linear_spring_damper"),
        (in_robot('<transmission><joint name="j1"/><joint name="j2"/></transmission>'), "coupling"),
        (
            in_robot("""<transmission><joint name="j1"/>
<actuator><drake:rotor_inertia value="1e-4"/></actuator></transmission>"""),
            "<drake:rotor_inertia> on 'j1'",
        ),
        (ros2_control("position", -3, 3, '<param name="mimic">j1</param>'), "mimic parameter"),
    ],
    ids=range(11),
)
def test_physics_for_another_program_is_named_in_a_warning(urdf, changes, cause):
    (warning,) = aw.load_arm(urdf(*changes)).warnings
    assert cause in warning.partition("arm.urdf")[2]


def test_a_negative_limit_is_taken_by_its_size(write):
    text = """<robot name="r"><link name="a"/><link name="b"/><joint name="j" type="continuous">
    <parent link="a"/><child link="b"/><limit effort="-10" velocity="2"/></joint></robot>"""
    arm = aw.load_arm(write("arm.urdf", text))
    assert list(arm.max_torque) == [10]
    assert "effort=-10 is negative, so 10 is used" in " ".join(arm.warnings)
