# Drive the rover arm by joystick, script or ROS, and check it with the readiness gate.
# Every value shown is the default, unless its comment says otherwise. Bare numbers are SI.
version: 1
arm: rover                  # a bundled arm, or a path to a URDF, xacro, MJCF or arm file

obstacles:                  # in the frame of the arm's base; the default is none
  - {name: ground, type: plane, xyz: [0, 0, -0.1]}
  - {name: body, type: box, size: [0.8, 0.6, 0.2], xyz: [-0.52, 0, 0.1]}
  - {name: mast, type: capsule, from: [-0.8, 0.2, 0.2], to: [-0.8, 0.2, 0.9], radius: 25 mm}

limits:                     # each can only narrow the arm's own
  margin: 2 deg             # the soft range lies this far inside the hard one
  # range: {base_yaw: [-90 deg, 90 deg]}
  velocity: 100 %           # or a value, or one for each joint: {shoulder: 20 deg/s}
  acceleration: 100 %
  recovery: 10 %            # the speed of a joint that is found outside its range
  clearance: 10 mm          # between the arm's own links
  obstacle_clearance: 10 mm # from the moving links to the obstacles

safety:
  rate: 100 Hz
  watchdog: 0.2 s           # the arm stops when commands do
  stop_time: 0.5 s          # the longest that an E-stop may take
  feedback_timeout: 0.1 s
  drive_timeout: 0.2 s      # after this the drives cut their own power
  unpowered:                # required: brake, self-locking or falls
    base_yaw: self-locking
    shoulder: brake
    elbow: brake
    forearm_roll: self-locking
    wrist_pitch: self-locking
    wrist_roll: self-locking
    gripper: self-locking
  # accept_falling: [wrist_pitch]

modes:
  enabled: [joint, end_effector]    # the joystick starts in the first
  linear_speed: 0.2 m/s
  angular_speed: 0.8 rad/s

gripper: {joint: gripper}   # leave it out for an arm with none

joystick:
  mapping: extreme-3d-pro   # or gamepad, or none
  # dead_zone: 8 %
  # joints: {elbow: -hat y} # on a gamepad, use names such as right_stick_y
  # poses: {ground: 3}      # hold it and the dead-man switch; home and stowed have 8 and 9

driver:                     # all that changes for hardware
  type: sim                 # or mujoco, odrive, pwm, file.py:ClassName
  delay: 5 ms

ros:
  joint_message: JointState # or Float64MultiArray

gate:                       # the default is the arm's named poses, within 5 cm and 5 deg
  poses:
    - home
    - {xyz: [0.6, 0.2, 0.3], rpy: [0, 150 deg, 20 deg]}
    - ground
    - stowed
    - home
  position_error: 1 mm
  orientation_error: 0.1 deg
  latency: 50 ms            # the default is 1 s
