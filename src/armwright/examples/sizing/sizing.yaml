# Which motor and gear to buy for each joint of a two-link arm, from an invented catalogue.
#
#   armwright size sizing.yaml --catalog motors.csv --out sized.yaml
#   armwright verify sizing.yaml --set arm=sized.yaml
version: 1
title: Motors for a two-link arm
arm: two-link                   # it has no motors yet, so `verify` needs the sized arm

move:
  from: [0 deg, 30 deg]
  to: [70 deg, 100 deg]
  duration: 0.8 s
  settle: 0.4 s                 # the pause counts towards the RMS torque

controller:
  type: feedforward-pid
  omega: 40 rad/s
  payload: known

loop:
  rate: 1 kHz
  delay: 1 ms

requirements:
  tracking_error: 10 mrad
  rms_torque: 100 %             # of the motor's rated torque
  speed_torque_reserve: 20 %    # of its peak torque, at every speed that it reaches

cases:
  - name: empty gripper
  - name: with a part
    set: {plant.payload: 0.5 kg}
