# An invented 100 W servo motor on a strain-wave gear, for the wrist.
version: 1
gear_ratio: 80
rotor_inertia: 0.15 kg cm^2
friction: 1.5 Nm
damping: 0.8
motor:
  speed_torque: [[0, 0.6 Nm], [3000 rpm, 0.6 Nm], [6000 rpm, 0.2 Nm]]
  rated_torque: 0.32 Nm
  current_bandwidth: 1 kHz
gear:
  efficiency: 70 %
  stiffness: 5000 Nm/rad
  damping_ratio: 0.05
  backlash: 1 arcmin
drive:
  type: cascade
  position_gain: 20
  velocity_gain: 40
  integral_time: 30 ms
  rate: 4 kHz
