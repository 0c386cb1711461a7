# How stiff a wall can an admittance design stand? The verdict says, and two cases bear it out.
#
#   armwright verify stiffest-wall.yaml
#   armwright verify stiffest-wall.yaml --set cases=null --set controller.damping="500 N s/m"    # a stiffer one
#
# The arm's own drives take positions, and the law moves their setpoint by the measured force. The
# stiffer the wall, the more force a small step makes, until the loop's lag turns that into chatter.
version: 1
title: The stiffest wall, seven-axis arm with admittance control
arm: stiff-arm.yaml

job:
  from: {xyz: [0.65, 0, 0.5], rpy: [0, 90 deg, 0], near: home}
  steps:
    - {name: touch, press: [10 N, 0, 0], settle: 3 s}
    - {name: hold, press: [10 N, 0, 0], settle: 0.5 s, requirements: {force_error: 1 N}}

obstacles:
  - name: wall                  # its face is 1 mm in front of the tip
    type: box
    size: [0.1, 0.4, 0.4]
    xyz: [0.706, 0, 0.5]
    contact: {stiffness: 1e4 N/m, damping: 20 N s/m}

controller:
  type: admittance
  mass: 5 kg
  damping: 400 N s/m

loop:
  rate: 500 Hz
  delay: 4 ms
  force_filter: 50 Hz
  force_noise: 0.1 N

cases:
  - name: soft wall
  - name: just under the limit
    set: {obstacles.wall.contact.stiffness: 3.6e4 N/m}
  - name: just over the limit   # it chatters, and stays bounded only because the wall can't pull
    set: {obstacles.wall.contact.stiffness: 4.2e4 N/m}
    expect_failure: [stability, force_error]
