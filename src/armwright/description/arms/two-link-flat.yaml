# Two uniform rods on a frictionless table, with no gravity.
version: 1
name: two-link-flat
convention: standard
gravity: [0, 0, 0]
joints:
  - {name: shoulder, a: 0.3 m, mass: 3 kg, com: [-0.15, 0, 0], inertia: [0, 0.0225, 0.0225]}
  - {name: elbow, a: 0.3 m, mass: 2 kg, com: [-0.15, 0, 0], inertia: [0, 0.015, 0.015]}
poses:
  zero: [0, 0]
