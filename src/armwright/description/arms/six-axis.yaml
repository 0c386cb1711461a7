# An invented industrial arm with cascade drives, a spherical wrist and a two-finger gripper.
# It carries 6 kg, and reaches 1.08 m from its shoulder. At zero it points along x.
version: 1
name: six-axis
convention: standard
base:
  collision: [{type: cylinder, to: [0, 0, 0.2], radius: 0.1}]
joints:
  - name: base_yaw
    d: 0.35 m
    alpha: 90 deg
    mass: 6 kg
    com: [0, -0.05, 0]
    inertia: [0.03, 0.02, 0.03]
    range: [-170 deg, 170 deg]
    max_velocity: 120 deg/s
    max_acceleration: 5
    collision: [{type: cylinder, from: [0, -0.15, 0], to: [0, 0.05, 0], radius: 0.08}]
    <<: &large  # A 300 W servo motor on a strain-wave gear.
      gear_ratio: 120
      rotor_inertia: 1.4 kg cm^2
      friction: 7 Nm
      damping: 5
      motor:
        speed_torque: [[0, 2 Nm], [3000 rpm, 2 Nm], [4500 rpm, 0.7 Nm]]
        rated_torque: 0.95 Nm
        current_bandwidth: 1 kHz
      gear: {efficiency: 80 %, stiffness: 50 kNm/rad, damping_ratio: 0.05}
      drive: {type: cascade, position_gain: 20, velocity_gain: 500, integral_time: 50 ms, rate: 2 kHz}
  - name: shoulder
    a: 0.45 m
    mass: 6 kg
    com: [-0.25, 0, 0]
    inertia: [0.012, 0.15, 0.15]
    range: [-20 deg, 150 deg]
    max_velocity: 120 deg/s
    max_acceleration: 5
    collision: [{type: capsule, from: [-0.45, 0, 0], radius: 0.06}]
    <<: *large
  - name: elbow
    theta: 90 deg
    alpha: 90 deg
    mass: 3.5 kg
    com: [0, 0, 0.06]
    inertia: [0.025, 0.025, 0.005]
    range: [-145 deg, 145 deg]
    max_velocity: 120 deg/s
    max_acceleration: 6
    collision: [{type: capsule, to: [0, 0, 0.18], radius: 0.05}]
    <<: *large
  - name: forearm_roll
    d: 0.42 m
    alpha: -90 deg
    mass: 1.8 kg
    com: [0, 0.09, 0]
    inertia: [0.009, 0.002, 0.009]
    range: [-180 deg, 180 deg]
    max_velocity: 200 deg/s
    max_acceleration: 12
    collision: [{type: capsule, from: [0, 0.2, 0], radius: 0.04}]
    <<: &small  # A 90 W servo motor on a strain-wave gear.
      gear_ratio: 80
      rotor_inertia: 0.3 kg cm^2
      friction: 1.5 Nm
      damping: 0.6
      motor:
        speed_torque: [[0, 0.7 Nm], [3000 rpm, 0.7 Nm], [5500 rpm, 0.25 Nm]]
        rated_torque: 0.29 Nm
        current_bandwidth: 1 kHz
      gear: {efficiency: 75 %, stiffness: 6 kNm/rad, damping_ratio: 0.05}
      drive: {type: cascade, position_gain: 20, velocity_gain: 50, integral_time: 40 ms, rate: 2 kHz}
  - name: wrist_pitch
    alpha: 90 deg
    mass: 0.8 kg
    com: [0, 0, 0.02]
    inertia: [0.001, 0.001, 0.0006]
    range: [-120 deg, 120 deg]
    max_velocity: 200 deg/s
    max_acceleration: 12
    collision: [{type: capsule, to: [0, 0, 0.04], radius: 0.035}]
    <<: *small
  - name: wrist_roll  # Its mass includes the gripper's.
    d: 0.09 m
    mass: 1.4 kg
    com: [0, 0, 0.04]
    inertia: [0.004, 0.003, 0.004]
    range: [-270 deg, 270 deg]
    max_velocity: 200 deg/s
    max_acceleration: 12
    collision: [{type: cylinder, from: [0, 0, -0.02], radius: 0.032}]
    <<: *small
tool:  # Between the fingers, which are 60 mm apart along y. Its z points out of the gripper.
  xyz: [0, 0, 0.12]
  collision:
    - {type: box, size: [0.06, 0.1, 0.08], xyz: [0, 0, -0.08]}
    - {type: box, size: [0.025, 0.012, 0.05], xyz: [0, 0.036, -0.015]}
    - {type: box, size: [0.025, 0.012, 0.05], xyz: [0, -0.036, -0.015]}
poses:
  home: [0, 115 deg, -125 deg, 0, -80 deg, 0]
