# How stiff a wall can an admittance design stand? The verdict says, and the cases show it.
#
#   armwright verify stiffest-wall.yaml
#   armwright verify stiffest-wall.yaml --set cases=null --set controller.damping="1500 N s/m"    # a stiffer one
#
# The arm's own drives take positions, and the law moves their setpoint by the measured force. The
# stiffer the wall, the more force a small step makes, until the drives' lag turns that into chatter.
version: 1
title: The stiffest wall, six-axis arm with admittance control
arm: finger-arm.yaml

job:
  from: {xyz: [0.75, 0, 0.4], rpy: [0, -90 deg, 180 deg]}
  steps:
    - {name: touch, press: [20 N, 0, 0], settle: 1.5 s}
    - {name: hold, press: [20 N, 0, 0], settle: 0.5 s, requirements: {force_error: 1 N}}

obstacles:
  - name: wall                  # its face is 2 mm in front of the tip
    type: box
    size: [0.1, 0.4, 0.4]
    xyz: [0.807, 0, 0.4]
    contact: {stiffness: 2e4 N/m, damping: 20 N s/m}

controller:
  type: admittance
  mass: 10 kg
  damping: 1000 N s/m

loop:
  rate: 500 Hz
  delay: 4 ms
  force_filter: 50 Hz
  force_noise: 0.1 N

requirements:
  peak_force: 40 N

cases:
  - name: rubber
  - name: hardwood
    set: {obstacles.wall.contact.stiffness: 1e6 N/m}
    expect_failure: [stability, peak_force, force_error]
