# It fails with a heavy payload, until it is tuned.
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.5 s}
controller: {type: feedforward-pid, omega: 15 rad/s}
loop: {rate: 500 Hz, delay: 2 ms}
requirements: {tracking_error: 20 mrad, peak_torque: 90 %}
vary:
  plant.payload: {from: 0, to: 0.4 kg}
  plant.friction_scale: [0.9, 1.1]
samples: 16
seed: 2
tune:
  controller.omega: [15, 20, 30]
