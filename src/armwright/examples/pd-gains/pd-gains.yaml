# PD gains from the arm's own inertia: a step on seven joints, and four ways to get it wrong.
#
#   armwright verify pd-gains.yaml
version: 1
title: Sizing PD gains from inertia
arm: seven-axis
move: {from: home, by: 15 deg, profile: step, settle: 2 s}
controller: {type: pd, omega: 20 rad/s, zeta: 1}
loop: {rate: 1 kHz}

requirements:
  overshoot: 5 %
  settling_time: 0.5 s
  final_error: 0.1 mrad
  predicted_sag: 0.1 mrad

cases:
  - name: sized from inertia
  - name: too soft
    set: {controller.omega: 12 rad/s}
    expect_failure: [settling_time]
  - name: rotors left out       # the last joint's inertia is nearly all rotor
    set: {controller.armature: false}
    expect_failure: [overshoot, settling_time, final_error]
  - name: no compensation
    set: {controller.compensate: none}
    expect_failure: [overshoot, settling_time, final_error, predicted_sag]
  - name: unknown payload
    set: {plant.payload: 0.2 kg}
    expect_failure: [settling_time, final_error, predicted_sag]
