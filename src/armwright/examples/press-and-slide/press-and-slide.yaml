# A seven-axis arm under impedance control presses on a panel with 10 N, and slides along it.
#
#   armwright verify press-and-slide.yaml
#   armwright verify press-and-slide.yaml --set plant.payload="0.2 kg"    # an unknown load spoils the force
#   armwright verify press-and-slide.yaml --set loop.delay="3 ms" --set obstacles.panel.contact.stiffness=1e6    # it chatters
version: 1
title: Scribing a panel, seven-axis arm with impedance control
arm: probe-arm.yaml

job:
  from: {xyz: [0.5, -0.1, 0.26], rpy: [180 deg, 0, 180 deg]}
  steps:
    - {name: approach, by: {xyz: [0, 0, -48 mm]}, profile: line, speed: 0.1 m/s, settle: 0.2 s}
    - name: touch               # the last 4 mm, at the pace that the damping gives 10 N
      press: [0, 0, -10 N]
      settle: 0.5 s
    - name: press
      press: [0, 0, -10 N]
      settle: 0.3 s
      requirements: {force_error: 0.2 N}
    - name: slide
      by: {xyz: [0, 0.15, 0]}
      profile: line
      speed: 0.15 m/s
      press: [0, 0, -10 N]
      settle: 0.3 s
      requirements: {force_error: 0.5 N, peak_force: 13 N}
    - {name: lift, by: {xyz: [0, 0, 48 mm]}, profile: line, speed: 0.1 m/s, settle: 0.3 s}

obstacles:
  - name: panel                 # its top is at a height of 0.2 m
    type: box
    size: [0.2, 0.4, 0.04]
    xyz: [0.5, 0, 0.18]
    contact: {stiffness: 2e4 N/m, damping: 20 N s/m, friction: 0.3}

controller:
  type: impedance
  stiffness: {linear: 2000 N/m, angular: 30 N m/rad}

loop:
  rate: 1 kHz
  delay: 1 ms

requirements:
  peak_force: 30 N
  bounces: 0
  gain_margin: 6 dB             # in the air and on the panel

cases:
  - name: nominal
  - name: panel 2 mm low        # the force is the same, wherever the panel is
    set: {obstacles.panel.xyz: [0.5, 0, 0.178]}
