# The links of an invented six-axis arm that carries 5 kg at a reach of 0.9 m.
version: 1
name: cell
convention: standard
joints:
  - {name: base, d: 0.16 m, alpha: 90 deg, mass: 4 kg, com: [0, -0.03, 0], inertia: [0.015, 0.01, 0.015]}
  - {name: shoulder, a: 0.42 m, mass: 8 kg, com: [-0.21, 0, 0.12], inertia: [0.02, 0.2, 0.2]}
  - {name: elbow, a: 0.38 m, mass: 3 kg, com: [-0.17, 0, 0.02], inertia: [0.005, 0.06, 0.06]}
  - {name: wrist1, d: 0.13 m, alpha: 90 deg, mass: 1.3 kg, com: [0, -0.01, 0.02], inertia: [0.003, 0.003, 0.002]}
  - {name: wrist2, d: 0.1 m, alpha: -90 deg, mass: 1.3 kg, com: [0, 0.01, 0.02], inertia: [0.003, 0.003, 0.002]}
  - {name: wrist3, d: 0.1 m, mass: 1.2 kg, com: [0, 0, 0.02], inertia: [0.005, 0.005, 0.006]}
poses:
  pick: [-40 deg, 50 deg, -80 deg, -60 deg, -90 deg, 0 deg]
  place: [40 deg, 80 deg, -60 deg, -110 deg, -60 deg, 60 deg]
