version: 1
convention: standard
joints:
  - {name: elbow, a: 0.3, mass: 2, actuator: actuator.yaml, gear: {backlash: 2 arcmin}}
  - name: wrist
    a: 0.1
    mass: 0.2
    actuator: sts3215
    motor: {voltage: 12 V, max_current: 2 A}
    drive: {dead_band: 0.2 deg}
  - name: roll
    a: 0.05
    mass: 0.1
    gear_ratio: 5
    rotor_inertia: 54 g cm^2
    drive: {type: stepper, holding_torque: 0.4 Nm, steps: 400, microsteps: 16}
