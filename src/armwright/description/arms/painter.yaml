# A planar arm for painting a canvas. It has no masses, and its lengths are in the canvas's unit.
version: 1
name: painter
convention: standard
joints:
  - {name: shoulder, a: 40, max_acceleration: 360 deg/s^2}
  - {name: elbow, a: 30, max_acceleration: 360 deg/s^2}
poses:
  home: [0, 90 deg]
