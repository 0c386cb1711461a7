# A desktop arm on hobby servos, which lag behind their targets and sag under a load.
#
#   armwright verify servo-arm.yaml
#   armwright verify servo-arm.yaml --set move.duration="0.4 s"    # too fast: see it fail
version: 1
title: Reaching with hobby servos
arm: desk-arm.yaml

move:
  from: tucked
  to: reaching
  duration: 1.5 s
  settle: 0.7 s

controller:
  type: setpoint                # each servo closes its own loop

loop:                           # the serial bus
  rate: 100 Hz
  delay: 10 ms

requirements:
  tracking_error: 6 deg
  final_error: 4 deg
  speed_torque_reserve: 30 %

cases:
  - name: empty gripper
  - name: 100 g
    set: {plant.payload: 100 g}
  - name: 100 g, stronger shoulder
    set: {plant.payload: 100 g, joints.shoulder.actuator: mx-106}

vary:                           # what nobody knows exactly
  plant.payload: {from: 0 g, to: 100 g}
  plant.mass_scale: {from: [0.9, 0.9, 0.9, 0.9], to: [1.1, 1.1, 1.1, 1.1]}    # each link on its own
  plant.joints.shoulder.motor.voltage: {from: 6.6 V, to: 8.4 V}               # the battery
samples: 200
