# Pick and place over every payload and state of wear. It fails, on purpose, until it is tuned.
#
#   armwright verify worn-gears.yaml
#   armwright tune worn-gears.yaml --out tuned.yaml
#   armwright export tuned.yaml --c firmware
version: 1
title: Pick and place, with worn gears
arm: two-link
move: {from: [0, 0.5], to: [1.2, 1.8], duration: 1 s, settle: 0.3 s}

controller:
  type: feedforward-pid
  omega: 30 rad/s
  payload: known

loop:
  delay: 1 ms
  encoder: 0.1 mrad
  velocity_filter: 0.25

vary:                           # what you can't choose: every run must pass
  plant.payload: {from: 0 kg, to: 0.5 kg}
  plant.friction_scale: {from: 70 %, to: 130 %}
samples: 10000

tune:                           # what you can choose
  controller.omega: {from: 20 rad/s, to: 60 rad/s}
  loop.velocity_filter: {from: 0.2, to: 0.9}

requirements:
  tracking_error: 5 mrad
  final_error: 0.5 mrad
  overshoot: 0.5 mrad
  peak_torque: [40 Nm, 12 Nm]
