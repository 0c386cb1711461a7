# The rover arm on speed controllers, with the sketch for the microcontroller that feeds them.
version: 1
arm: rover
safety: {unpowered: self-locking}
gripper: {joint: gripper}
obstacles:  # In the frame of the arm's base.
  - {name: ground, type: plane, xyz: [0, 0, -0.1]}
  - {name: body, type: box, size: [0.8, 0.6, 0.2], xyz: [-0.52, 0, 0.1]}
  - {name: mast, type: capsule, from: [-0.8, 0.2, 0.2], to: [-0.8, 0.2, 0.9], radius: 25 mm}
driver:
  type: pwm
  port: /dev/ttyACM0
  delay: 20 ms  # How long a motor takes to follow its pulse.
  joints:  # count: one step of the sensor. full_speed: at the widest pulse. zero: at a count of 0.
    base_yaw: {count: 0.088 deg, full_speed: 1.2 rad/s, zero: -180 deg}
    shoulder: {count: 0.088 deg, full_speed: 0.9 rad/s, zero: -90 deg}
    elbow: {count: 0.088 deg, full_speed: 1.2 rad/s, zero: 180 deg, sign: -1}
    forearm_roll: {count: 0.088 deg, full_speed: 2.2 rad/s, zero: -180 deg}
    wrist_pitch: {count: 0.088 deg, full_speed: 2.2 rad/s, zero: -180 deg, motor_sign: -1}
    wrist_roll: {count: 0.088 deg, full_speed: 3 rad/s, zero: -180 deg}
    gripper: {count: 0.01 mm, full_speed: 70 mm/s}
