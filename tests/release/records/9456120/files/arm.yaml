version: 1
name: A stored arm
convention: modified
gravity: [0, 0, -9.8]
base:
  xyz: [0, 0, 100 mm]
  rpy: [0, 0, 10 deg]
  collision: [{type: box, size: [0.1, 0.1, 0.1], xyz: [0, 0, -0.05], rpy: [0, 0, 0.1]}]
joints:
  - name: turn
    d: 0.2
    theta: 5 deg
    mass: 2 kg
    com: [0, 0.01, -0.05]
    inertia: [0.02, 0.02, 0.01, 0.001, 0, 0]
    range: [-90 deg, 90 deg]
    max_torque: 40 Nm
    max_velocity: 2 rad/s
    max_acceleration: 10
    damping: 0.3
    friction: {positive: 0.5, negative: 0.4}
    rotor_inertia: 1e-5
    gear_ratio: 50
    collision: [{type: cylinder, radius: 0.03, to: [0, 0, -0.1]}]
  - name: lift
    alpha: 90 deg
    reversed: true
    mass: 1.5
    com: [0.15, 0, 0]
    inertia: [0.001, 0.012, 0.012]
    range: [-0.6, 0.6]
    max_torque: 40
    max_velocity: 2
    max_acceleration: 10
    friction: 0.3 Nm
    armature: 0.02
    collision: [{type: capsule, radius: 0.02, from: [0.05, 0, 0], to: [0.3, 0, 0]}]
  - name: slide
    type: prismatic
    a: 0.3
    mass: 0.5
    inertia: [0.001, 0.001, 0.001]
    range: [0, 0.35]
    max_torque: 100 N
    max_velocity: 0.5 m/s
    max_acceleration: 3
    collision: [{type: sphere, radius: 0.03, xyz: [0, 0, 0.01]}]
  - name: level
    mass: 0.2
    inertia: [0.0005, 0.0005, 0.0005]
    follows: {joint: lift, ratio: -1, offset: 0.1}
    collision: []
tool: {xyz: [50 mm, 0, 0], rpy: [0, 0.2, 0]}
payload: 100 g
ignore_collisions: [[link1, link3]]
poses:
  home: [0, 10 deg, 0.1]
  out: {turn: 0.3, lift: -0.1, slide: 0.2}
