import math
import re
import signal

import numpy as np
import pytest
import trimesh

import armwright as aw

MARKUP = "<img src=x onerror=alert(1)><b>j</b>"
URDF = """<robot name="pointer">
  <link name="base"/>
  <link name="boom"><visual><geometry><mesh filename="package://kit/meshes/boom.stl"/></geometry>
  </visual></link>
  <link name="tip"/>
  <joint name="{}" type="revolute"><parent link="base"/><child link="boom"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="5" velocity="1"/></joint>
  <joint name="end" type="fixed"><parent link="boom"/><child link="tip"/><origin xyz="0.5 0 0"/>
  </joint>
</robot>"""


def is_at(user, point, within=0.06):
    return lambda: (
        user.page.get_by_text("Tip").count() and user.tip() == pytest.approx(point, abs=within)
    )


def test_a_table_with_a_slider_joint_is_entered_moved_and_kept(visit, server, folder):
    user = visit()
    user.until(is_at(user, [40, 30, 0]))
    user.press("Add joint")
    user.choose("type 3", "slider")
    user.until(lambda: "prismatic" in (folder / "my-arm.yaml").read_text())
    user.until(lambda: "°" not in user.page.locator(".slider", has_text="joint3").inner_text())
    for label, text in {"name 3": "lift", "range 3": "0, 10", "a 1": 25, "alpha 2": 180}.items():
        user.type(label, text)
    user.until(is_at(user, [25, 30, 0]))
    user.until(lambda: "180 deg" in (folder / "my-arm.yaml").read_text())
    user.page.wait_for_timeout(1000)

    user.type("shoulder", 30)
    user.slide("lift", 0.5)
    user.until(lambda: 3 < float(user.field("lift").input_value()) < 7)
    user.slide("lift", 1.2)
    a, b = math.radians(30), math.radians(120)
    tip = [25 * math.cos(a) + 30 * math.cos(b), 25 * math.sin(a) + 30 * math.sin(b), -10]
    user.until(is_at(user, tip))
    assert user.view("v.links[v.arm.tool].matrix.elements.slice(12, 15)") == pytest.approx(tip)
    arm = aw.load_arm(folder / "my-arm.yaml")
    assert arm.joint_types == ("revolute", "revolute", "prismatic")
    assert arm.pose([a, b - a, 10])[:3, 3] == pytest.approx(tip)

    before = user.view("v.camera.position.toArray()")
    user.page.mouse.move(300, 200)
    user.page.mouse.down()
    user.page.mouse.move(420, 260, steps=3)
    user.page.mouse.up()
    assert not np.allclose(user.view("v.camera.position.toArray()"), before)

    user.type("a 2", "thirty")
    user.sees(".problem", "thirty")
    server.stop(signal.SIGKILL)
    user.page.goto("about:blank")
    server.start()
    user.enter("/")
    user.sees(".problem", "thirty")
    assert user.field("name 3").input_value() == "lift"
    user.type("a 2", 20)
    user.until(is_at(user, [25, 20, 0]))


def test_a_urdf_opens_with_its_mesh_and_its_names_stay_text(visit, write):
    mesh = write("elsewhere/boom.stl", trimesh.creation.box([1, 0.1, 0.1]).export(file_type="stl"))
    urdf = write("elsewhere/pointer.urdf", URDF.format(MARKUP.replace("<", "&lt;")))
    user = visit()
    user.until(is_at(user, [40, 30, 0]))
    user.upload(urdf, mesh)
    user.sees(".joint-list", MARKUP)
    user.type(MARKUP, 90)
    user.until(is_at(user, [0, 0.5, 0], 1e-3))
    assert user.view("v.shapes.map(s => s.geometry.index.count)") == [36]
    assert user.page.locator("img, b").count() == 0
    user.reload()
    user.sees(".joint-list", MARKUP)
    user.upload(write("elsewhere/notes.txt", "Not an arm."))
    user.sees(".problem", "None of these is an arm")

    mesh.write_bytes(trimesh.creation.icosphere(0).export(file_type="stl"))
    user.upload(urdf, mesh)  # Another mesh of the same name.
    user.until(lambda: user.view("v.shapes.map(s => s.geometry.index.count)") == [60])
    user.press("Edit")
    user.sees(".cm-content", 'from: "pointer.urdf"')
    amended = "version: 1\nfrom: pointer.urdf\ntool: {xyz: [0, 0, 0.25]}\n"
    user.write("pointer-2/pointer-amended.yaml", amended)
    user.press("Done")
    user.until(is_at(user, [0.5, 0, 0.25], 1e-3))


def test_only_the_advice_on_units_is_put_in_the_tables_terms(visit):
    user = visit()
    user.type("alpha 1", "1,5 bare number")  # Its fix quotes the words of that advice.
    user.sees(".problem", "has a comma in its number. Write a decimal point")
    user.type("alpha 1", "3 kg")
    user.sees(".problem", "'3 kg' is not an angle. Type a number, with a unit or without.")


def test_the_table_and_its_file_say_the_same(visit, folder):
    user, file = visit(), folder / "my-arm.yaml"
    user.until(is_at(user, [40, 30, 0]))
    file.write_text("# Mine.\n" + file.read_text().replace("a: 40,", "a: 45, mass: 2,"))
    user.until(is_at(user, [45, 30, 0]))
    user.type("ratio 2", -2)
    user.sees(".problem", "Linked to, in row 2")
    user.type("joint 2", "shoulder")
    user.until(is_at(user, [75, 0, 0]))
    for name, leader in (("", "joint1"), ("hip", "hip")):
        user.field("name 1").fill(name)
        user.until(lambda leader=leader: user.field("joint 2").input_value() == leader)
    user.type("Tool offset: x, y, z", "0, 0, 5")
    user.until(is_at(user, [75, 0, 5]))
    assert aw.load_arm(file).pose([math.pi / 2])[:3, 3] == pytest.approx([0, 15, 5])
    assert "# Mine." in file.read_text() and "mass: 2" in file.read_text()

    user.type("range 1", "10, 90")
    user.sees(".problem", re.compile(r"Home, in row 1: .*\(10 to 90 deg\)"))
    assert user.page.locator(".wrong input").get_attribute("aria-label") == "home 1"
