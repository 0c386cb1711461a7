# A metric of your own, in Python, required and varied like a built-in one.
#
#   armwright verify own-metric.yaml
version: 1
title: The effort of a pick and place
arm: two-link
move: {from: [0, 0.5], to: [1.2, 1.8], duration: 1 s, settle: 0.3 s}
controller: {type: feedforward-pid, omega: 30 rad/s, payload: known}
loop: {rate: 1 kHz, delay: 1 ms}

metrics:
  effort: effort.py:Effort

requirements:
  tracking_error: 5 mrad
  effort: {shoulder: 15 N m s, elbow: 7 N m s}

vary:
  plant.payload: {from: 0 kg, to: 0.5 kg}
samples: 200

cases:
  - name: as designed
  - name: twice as slow, so it holds the weight for longer
    set: {move.duration: 2 s}
    expect_failure: [effort]
