# An invented 400 W servo motor on a strain-wave gear, for the three joints nearest to the base.
version: 1
gear_ratio: 100
rotor_inertia: 1.2 kg cm^2
friction: 6 Nm
damping: 4
motor:                          # at the motor's shaft
  speed_torque: [[0, 2.4 Nm], [3000 rpm, 2.4 Nm], [5000 rpm, 0.8 Nm]]
  rated_torque: 1.27 Nm
  current_bandwidth: 1 kHz
gear:                           # at the joint
  efficiency: 75 %
  stiffness: 40000 Nm/rad
  damping_ratio: 0.05
  backlash: 0.5 arcmin
drive:                          # gains at the joint
  type: cascade
  position_gain: 20
  velocity_gain: 400
  integral_time: 40 ms
  rate: 4 kHz
