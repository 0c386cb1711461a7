# Which blanks sag into the chuck's jaw? A campaign tries all from aluminium to tungsten.
#
#   armwright verify heavy-blank.yaml    # fails, and prints the options that replay the collision
#   armwright verify heavy-blank.yaml --set vary.job.parts.blank.mass.to="3 kg"    # light blanks pass
#
# The reference keeps every blank 2 mm from the open jaws. But the gears twist under its weight,
# and the encoders are on the motors, so the drives never see that the blank hangs low.
version: 1
title: Heavy blanks, six-axis arm at a lathe's chuck
arm: six-axis

job:
  from: {xyz: [0.7, 0.1, 0.45], rpy: [-90 deg, 180 deg, 0]}    # in front of the chuck
  parts:
    blank:
      mass: 2.2 kg              # steel
      com: [0, 0, 30 mm]
      collision: [{type: cylinder, from: [0, 0, -20 mm], to: [0, 0, 80 mm], radius: 30 mm}]
  steps:
    - {name: hold, grasp: blank, settle: 0.5 s}    # the arm takes the weight, and comes to rest
    - {name: load, by: {xyz: [0, 0, 60 mm], frame: tool}, profile: line, speed: 0.15 m/s, settle: 0.1 s}

obstacles:                      # to hit one is a fault, whatever the requirements say
  - {name: upper jaw, type: box, size: [0.02, 0.03, 0.03], xyz: [0.7, 0.225, 0.497]}
  - {name: lower jaw, type: box, size: [0.02, 0.03, 0.03], xyz: [0.7, 0.225, 0.403]}

controller:
  type: setpoint

loop:
  rate: 1 kHz

requirements:
  rms_torque: 100 %

vary:
  job.parts.blank.mass: {from: 0.8 kg, to: 5.4 kg}
samples: 32
