# Quintic against trapezoid and S-curve, on an arm whose joints ring.
#
#   armwright verify flexible-profiles.yaml
version: 1
title: Three profiles on flexible joints
arm: two-link-flat
move: {from: [0, 30 deg], to: [50 deg, 80 deg], duration: 1 s, settle: 0.6 s, band: 1 mrad}
controller: {type: feedforward-pid, omega: 12 rad/s, inertia: full}
loop: {rate: 1 kHz, delay: 1 ms}
plant:
  armature: [0.2, 0.03]
  flexibility: {resonance: [12 Hz, 18 Hz], damping_ratio: 0.02, encoder_side: motor}

requirements:
  settling_time: 1 s
  peak_acceleration: 7.5 rad/s^2

cases:
  - name: quintic
  - name: trapezoid             # its acceleration jumps, and each jump sets the links ringing
    set: {move.profile: trapezoid}
    expect_failure: [settling_time, peak_acceleration]
  - name: s-curve               # its ramps last about one period of the ringing, which softens it
    set: {move.profile: s-curve}
    expect_failure: [settling_time]
