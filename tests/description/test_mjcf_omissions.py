"""What an MJCF file says about physics and limits is modelled, or named in a warning."""

import math

import mujoco
import numpy as np
import pytest
from support.references import assert_agrees_with_mujoco, close
from support.studies import edited

import armwright as aw
from armwright.mechanics.summary import summary

ARM = """<mujoco><worldbody>
<body name="post"><joint name="turn" axis="1 0 0" range="-90 90"/><geom size="0.05" mass="1"/>
<body name="boom" pos="0 0.2 0"><joint name="lift" axis="0 1 0"/>
<geom name="weight" size="0.05" pos="0.3 0 0" mass="2"/><site name="end"/></body></body>
</worldbody>
<actuator><motor joint="turn" ctrlrange="-9 9"/><motor joint="lift" ctrlrange="-3 3"/></actuator>
</mujoco>"""
COUNTERWEIGHT = ('name="boom"', 'name="boom" gravcomp="1"')
THROUGH_MOTOR = ('name="lift"', 'name="lift" actuatorfrcrange="-3 3" actuatorgravcomp="true"')
TURN_MOTOR = '<motor joint="turn" ctrlrange="-9 9"/>'
LIFT_MOTOR = '<motor joint="lift" ctrlrange="-3 3"/>'
TIE = '<equality><joint joint1="lift" joint2="turn" polycoef="0 2 0 0 0"/></equality>'
STUDY = """version: 1
arm: arm.xml
move: {from: [0, 0], to: [0.2, 0.2], duration: 1}
controller: {type: computed-torque, omega: 20}
requirements: {peak_torque: 80 %}
"""


def added(text):
    return "</mujoco>", text + "</mujoco>"


@pytest.fixture
def load(write):
    return lambda *changes: aw.load_arm(write("arm.xml", edited(ARM, *changes)))


def test_a_plain_file_has_no_warning_and_leaves_out_nothing(load):
    assert (load().warnings, summary(load())["left_out"]) == ((), [])


def test_gravity_compensation_through_a_motor_loads_that_motor(load, write):
    study = write("study.yaml", STUDY)
    load(*COUNTERWEIGHT)
    assert aw.verify(study).passed
    arm = load(*COUNTERWEIGHT, *THROUGH_MOTOR)
    close(arm.gravity_torque([0, 0]), [0, -5.886])
    assert "actuatorgravcomp" in summary(arm)["left_out"][0]
    result = aw.verify(study)
    assert not result.passed
    assert any("actuatorgravcomp" in notice for notice in result.notices)


def test_gravity_compensation_through_a_motor_survives_conversion(load, tmp_path):
    arm = load(*COUNTERWEIGHT, *THROUGH_MOTOR)
    arm.save(tmp_path / "out.xml")
    close(aw.load_arm(tmp_path / "out.xml").gravity_torque([0, 0]), [0, -5.886])
    assert_agrees_with_mujoco(arm, mujoco.MjModel.from_xml_path(str(tmp_path / "out.xml")))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (added('<option><flag sleep="enable"/></option>'), "sleep"),
        (added('<option o_margin="0.1"><flag override="enable"/></option>'), "margin"),
        (added('<worldbody><geom type="plane" size="1 1 1"/></worldbody>'), "plane"),
        (('mass="2"', 'mass="2" margin="0.1"'), "margin"),
        (('mass="2"', 'mass="2" adhesion="3"'), "adhesion"),
        (
            added(
                '<worldbody><geom name="wall" size="1" contype="0" conaffinity="0"/></worldbody>'
                '<contact><pair geom1="wall" geom2="weight"/></contact>'
            ),
            "contact pairs",
        ),
        (
            (
                "<worldbody>",
                '<worldbody><body mocap="true">',
                "</worldbody>",
                "</body></worldbody>",
            ),
            "mocap",
        ),
        (('name="lift"', 'name="lift" frictionloss="1" solreffriction="2 1"'), "solreffriction"),
        ((LIFT_MOTOR, "", *added(TIE.replace("/>", ' solref="0.5 1"/>'))), "softness"),
        (
            added("""<option actuatorgroupdisable="1"/>
<actuator><motor joint="lift" group="1" forcerange="1 2"/></actuator>"""),
            "disabled actuator",
        ),
        (added(TIE), "tied actuators on 'turn', 'lift'"),
        (added('<actuator><adhesion body="boom" ctrlrange="0 1"/></actuator>'), "body transm"),
        ((LIFT_MOTOR, "", 'name="lift"', 'name="lift" actuatorfrcrange="-3 3"'), "lack of an act"),
        (
            (
                '<motor joint="lift"',
                '<plugin plugin="mujoco.pid" joint="lift" forcerange="-1 1"',
                *added('<extension><plugin plugin="mujoco.pid"/></extension>'),
            ),
            "actuator plugin",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_warning_names_the_cause_and_it_is_listed_as_left_out(load, changes, cause):
    arm = load(*changes)
    assert any(cause in warning.partition("arm.xml")[2] for warning in arm.warnings)
    assert summary(arm)["left_out"]


def test_what_an_included_file_holds_is_warned_of_too(load, write):
    write(
        "more.xml",
        """<mujoco><option viscosity="2"/><deformable>
<flex name="band" dim="1" body="post boom" vertex="0 0 0 0 0 0.1" element="0 1">
<edge stiffness="9"/></flex></deformable></mujoco>""",
    )
    fluid, flex = load(*added('<include file="more.xml"/>')).warnings
    assert "(viscosity)" in fluid
    assert "the flex" in flex


def test_a_warning_goes_when_its_joint_is_locked(load, write):
    assert "position servo" in load('<motor joint="lift"', '<position joint="lift"').warnings[-1]
    locked = write("arm.yaml", "version: 1\nfrom: arm.xml\nlock: [lift]")
    assert aw.load_arm(locked).warnings == ()


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        ('dyntype="filter" ctrlrange="-5 5" actrange="-2 2"', 2),
        ('dyntype="integrator" ctrlrange="-1 1" actrange="-2 2" gainprm="3"', 6),
        ('dyntype="integrator" ctrlrange="-1 1"', math.inf),
        ('biastype="affine" biasprm="1 0 0" ctrlrange="-5 5"', 4),
        ('gaintype="affine" gainprm="2 0 0" ctrlrange="-5 5"', 10),
        ('gainprm="0"', math.inf),
    ],
)
def test_torque_limits_follow_activation_gain_and_bias(load, values, limit):
    assert load(LIFT_MOTOR, f'<general joint="lift" {values}/>').max_torque[1] == limit


def test_a_leader_with_no_actuator_takes_the_limit_of_its_follower(load):
    undriven = ('name="turn"', 'name="turn" actuatorfrcrange="-50 50"', TURN_MOTOR, "")
    arm = load(*undriven, *added(TIE))
    assert (arm.max_torque.tolist(), arm.warnings) == ([6], ())


def test_a_tendon_that_only_wraps_around_a_moving_geom_is_noticed(load):
    tendon = """<worldbody><site name="a" pos="0.3 0.2 1"/><site name="b" pos="0.3 0.2 -1"/>
</worldbody><tendon><spatial name="band" stiffness="9">
<site site="a"/><geom geom="weight"/><site site="b"/></spatial></tendon>"""
    with pytest.raises(aw.InputError, match="tendon 'band'"):
        load(*added(tendon))


def test_a_missing_mesh_on_the_base_is_refused_if_it_scales_the_other_masses(load):
    base = added("""<asset><mesh name="foot" file="foot.stl"/></asset>
<worldbody><body name="base"><geom type="mesh" mesh="foot"/></body></worldbody>""")
    np.testing.assert_array_equal(load(*base).mass_matrix([0, 0]), load().mass_matrix([0, 0]))
    with pytest.raises(aw.InputError, match="mass of body 'base'"):
        load(*base, *added('<compiler settotalmass="9"/>'))
