version: 1
arm: arm.yaml
limits:
  margin: {turn: 3 deg, lift: 2 deg, slide: 3 mm}
  range: {turn: [-30 deg, 30 deg]}
  velocity: 50 %
  acceleration: 80 %
  recovery: 20 %
  clearance: 5 mm
safety:
  rate: 50 Hz
  watchdog: 0.16 s
  stop_time: 0.4 s
  feedback_timeout: 0.12 s
  drive_timeout: 0.18 s
  following_error: {turn: 0.2 rad, lift: 0.2 rad, slide: 30 mm}
  unpowered: {turn: falls, lift: brake, slide: self-locking}
  accept_falling: [turn]
modes: {enabled: [end_effector, joint], linear_speed: 0.15 m/s, angular_speed: 0.7 rad/s}
joystick:
  mapping: gamepad
  device: "046d:c215"
  dead_zone: 10 %
  curve: 1.5
  speed: -axis 5
  buttons: {dead_man: 5, shift: 4, estop: 1, clear_estop: 7, mode: 6, frame: 3}
  joints: {turn: axis 0, lift: shift -hat y, slide: {control: axis 2, dead_zone: 20 %, curve: 1}}
  end_effector: {z: button 8 - button 9}
driver: {type: sim, delay: 10 ms, start: home, bandwidth: 15 Hz, payload: 10 g}
ros:
  node: stored
  topics: {cmd_ee: /stored/cmd_ee, joint_states: /stored/joint_states}
  joint_message: Float64MultiArray
  joint_command: velocity
  orientation: false
gate:
  poses: [home, out, [0.1, 0, 0.15]]
  position_error: 2 mm
  orientation_error: 1 deg
  watchdog: 0.16 s
  latency: 200 ms
