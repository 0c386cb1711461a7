# What is driven when no file is named: the simulated rover arm, with nothing around it.
# `armwright example teleop` writes a file to start from, which has the ground and the rover's body.
version: 1
arm: rover

safety:
  unpowered:
    base_yaw: self-locking
    shoulder: brake
    elbow: brake
    forearm_roll: self-locking
    wrist_pitch: self-locking
    wrist_roll: self-locking
    gripper: self-locking

gripper: {joint: gripper}

limits: {margin: 2 deg, clearance: 10 mm}
joystick: {mapping: extreme-3d-pro}
driver: {type: sim, delay: 5 ms}

gate:
  poses:
    - home
    - {xyz: [0.6, 0.2, 0.3], rpy: [0, 150 deg, 20 deg]}
    - ground
    - stowed
    - home
  position_error: 1 mm
  orientation_error: 0.1 deg
  latency: 50 ms
