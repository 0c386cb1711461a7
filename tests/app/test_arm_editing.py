"""The Arm page's table, sliders and figures, in a browser."""

import math
import re

import numpy as np
import pytest

import armwright as aw

pytestmark = pytest.mark.usefixtures("small_views")

WEIGHED = b"""\
version: 1\r
convention:   standard\r
joints:\r
- {name: shoulder, a: 40}\r
# Weighed on Tuesday.\r
- {name: elbow, a: 30, mass: 2.50, com: [-15, 0, 0]}  # With its cable.\r
- {name: wrist, a: 5}\r
poses: {home: [0, 90 deg, 0], rest: {shoulder: 1, elbow: 2, wrist: 3}}\r
"""


def reaches(user, point):
    user.sees(".figures", "Tip")
    user.until(lambda: user.tip() == pytest.approx(point, abs=0.06))


def names_in(file):
    return re.findall(r"name: (\w+)", file.read_text())


@pytest.fixture
def file(folder):
    (folder / "my-arm.yaml").write_bytes(WEIGHED)
    (folder / ".armwright.json").write_text('{"opened": {"arm": "my-arm.yaml"}, "drive": {}}')
    return folder / "my-arm.yaml"


@pytest.fixture
def server(file, server):
    """It starts once the file is there."""
    return server


def test_a_removed_joint_comes_back_byte_for_byte(visit, file, folder):
    user = visit()
    reaches(user, [40, 35, 0])
    user.button("Remove joint 2").click()
    reaches(user, [45, 0, 0])
    assert WEIGHED in [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    user.press("Undo")
    reaches(user, [40, 35, 0])
    assert file.read_bytes() == WEIGHED
    assert user.field("name 2").input_value() == "elbow"

    user.press("Redo")
    reaches(user, [45, 0, 0])
    file.write_text(theirs := file.read_text().replace("a: 40", "a: 41"))
    reaches(user, [46, 0, 0])
    user.press("Undo")
    user.sees(".problem", "would overwrite a later change")
    assert file.read_text() == theirs


def test_a_double_click_removes_one_joint(visit, file):
    user = visit()
    reaches(user, [40, 35, 0])
    mouse = user.page.mouse
    user.button("Remove joint 2").click()
    reaches(user, [45, 0, 0])
    user.button("Remove joint 2").hover()  # Another row's, which has moved under the pointer.
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    user.type("a 1", 20)
    user.until(lambda: "a: 20" in file.read_text())
    assert names_in(file) == ["shoulder", "wrist"]


def test_the_sliders_stay_where_they_are_through_every_change(visit, file):
    user = visit()
    reaches(user, [40, 35, 0])
    user.type("shoulder", 90)
    reaches(user, [-35, 40, 0])
    user.type("a 1", 20)
    user.until(lambda: 20 in np.round(user.tip()))
    assert user.field("shoulder").input_value() == "90"
    user.type("name 1", "hip")
    user.sees(".slider", "hip")
    file.write_text(file.read_text().replace("a: 30", "a: 10"))
    reaches(user, [-15, 20, 0])
    user.press("Remove joint 2")
    reaches(user, [0, 25, 0])
    user.press("Add joint")
    user.sees(".slider", "joint3")
    assert user.field("hip").input_value() == "90"
    user.press("Home")
    reaches(user, [25, 0, 0])


def test_a_cell_that_is_typed_as_the_file_changes_keeps_both_changes(visit, file, server):
    user = visit()
    reaches(user, [40, 35, 0])
    with server.stalled():
        user.type("a 3", 7)
        file.write_bytes(WEIGHED.replace(b"a: 40", b"a: 42"))
    reaches(user, [42, 37, 0])
    assert [user.field(f"a {n}").input_value() for n in (1, 2, 3)] == ["42", "30", "7"]


def test_the_tool_has_the_orientation_of_the_closed_form(visit):
    user = visit()
    reaches(user, [40, 35, 0])
    user.type("alpha 2", 90)
    user.type("elbow", 30)
    for wrist, angles in {
        20: "roll 90.00°   pitch -20.00°   yaw 30.00°",
        90: "roll 120.00°   pitch -90.00°   yaw 0.00°",
    }.items():
        user.type("wrist", wrist)
        user.sees(".figures", angles)
        c, s = math.cos(math.radians(30)), math.sin(math.radians(30))
        cw, sw = math.cos(math.radians(wrist)), math.sin(math.radians(wrist))
        expected = [  # Rz(30°) Tx(30) Rx(90°) Rz(wrist) Tx(5), after 40 along x.
            [c * cw, -c * sw, s, 40 + c * (30 + 5 * cw)],
            [s * cw, -s * sw, -c, s * (30 + 5 * cw)],
            [sw, cw, 0, 5 * sw],
            [0, 0, 0, 1],
        ]
        entries = user.text(".matrix").split()
        shown = np.array(entries, float).reshape(4, 4)
        assert shown[:, :3] == pytest.approx(np.array(expected)[:, :3], abs=5e-5)
        assert shown[:, 3] == pytest.approx(np.array(expected)[:, 3], abs=5e-3)
        assert "-0.0000" not in entries
    user.sees(".tool-pose", "roll and yaw share an axis")


def test_masses_typed_in_the_table_give_the_arm_dynamics(visit, file):
    user = visit()
    user.press("Masses")
    assert user.field("com 2").input_value() == "-15, 0, 0"
    user.type("inertia 3", "0, 0, 4")
    user.sees(".problem", "Mass (kg), in row 3")
    user.type("mass 3", 2)
    user.type("mass 1", "500 g")
    user.until(lambda: "500 g" in file.read_text())
    about_shoulder = 0.5 * 40**2 + 2.5 * 55**2 + 2 * 75**2 + 4
    assert aw.load_arm(file).mass_matrix([0, 0, 0])[0, 0] == pytest.approx(about_shoulder)
