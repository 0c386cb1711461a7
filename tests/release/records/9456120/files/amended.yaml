version: 1
from: macros.xacro
arguments: {length: 0.5}
lock: {elbow: 20 deg}
tool: {frame: lower, xyz: [0.1, 0, 0]}
joints:
  - {name: shoulder, max_torque: 25, armature: 0.1, whole_body: true, mass: 3, com: [0.2, 0, 0], inertia: [0.01, 0.1, 0.1]}
