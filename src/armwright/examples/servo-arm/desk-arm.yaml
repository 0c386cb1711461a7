# An invented desktop arm of printed links, with a hobby servo in each joint.
# The bundled sts3215 is a fit to a real servo, and not its maker's rating.
version: 1
name: desk-arm
convention: standard
joints:
  - {name: base, actuator: sts3215, d: 70 mm, alpha: 90 deg, mass: 110 g, com: [0, -0.02, 0], inertia: [8e-5, 6e-5, 8e-5]}
  - {name: shoulder, actuator: sts3215, a: 115 mm, mass: 110 g, com: [-0.03, 0, 0], inertia: [3e-5, 2e-4, 2e-4]}
  - {name: elbow, actuator: sts3215, a: 135 mm, mass: 110 g, com: [-0.04, 0, 0], inertia: [3e-5, 2e-4, 2e-4]}
  - {name: wrist, actuator: sts3215, a: 120 mm, mass: 130 g, com: [-0.07, 0, 0], inertia: [4e-5, 1e-4, 1e-4]}
poses:
  tucked: [-40 deg, 100 deg, -110 deg, -40 deg]
  reaching: [30 deg, 45 deg, -50 deg, -45 deg]
