# The painter, with a third joint that slides its gun along z.
version: 1
name: slider-painter
convention: standard
joints:
  - {name: shoulder, a: 40, max_acceleration: 360 deg/s^2}
  - {name: elbow, a: 30, max_acceleration: 360 deg/s^2}
  - {name: slider, type: prismatic, range: [-10, 10], max_acceleration: 100}
poses:
  home: [0, 90 deg, 0]
