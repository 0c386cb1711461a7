# A 7-joint arm of collaborative size that stands straight up at zero. It models no real product.
# Its dimensions, masses and limits are those of the teaching arm in Md Selim Sarowar's course
# "MuJoCo, Zero to Research" (MIT licence).
version: 1
name: seven-axis
convention: modified
base:
  collision: [{type: cylinder, to: [0, 0, 0.12], radius: 0.07}]
tool: {xyz: [0, 0, 0.13]}
joints:
  - <<: &drive {armature: 0.05, damping: 0.5}
    name: j1
    d: 0.33
    range: [-2.9, 2.9]
    max_torque: 80
    mass: 3
    com: [0, 0, -0.1]
    inertia: [0.0100778365384615, 0.0100778365384615, 0.00415355769230769]
    collision: [{type: capsule, from: [0, 0, -0.15], to: [0, 0, -0.05], radius: 0.055}]
  - <<: *drive
    name: j2
    alpha: -90 deg
    range: [-1.8, 1.8]
    max_torque: 80
    mass: 3.5
    com: [0, -0.107142857142857, 0]
    inertia: [0.0478856331168831, 0.00496761363636364, 0.0474418831168831]
    collision:
      - {type: cylinder, from: [0, 0, -0.06], to: [0, 0, 0.06], radius: 0.055}
      - {type: capsule, to: [0, -0.3, 0], radius: 0.05}
  - <<: *drive
    name: j3
    alpha: 90 deg
    d: 0.44
    range: [-2.9, 2.9]
    max_torque: 60
    mass: 1.5
    com: [0, 0, -0.07]
    inertia: [0.004066953125, 0.004066953125, 0.00140484375]
    collision: [{type: capsule, from: [0, 0, -0.12], to: [0, 0, -0.02], radius: 0.045}]
  - <<: *drive
    name: j4
    alpha: -90 deg
    range: [-0.1, 2.9]
    max_torque: 60
    mass: 2.6
    com: [0, -0.0969230769230769, 0]
    inertia: [0.0295047712820513, 0.00252138666666667, 0.0292989046153846]
    collision:
      - {type: cylinder, from: [0, 0, -0.05], to: [0, 0, 0.05], radius: 0.048}
      - {type: capsule, to: [0, -0.28, 0], radius: 0.04}
  - <<: *drive
    name: j5
    alpha: 90 deg
    d: 0.4
    range: [-2.9, 2.9]
    max_torque: 20
    mass: 1
    com: [0, 0, -0.06]
    inertia: [0.00183396734693878, 0.00183396734693878, 0.000666008163265306]
    collision: [{type: capsule, from: [0, 0, -0.1], to: [0, 0, -0.02], radius: 0.038}]
  - <<: *drive
    name: j6
    alpha: -90 deg
    range: [-2.2, 2.2]
    max_torque: 20
    mass: 1.1
    com: [0, -0.0190909090909091, 0]
    inertia: [0.00169010757575758, 0.000804766666666667, 0.00162344090909091]
    collision:
      - {type: cylinder, from: [0, 0, -0.04], to: [0, 0, 0.04], radius: 0.04}
      - {type: capsule, to: [0, -0.07, 0], radius: 0.035}
  - <<: *drive
    name: j7
    alpha: 90 deg
    d: 0.08
    range: [-2.9, 2.9]
    max_torque: 10
    mass: 0.3
    com: [0, 0, 0.015]
    inertia: [0.0001425, 0.0001425, 0.00024]
    collision: [{type: cylinder, to: [0, 0, 0.03], radius: 0.04}]
# The roll links are short, so the pitch links on either side of them always nearly touch.
ignore_collisions: [[j1, j3], [j2, j4], [j3, j5], [j4, j6], [j5, j7]]
poses:
  zero: 0
  home: [0, 0.5, 0, 1.6, 0, 1.0416, 0]
