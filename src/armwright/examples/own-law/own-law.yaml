# A control law of your own, in Python, compiled into the loop like a built-in one.
#
#   armwright verify own-law.yaml
version: 1
title: A soft spring with a leaky integral
arm: two-link
move: {from: [0, 0.5], to: [0.8, 1.2], duration: 1.5 s, settle: 1 s}

controller:
  type: leaky_spring.py:LeakySpring
  settings:                     # these reach __init__ in SI
    stiffness: [600, 120]
    damping: [35, 4]
    integral: [3000, 600]
    memory: 2 s

loop: {rate: 1 kHz, delay: 1 ms}

requirements:
  tracking_error: 10 mrad
  final_error: 1 mrad
  peak_torque: 80 %             # of each joint's limit

cases:
  - name: as designed
  - name: no integral, loaded
    set: {controller.settings.integral: [0, 0], plant.payload: 0.3 kg}
    expect_failure: [tracking_error, final_error]
