# A two-link arm lifts a part to a shelf: empty, loaded unawares, and loaded knowingly.
#
#   armwright verify pick-and-place.yaml
#   armwright verify pick-and-place.yaml --set move.duration="0.7 s"    # too fast: see it fail
version: 1
title: Pick and place, two-link arm
arm: two-link                   # a bundled arm, or the path of an arm file, a URDF or an MJCF

move:
  from: [0 deg, 30 deg]         # shoulder, elbow; a bare number would be radians
  to: [70 deg, 100 deg]
  duration: 1 s
  settle: 0.3 s                 # the run goes on this long after the reference arrives

controller:
  type: feedforward-pid
  omega: 30 rad/s               # where the three poles of each joint's error sit
  anti_windup: 50 ms

loop:                           # what the real electronics will do to the design
  rate: 1 kHz
  delay: 1 ms
  encoder: 0.1 mrad
  velocity_filter: 0.25

requirements:                   # one limit for all joints, a list, or a mapping by name
  move_time: 1 s
  tracking_error: 5 mrad
  final_error: 0.5 mrad
  overshoot: 0.5 mrad
  peak_torque: {shoulder: 40 Nm, elbow: 12 Nm}
  torque_reserve: 20 %

cases:
  - name: empty gripper
  - name: part, law not told    # shows that the tracking check is able to fail
    set: {plant.payload: 0.5 kg}
    expect_failure: [tracking_error]
  - name: part, law told
    set: {plant.payload: 0.5 kg, controller.payload: known}
