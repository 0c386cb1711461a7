# A 6-joint field arm with a parallel gripper, a spherical wrist and a reach of 1.17 m.
version: 1
from: rover.urdf
tool: tool
base:
  collision: [{type: cylinder, to: [0, 0, 0.1], radius: 0.09}]
joints:
  - name: base_yaw
    armature: 0.6
    max_acceleration: 3
    collision: [{type: cylinder, to: [0, 0, 0.16], radius: 0.06}]
  - name: shoulder
    armature: 1.2
    max_acceleration: 2.5
    collision: [{type: capsule, to: [0.5, 0, 0], radius: 0.04}]
  - name: elbow
    armature: 0.6
    max_acceleration: 3
    collision: [{type: capsule, to: [0.25, 0, 0], radius: 0.035}]
  - name: forearm_roll
    armature: 0.08
    max_acceleration: 6
    collision: [{type: capsule, from: [0.03, 0, 0], to: [0.14, 0, 0], radius: 0.03}]
  - name: wrist_pitch
    armature: 0.08
    max_acceleration: 6
    collision: [{type: capsule, to: [0.06, 0, 0], radius: 0.03}]
  - name: wrist_roll
    armature: 0.04
    max_acceleration: 8
    collision: [{type: box, size: [0.06, 0.11, 0.04], xyz: [0.03, 0, 0]}]
  - name: gripper
    armature: 2 kg
    max_acceleration: 0.5
    collision: &finger [{type: box, size: [0.08, 0.016, 0.02], xyz: [0.04, 0, 0]}]
  - name: gripper_mirror
    collision: *finger
# The fingers are meant to meet. The other two pairs are held apart by a short link between them.
ignore_collisions: [[left_finger, right_finger], [base, upper_arm], [wrist, hand]]
poses:
  home: [0, 65 deg, -95 deg, 0, -40 deg, 0, 20 mm]
  stowed: [0, 130 deg, -145 deg, 0, -60 deg, 0, 5 mm]
  ground: [0, 30 deg, -60 deg, 0, -60 deg, 0, 35 mm]
