import math
import re

import mujoco
import pytest
from support.references import assert_agrees_with_mujoco, close

import armwright as aw


def mjcf(more="", first="", second='name="j2" axis="0 1 0"'):
    return f"""<mujoco><compiler angle="radian"/><worldbody>
<site name="anchor" pos="0 0 1"/>
<body name="a"><joint name="j1" axis="0 1 0" ref="0.2" {first}/><geom size=".1" pos=".2 0 0"/>
<body name="b" pos=".4 0 0"><joint {second}/><geom size=".1" pos=".2 0 0"/>
<body name="c" pos=".4 0 0"><joint name="j3" type="slide" ref="-0.1"/><geom size=".1"/>
<site name="end"/></body></body></body></worldbody>
{more}</mujoco>"""


@pytest.mark.parametrize(
    ("actuator", "first", "limit"),
    [
        ('<position joint="j1" kp="50" ctrlrange="-3 3"/>', "", math.inf),
        ('<velocity joint="j1" ctrlrange="-3 3"/>', "", math.inf),
        ('<position joint="j1" kp="50" ctrlrange="-3 3" forcerange="-8 8" gear="2"/>', "", 16),
        ('<position joint="j1" kp="50" ctrlrange="-3 3"/>', 'actuatorfrcrange="-9 9"', 9),
        ('<motor joint="j1" ctrlrange="-1 1" gear="-30"/>', "", 30),
        ('<motor joint="j1" ctrlrange="-2 2" forcerange="-1 1" gear="30"/>', "", 30),
        ('<motor joint="j1" ctrlrange="-1 1" gear="30"/>', 'actuatorfrcrange="-9 9"', 9),
        ('<motor joint="j1" ctrlrange="-5 7"/><motor joint="j1" ctrlrange="-1 1"/>', "", 6),
    ],
)
def test_torque_limits(write, actuator, first, limit):
    arm = aw.load_arm(write("arm.xml", mjcf(f"<actuator>{actuator}</actuator>", first)))
    assert arm.max_torque[0] == limit


def test_armature_and_damping_on_an_actuator_count_times_gear_squared(write):
    motor = '<actuator><motor joint="j1" gear="10" armature="0.002" damping="0.03"/></actuator>'
    text = mjcf(motor, 'armature="0.1" damping="1" frictionloss="0.3"')
    arm = aw.load_arm(write("arm.xml", text))
    close([arm.armature[0], arm.damping[0]], [0.3, 4])
    assert_agrees_with_mujoco(arm, mujoco.MjModel.from_xml_string(text))


def test_a_joint_equality_is_one_coordinate_and_keyframes_are_poses(write):
    more = """<equality><joint joint1="j1" joint2="j3" polycoef="0.3 -2 0 0 0"/></equality>
<keyframe><key name="up" qpos="-0.1 0.5 0.2"/></keyframe>"""
    text = mjcf(more, 'damping="2" armature="0.3" stiffness="4"')
    arm, model = aw.load_arm(write("arm.xml", text)), mujoco.MjModel.from_xml_string(text)
    assert (arm.joint_names, arm.poses["up"].tolist()) == (("j2", "j3"), [0.5, 0.2])
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    close(data.efc_pos[0], 0)  # So MuJoCo agrees that j1 = -2 j3 + 0.3.
    assert_agrees_with_mujoco(arm, model, {"j1": ("j3", -2, 0.3)})


@pytest.mark.parametrize(
    ("text", "what", "left"),
    [
        (mjcf(second='name="j2" type="ball"'), ":4: .*ball joint 'j2'", ("j1", "j3")),
        (
            mjcf('<worldbody><body><freejoint name="cube"/><geom size="1"/></body></worldbody>'),
            "free joint 'cube'",
            ("j1", "j2", "j3"),
        ),
        (
            mjcf('<equality><connect body1="c" body2="a" anchor="0 0 0"/></equality>'),
            "closed loop from 'c' to 'a'",
            ("j1",),
        ),
        (
            mjcf('<tendon><fixed name="belt"><joint joint="j2" coef="1"/></fixed></tendon>'),
            "tendon 'belt'",
            ("j1", "j3"),
        ),
        (
            mjcf('<equality><joint joint1="j1" joint2="j2" polycoef="0 0 1 0 0"/></equality>'),
            "no straight line",
            ("j3",),
        ),
    ],
    ids=range(5),
)
def test_what_is_no_tree_is_refused_by_name_and_the_offered_lock_works(write, text, what, left):
    with pytest.raises(aw.InputError, match=what) as caught:
        aw.load_arm(write("arm.xml", text))
    lock = re.search(r"`(lock: .*)`", caught.value.fix)[1]
    arm = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: arm.xml\n{lock}"))
    drawn = [{"j1": 0.2, "j2": 0, "j3": -0.1}[name] for name in left]
    assert arm.joint_names == left
    close(arm.pose(drawn, "end")[:3, 3], [0.8, 0, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mjcf(first='dampening="1"'), "arm.xml:3: MuJoCo can't read it.*dampening"),
        (mjcf('<worldbody><replicate count="99999999"><site/></replicate></worldbody>'), "copies"),
    ],
    ids=range(2),
)
def test_mistakes_are_refused(write, text, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.load_arm(write("arm.xml", text))


@pytest.mark.parametrize("name", ["arm.mjcf", "ARM.XML"])
def test_any_suffix_of_mjcf_opens_with_its_includes(write, name):
    motor = '<actuator><motor joint="j1" ctrlrange="-7 7"/></actuator>'
    write("model/parts/drives.xml", f"<mujoco>{motor}</mujoco>")
    path = write(f"model/{name}", mjcf('<include file="parts/drives.xml"/>'))
    assert aw.load_arm(path).max_torque[0] == 7


@pytest.mark.filterwarnings("error")
def test_a_deprecated_option_is_carried_out_without_a_python_warning(write):
    text = """<mujoco><compiler settotalmass="10"/><worldbody><body><joint name="j" type="slide"/>
    <geom size=".05" mass="1"/></body></worldbody></mujoco>"""
    assert aw.load_arm(write("arm.xml", text)).mass_matrix([0])[0, 0] == pytest.approx(10)
