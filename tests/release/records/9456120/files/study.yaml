# Between them, the cases use the keys of every section of a study.
version: 1
title: A stored study
arm: two-link
move: {from: [0, 30 deg], to: {shoulder: 0.4, elbow: 0.8}, duration: 0.6 s, settle: 200 ms, band: 2 %}
controller: {type: feedforward-pid, omega: 25 rad/s, anti_windup: 50 ms}
loop: {rate: 500 Hz, delay: 2 ms}
requirements: {tracking_error: 10 mrad, peak_torque: [40 Nm, 12 Nm], phase_margin: 15 deg}
cases:
  - name: sensors
    set:
      loop.encoder: 0.05 mrad
      loop.noise: 0.01 mrad
      loop.noise_seed: 3
      loop.velocity_filter: 0.7
      loop.initial_torque: zero
      move.profile: cubic
      controller.omega: 18
      controller.observer.bandwidth: 10 rad/s
  - name: plant
    set:
      plant.payload: 0.2 kg
      plant.friction_scale: 110 %
      plant.mass_scale: 1.02
      plant.friction_model: stick-slip
      plant.armature: [0.02, 0.01]
      controller.payload: known
      controller.armature: false
      move.profile: trapezoid
      move.cycles: 1
  - name: flexible
    set:
      plant.armature: 0.5
      controller.omega: 10
      plant.flexibility: {resonance: 40 Hz, damping_ratio: 0.1, encoder_side: motor}
      move.profile: s-curve
      simulation.integrator: rk4
      simulation.step: 0.1 ms
  - name: own law
    set:
      controller: {type: "law.py:Spring", settings: {stiffness: [1500, 300], damping: [50, 6]}}
      move: {from: [0, 0.5], by: 0.1, via: [[0.04, 0.56]], duration: 1 s}
  - name: path from a file
    set: {controller.type: computed-torque, controller.payload: identify, move: {file: path.csv}}
  - name: time-optimal
    set: {move.profile: time-optimal, move.reserve: 40 %, simulation.engine: mujoco}
  - name: line
    set: {controller: {type: pd, omega: 20, zeta: 0.9, compensate: gravity}, move.profile: line}
    expect_failure: [tracking_error]
  - name: too much delay
    set: {loop.delay: 30 ms}
    expect_failure: [stability, tracking_error, peak_torque, phase_margin]
  - {name: too heavy, set: {plant.payload: 1 kg}}  # It fails, so that JUnit has a failure.
