"""A gantry whose joints are its tool's x and z in the world, and the tools that it may carry."""

import armwright as aw

_MASS = (
    '<inertial><mass value="1"/>'
    '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'
)
_LIMIT = '<limit lower="-2" upper="2" effort="1000" velocity="10"/>'
# The base is a cube of 0.1 m that stands on z = 0, at x = -1.
URDF = f"""<robot name="gantry">
<link name="base"><collision><origin xyz="-1 0 0.05"/>
  <geometry><box size="0.1 0.1 0.1"/></geometry></collision></link>
<link name="bridge">{_MASS}</link><link name="quill">{_MASS}</link><link name="tcp"/>
<joint name="x" type="prismatic"><parent link="base"/><child link="bridge"/>
  <origin xyz="0 0 1"/><axis xyz="1 0 0"/>{_LIMIT}</joint>
<joint name="z" type="prismatic"><parent link="bridge"/><child link="quill"/>
  <origin xyz="0 0 -0.5"/><axis xyz="0 0 1"/>{_LIMIT}</joint>
<joint name="mount" type="fixed"><parent link="quill"/><child link="tcp"/>
  <origin xyz="0 0 -0.5"/></joint>
</robot>"""

BALL = "{radius: 5 mm}"
CYLINDER = "{collision: [{type: cylinder, from: [0, 0, 0.1], radius: 0.01}]}"
CAPSULE = "{collision: [{type: capsule, from: [0, 0, 0.1], radius: 0.005}]}"

LAW = aw.Controller(aw.ComputedTorque, {"omega": 100.0})
SOFT = {"stiffness": 100.0}
"""It hardly moves the arm off its reference."""


def gantry(write, tool="tcp", more=""):
    write("gantry.urdf", URDF)
    return aw.load_arm(write("arm.yaml", f"version: 1\nfrom: gantry.urdf\ntool: {tool}\n{more}"))


def move(start, target):
    return aw.Move(start, target, duration=0.2, settle=0.05)
