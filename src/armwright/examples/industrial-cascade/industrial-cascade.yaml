# A six-axis arm whose cascade drives take positions, with flexible gears and real motor curves.
#
#   armwright verify industrial-cascade.yaml
#   armwright verify industrial-cascade.yaml --set joints.shoulder.drive.velocity_gain=15000  # unstable
version: 1
title: Machine loading, six-axis arm with cascade drives
arm: cell-arm.yaml

move:
  from: pick
  to: place
  duration: 1.2 s
  settle: 0.4 s

controller:
  type: setpoint                # the drives close the loops

loop:
  rate: 1 kHz                   # how often they get a new position

requirements:
  tracking_error: 6 mrad
  final_error: 3 mrad           # mostly the twist of the gears, which the motors' encoders miss
  rms_torque: 100 %             # of each motor's rated torque
  speed_torque_reserve: 20 %
  phase_margin: 40 deg
  gain_margin: 6 dB

cases:
  - name: empty gripper
  - name: with a casting
    set:
      plant.payload: {mass: 4 kg, com: [0, 0, 0.1], inertia: [0.02, 0.02, 0.015]}
  - name: worn elbow            # shows that the check of the final error is able to fail
    set: {plant.joints.elbow.gear.backlash: 30 arcmin}
    expect_failure: [final_error]
