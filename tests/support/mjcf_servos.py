"""Other people's MJCF arms, under `setpoint` and in MuJoCo with the files' own actuators."""

import re
from xml.etree import ElementTree

import mujoco
import numpy as np

import armwright as aw

MESHES = (r"<mesh [^>]*>", r"<geom [^>]*mesh=[^>]*>")
GRIPPER = (
    r'<joint name="(left|right)[^>]*>',
    r"<(tendon|equality|keyframe)>.*?</\1>",
    r'<general name="gripper".*?>',
)
GRIPPER_JOINTS = [
    f"{side}_{part}_joint"
    for side in ("left", "right")
    for part in ("driver", "finger", "inner_knuckle")
]


def without(text, *patterns):
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.DOTALL)
    return text


def arm_and_model(real, write, name):
    """Return a file as an arm and as MuJoCo's model, with no contacts and xarm7's gripper fixed."""
    source = (real / "arms" / f"{name}.xml").resolve()
    text = without(source.read_text(), *MESHES)
    if name == "koch_low_cost":
        text = _with_the_masses_of(real / "arms/koch_low_cost.urdf", text)
        source = write("koch.xml", text)
    if name == "xarm7":
        text = without(text, *GRIPPER)
        source = write("xarm7.yaml", f"version: 1\nfrom: {source}\nlock: {GRIPPER_JOINTS}")
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return aw.load_arm(source), model


def _with_the_masses_of(urdf, text):
    """Koch's MJCF takes its masses from meshes, which are missing. Its URDF gives them."""
    root = ElementTree.fromstring(text)
    _, *links = ElementTree.parse(urdf).findall("link")
    for number, link in enumerate(links, 1):
        com, world = (
            np.array(link.find(f"{part}/origin").get("xyz").split(), dtype=float)
            for part in ("inertial", "visual")
        )
        inertia = link.find("inertial/inertia")
        ElementTree.SubElement(
            root.find(f".//body[@name='joint{number}']"),
            "inertial",
            pos=" ".join(map(str, com - world)),
            mass=link.find("inertial/mass").get("value"),
            diaginertia=" ".join(inertia.get(axis) for axis in ("ixx", "iyy", "izz")),
        )
    return ElementTree.tostring(root, encoding="unicode")


def stepped_by_mujoco(model, move, times):
    """Return the positions at these ticks, with the move's position as each tick's control."""
    data = mujoco.MjData(model)
    data.qpos = move.start
    steps = round((times[1] - times[0]) / model.opt.timestep)
    positions = []
    for control in move.at(times).q:
        positions.append(data.qpos.copy())
        data.ctrl = control
        mujoco.mj_step(model, data, steps)
    return np.array(positions)
