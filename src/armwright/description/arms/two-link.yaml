# Two links in a vertical plane. At q = 0 both point along x, and gravity pulls along -y.
version: 1
name: two-link
convention: standard
gravity: [0, -9.81, 0]
joints:
  - name: shoulder
    a: 0.4 m
    mass: 3 kg
    com: [-0.2, 0, 0]
    inertia: [0, 0.04, 0.04]
    damping: 0.5
    friction: 1.0 Nm
    max_torque: 40 Nm
  - name: elbow
    a: 0.3 m
    mass: 2 kg
    com: [-0.15, 0, 0]
    inertia: [0, 0.015, 0.015]
    damping: 0.2
    friction: 0.4 Nm
    max_torque: 12 Nm
poses:
  zero: [0, 0]
