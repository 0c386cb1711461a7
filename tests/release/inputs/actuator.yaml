version: 1
gear_ratio: 100
rotor_inertia: 300 g cm^2
motor:
  speed_torque: [[0, 1.9 Nm], [3000 rpm, 1.9 Nm], [5000 rpm, 85 oz-in]]
  rated_torque: 640 mNm
  current_bandwidth: 800 Hz
gear:
  efficiency: 75 %
  back_efficiency: 60 %
  stiffness: 16 kNm/rad
  damping_ratio: 0.05
  backlash: 1 arcmin
  encoder_side: link
drive:
  type: cascade
  position_gain: 30 1/s
  velocity_gain: 120
  integral_time: 25 ms
  feedforward: 90 %
  notch: {frequency: 40 Hz, width: 50 %, depth: -20 dB}
  rate: 4 kHz
damping: 2
friction: 1 Nm
stribeck: {extra: 0.5 Nm, speed: 2 deg/s}
load_friction: 5 %
max_velocity: 50 rpm
