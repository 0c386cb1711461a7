# Pick and place, held to a crossover under a third of its resonances. It fails, on purpose.
#
#   armwright verify crossover.yaml
#
# The design passes every check in time. The manual's tutorial goes on from here.
version: 1
title: Pick and place under a crossover limit
arm: two-link
move: {from: [0, 0.5], to: [1.2, 1.8], duration: 1 s, settle: 0.3 s}
controller: {type: feedforward-pid, omega: 30 rad/s, payload: known}
loop: {rate: 1 kHz, delay: 1 ms, encoder: 0.1 mrad, velocity_filter: 0.25}

requirements:
  move_time: 1 s
  tracking_error: 5 mrad
  final_error: 0.5 mrad
  overshoot: 0.5 mrad
  peak_torque: [40 Nm, 12 Nm]
  torque_reserve: 20 %
  phase_margin: 45 deg
  gain_margin: 6 dB
  crossover: {shoulder: 13.3 Hz, elbow: 20 Hz}   # a third of 40 and of 60 Hz

cases:
  - name: empty
  - name: loaded
    set: {plant.payload: 0.5 kg}
